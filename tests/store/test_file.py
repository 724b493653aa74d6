import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from resthound.model.errors import UsageError
from resthound.store import schema
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter
from tests.support.traffic import exchange, recording_of, span
from tests.support.wire import wait_until

PRELUDE = """
import os, sys
from resthound.model.errors import UsageError
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter
from tests.support.traffic import exchange
"""
KILLED = """
writer = RecordingWriter(sys.argv[1], settings={})
for number in range(1, 51):
    writer.add_exchange(exchange(number))
writer.flush()
os.kill(os.getpid(), 9)
"""


def python(code, path, wrapper=()):
    command = [*wrapper, sys.executable, "-c", PRELUDE + code, path]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def count(path):
    with Recording(path) as recording:
        return len(list(recording.exchanges()))


@pytest.mark.parametrize("name", ["a b?c#d%20é.rec", "file:x?mode=memory", ":memory:", "new/folder/r"])
def test_a_closed_recording_is_one_file_whatever_its_name(tmp_path, name):
    path = recording_of(tmp_path / name, [exchange()])
    assert (count(path), list(path.parent.iterdir())) == (1, [path])


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = recording_of(tmp_path / "r", [exchange()])
    with pytest.raises(UsageError, match="--force"):
        RecordingWriter(path, settings={})
    assert count(path) == 1
    RecordingWriter(path, overwrite=True, settings={}).close()
    assert count(path) == 0


@pytest.mark.parametrize(("name", "message"), [(".", "not a regular file"), ("file/r", "cannot write")])
def test_a_path_that_cannot_hold_a_recording(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match=message):
        RecordingWriter(tmp_path / name, overwrite=True, settings={})


def alter(statement):
    def spoil(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (Path.unlink, "no such recording"),
        (lambda path: path.write_bytes(b""), "is not a recording"),
        (lambda path: path.write_text("openapi: 3.0.0\n" * 99), "is not a recording"),
        (alter("PRAGMA application_id = 7"), "is not a recording"),
        (alter("PRAGMA user_version = 999"), "upgrade resthound"),
        (lambda path: os.truncate(path, 20_000), "damaged"),
        (alter("UPDATE exchanges SET request_headers = x'c1'"), "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, spoil, message):
    spoil(recording_of(tmp_path / "r", [exchange()]))
    with pytest.raises(UsageError, match=message):
        count(tmp_path / "r")


def test_an_older_file_is_read_through_its_migrations_and_left_as_it_is(tmp_path, monkeypatch):
    path = recording_of(tmp_path / "r", [exchange()])
    before = path.read_bytes()
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, ("UPDATE exchanges SET status = 299",)))
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    with Recording(path) as recording:
        assert recording.exchange(1).status == 299
    assert path.read_bytes() == before


def test_it_is_read_and_added_to_while_being_written(tmp_path):
    with RecordingWriter(tmp_path / "r", settings={}) as writer, Recording(tmp_path / "r") as recording:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(writer.add_exchange, map(exchange, range(1, 3001))))
        with RecordingWriter.appending(tmp_path / "r") as other:
            other.add_spans([span()])
            other.set("crashes", [1])
        wait_until(lambda: recording.count == 3000)
        assert (recording.settings, recording.span_count) == ({"crashes": [1]}, 1)
    assert os.listdir(tmp_path) == ["r"]  # noqa: PTH208


def test_a_killed_writer_loses_nothing_that_was_committed(tmp_path):
    assert python(KILLED, tmp_path / "r").returncode == -9
    assert (count(tmp_path / "r"), list(tmp_path.iterdir())) == (50, [tmp_path / "r"])


def test_a_killed_writers_log_does_not_leak_into_the_next_recording(tmp_path):
    python(KILLED, tmp_path / "r")
    (tmp_path / "r").unlink()
    assert count(recording_of(tmp_path / "r", [exchange()])) == 1


def mounted(script, folder):
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', folder]


@pytest.mark.external
@pytest.mark.parametrize("state", ["closed", "killed", "killed, index lost"])
def test_it_is_read_from_a_read_only_folder(tmp_path, state):
    if state == "closed":
        recording_of(tmp_path / "r", map(exchange, range(1, 51)))
    else:
        python(KILLED, tmp_path / "r")
    if "lost" in state:
        (tmp_path / "r-shm").unlink()
    read_only = mounted('mount --bind -o ro "$0" "$0"', tmp_path)
    done = python("print(len(list(Recording(sys.argv[1]).exchanges())))", tmp_path / "r", read_only)
    assert done.stdout == "50\n", done.stderr


@pytest.mark.external
def test_a_full_disk_is_named_and_what_was_committed_stays(tmp_path):
    code = """
try:
    with RecordingWriter(sys.argv[1], settings={}) as writer:
        for number in range(1, 9999):
            writer.add_exchange(exchange(number, reply=os.urandom(9000)))
            writer.flush()
except Exception as error:
    print(isinstance(error, UsageError), error)
print(number - 1, len(list(Recording(sys.argv[1]).exchanges())))
"""
    done = python(code, tmp_path / "r", mounted('mount -t tmpfs -o size=2m tmpfs "$0"', tmp_path))
    message, counts = done.stdout.splitlines()
    committed, found = map(int, counts.split())
    assert message.startswith("True") and "disk is full" in message
    assert found == committed > 10
