import io
import os
import stat
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from resthound.lab.server.archives import Limits, pack, unpack
from resthound.model.errors import UsageError
from tests.support.orchestrator import archive

LIMITS = Limits(size=1 << 20, files=10)


def test_contents_empty_folders_and_the_right_to_execute_survive(tmp_path):
    source, content = tmp_path / "source", os.urandom(600_000)
    (source / "empty").mkdir(parents=True)
    (source / "é x").write_bytes(content)
    (source / "run").touch(0o755)
    os.utime(source / "run", (0, 0))
    unpack(io.BytesIO(b"".join(pack(source, [source, *source.iterdir()]))), tmp_path / "copy", LIMITS)
    assert (tmp_path / "copy/é x").read_bytes() == content
    assert (tmp_path / "copy/empty").is_dir()
    assert [os.access(tmp_path / "copy" / name, os.X_OK) for name in ("run", "é x")] == [True, False]


@pytest.mark.parametrize("name", ["../out", "a/../../out", "{tmp}/out", "../out/", "a/" * 2000 + "b"])
def test_no_path_leads_out(tmp_path, name):
    with pytest.raises(UsageError, match="not a path inside"):
        unpack(io.BytesIO(archive({name.format(tmp=tmp_path): ""})), tmp_path / "into", LIMITS)
    assert not list(tmp_path.iterdir())


def test_links_unbounded_methods_and_clashes_are_refused(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    for content, words in (
        (archive({link: ".."}), "is a link"),
        (archive({"a": ""}, zipfile.ZIP_BZIP2), "neither stored nor deflated"),
        (archive({"a": "", "a/b": ""}), "cannot be unpacked"),
    ):
        with pytest.raises(UsageError, match=words):
            unpack(io.BytesIO(content), tmp_path, LIMITS)


def test_an_understated_size_does_not_pass_the_limit(tmp_path):
    size = 4 << 20
    content = archive({"zeros": bytes(size)}).replace(size.to_bytes(4, "little"), (9).to_bytes(4, "little"))
    with pytest.raises(UsageError):
        unpack(io.BytesIO(content), tmp_path, LIMITS)
    assert (tmp_path / "zeros").stat().st_size <= 9


def test_any_damage_is_the_senders_mistake(tmp_path):
    sound, random, unpacked = archive({"a/b": "text " * 50, "é": "more"}), Random(1), 0
    for _ in range(500):
        damaged = bytearray(sound)
        for _ in range(3):
            damaged[random.randrange(len(damaged))] = random.choice((0, 255, random.randrange(256)))
        with suppress(UsageError):
            unpack(io.BytesIO(damaged), Path(tempfile.mkdtemp(dir=tmp_path)), LIMITS)
            unpacked += 1
    assert 0 < unpacked < 500
