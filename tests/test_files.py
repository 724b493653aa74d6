import subprocess
import sys
from pathlib import Path

import pytest

from resthound.files import read_text, write_file
from resthound.model.errors import UsageError

SPEC = "openapi: 3.0.3\ninfo:\n  title: {}\n  description: replies have charset=iso-8859-1\npaths: {{}}\n"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "Список питомцев в магазине"),
        ("cp932", "ペットの一覧を取得します"),
        ("cp1252", "Größe der Bestellung für Käufer"),
        ("utf-8", "Größe, Список, 一覧"),
        ("utf-8", "Daba 👨\u200d💻 ✅"),
        ("utf-8-sig", "Ω≈ç√∫"),
        ("utf-16", "Список"),
    ],
)
def test_text_is_read_as_it_was_saved_and_a_guess_is_named_once(tmp_path, caplog, encoding, words):
    path = tmp_path / "api.yaml"
    path.write_bytes(SPEC.format(words).encode(encoding))
    assert read_text(path) == read_text(path) == SPEC.format(words)
    assert len(caplog.messages) == (not encoding.startswith("utf"))
    assert all("api.yaml is read as cp" in note for note in caplog.messages)


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "logo").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(255, 0, -1)))
    with pytest.raises(UsageError, match="logo: this is a binary file"):
        read_text(tmp_path / "logo")


def test_a_replaced_file_keeps_its_permissions_and_the_link_to_it(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_file(link, b"new")
    assert (real.read_bytes(), real.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    def chunks():
        yield b"half"
        raise KeyboardInterrupt

    write_file(tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt):
        write_file(tmp_path / "a", chunks())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


ON_A_FULL_DISK = """
import json, os, sys
from contextlib import suppress
from pathlib import Path
from resthound.advice import hint_files
from resthound.jobs import analysis, importing, pairs, reporting
from resthound.model.advice import Advice
from resthound.model.errors import UsageError
from resthound.store.writer import RecordingWriter
from resthound.summary.settings import AnalysisSettings
from tests.support.traffic import exchange, recording_of

disk, other = map(Path, sys.argv[1:])
source = recording_of(other / "r.rec", [exchange(n, f"GET /{n}", 500, f"broke {n}") for n in range(1, 5)])
entry = {"request": {"method": "GET", "url": "http://a.test/"}, "response": {"status": 200}}
(other / "a.har").write_text(json.dumps({"log": {"entries": [entry]}}))
writers = {
    "baseline.yaml": lambda path: analysis.write_baseline(analysis.analyse(source), path),
    "hints.yaml": lambda path: hint_files.write_hint_file(path, {"GET /a": Advice(rules=("a > 0",))}),
    "report.html": lambda path: reporting.write_report(source, "html", path),
    "pairs.csv": lambda path: pairs.sample([source], path, AnalysisSettings(), overwrite=True),
    "run.rec": lambda path: RecordingWriter(path, overwrite=True, settings={}).close(),
    "imported.rec": lambda path: importing.import_traffic(other / "a.har", path, overwrite=True),
}
for name, write in writers.items():
    write(disk / name)
with suppress(OSError), open(disk / "filler", "wb", buffering=0) as filler:
    while True:
        filler.write(bytes(4096))
before = {path: path.read_bytes() for path in disk.iterdir()}
for name, write in writers.items():
    try:
        write(disk / name)
    except (UsageError, OSError) as error:
        print(name, before == {path: path.read_bytes() for path in disk.iterdir()}, error)
"""


@pytest.mark.external
def test_a_full_disk_harms_no_file_that_was_to_be_replaced(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"', disk]
    command = [*mounted, sys.executable, "-c", ON_A_FULL_DISK, disk, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    results = [line.split(" ", 2) for line in done.stdout.splitlines()]
    assert [unchanged for _, unchanged, _ in results] == ["True"] * 6, done.stdout + done.stderr
    assert all("No space left" in message or "disk is full" in message for *_, message in results)
