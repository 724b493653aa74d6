import gzip
import os
import time
from contextlib import contextmanager

import pytest

from resthound.capture.logs import intake as intake_module
from resthound.capture.logs.following import LogFile, following, log_files, read_whole
from resthound.capture.logs.intake import LogIntake
from resthound.model.errors import UsageError
from resthound.model.logs import Level, LogRecord


@contextmanager
def followed(text):
    """Yields a function that waits for an error with those words, and the records, whole on leaving."""
    intake, records = LogIntake(), []

    def wait_for(words):
        deadline = time.monotonic() + 60
        while not any(words in record.message for record in intake.errors_since(0)):
            assert time.monotonic() < deadline
            time.sleep(0.005)

    with intake.delivering(records.extend), following(log_files([text, text]), intake):
        yield wait_for, records


def append(path, words):
    with path.open("a") as file:
        file.write(f"ERROR {words}\n")


def test_a_file_is_followed_from_its_end_through_rotation_and_truncation(tmp_path):
    log, old = tmp_path / "app.log", tmp_path / "app.log.1"
    append(log, "before the run")
    with followed(f"api={log}") as (wait_for, records):
        append(log, "one")
        log.rename(old)
        append(log, "two")
        wait_for("two")
        append(old, "three")  # by a process that has not reopened its log
        wait_for("three")
        log.write_text("ERROR four, longer than what the file held\n")
        wait_for("four")
        with log.open("a") as file:
            file.write("ERROR five")
    assert [record.message.split()[1].strip(",") for record in records] == ["one", "two", "three", "four", "five"]
    assert {record.service for record in records} == {"api"}


def test_a_named_pipe_needs_no_writer_at_first_and_outlives_each(tmp_path):
    os.mkfifo(pipe := tmp_path / "a=b")
    with followed(str(pipe)) as (wait_for, records):
        for words in ("one", "two"):
            append(pipe, words)
            wait_for(words)
    assert len(records) == 2


@pytest.mark.parametrize(("name", "cause"), [("none.log", "No such file"), (".", "Is a directory")])
def test_what_cannot_be_read_is_named(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause), followed(str(tmp_path / name)):
        pass


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_finished_file_reads_the_same_however_it_was_saved(tmp_path, save):
    (tmp_path / "log").write_bytes(save("ERROR caf\xe9\r\nINFO ok"))
    assert [record.message for record in read_whole(LogFile(str(tmp_path / "log")))] == ["ERROR caf\xe9", "INFO ok"]


def test_chatter_past_its_limit_is_dropped_and_leaves_room_for_errors(monkeypatch):
    monkeypatch.setattr(intake_module, "ROUTINE_LIMIT", 1000)
    intake, kept = LogIntake(), []
    with intake.delivering(kept.extend):
        intake.add([LogRecord(1, message="x" * 400)] * 9 + [LogRecord(1, level=Level.ERROR)])
    assert (len(kept), kept[-1].level, intake.statistics()["dropped"]) == (3, Level.ERROR, 7)


def test_a_time_without_a_zone_or_a_date_is_completed():
    intake, kept, now = LogIntake(), [], time.time()
    with intake.delivering(kept.extend):
        intake.writer()(time.strftime("%H:%M:%S ERROR x\n", time.gmtime(now + 5.75 * 3600)).encode())
    assert kept[0].written == pytest.approx(int(now))
