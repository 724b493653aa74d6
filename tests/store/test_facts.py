import os
from dataclasses import replace

from resthound.model.injections import InjectedFailure, Injection, InjectionKind
from resthound.model.logs import Level, LogRecord
from resthound.model.runs import Case, Crash, Identity
from resthound.model.steps import Part, Step
from resthound.model.traces import Link, Thrown
from resthound.store.mirror import Mirror, rows_after
from resthound.store.reader import Recording
from resthound.store.redaction import Redactor
from resthound.store.writer import RecordingWriter
from tests.support.traffic import exchange, recording_of, span
from tests.support.wire import wait_until

INJECTION = Injection("stock", InjectionKind.LOST_REPLY, "POST", "/reserve", count=None)
LOGS = [
    LogRecord(1.5, "stock", Level.ERROR, "b\ud800d", Thrown("KeyError", "7", "at x"), written=1.4, tick=0.1),
    LogRecord(2.0, message="started"),
]


def test_cases_notes_and_crashes_are_typed_and_still_show_as_settings(tmp_path):
    with RecordingWriter(tmp_path / "r", settings={}) as writer:
        writer.add_notes(["b", "a\ud800"])
        writer.add_notes(["b", "c"])
        writer.add_cases([Case(4, (1, 2, 4)), Case(9, (9,))])
        writer.add_cases([Case(4, (1, 4), proved=False, tries=5, shown=2)])
        writer.add_crashes([Crash(7, "stock"), Crash(3)], casualties=[8])
        writer.add_crashes([Crash(7)])
    with Recording(tmp_path / "r") as recording:
        assert recording.cases() == [Case(9, (9,)), Case(4, (1, 4), False, 5, 2)]
        assert (recording.crashes(), recording.casualties()) == ([Crash(3), Crash(7, "stock")], [8])
        assert recording.settings == {
            "notes": ["b", "a\ud800", "c"],
            "cases": {"9": [9], "4": [1, 4]},
            "crashes": [3, 7],
            "crashed_services": {"7": "stock"},
            "casualties": [8],
        }


def test_a_users_setting_of_another_shape_is_kept_as_given(tmp_path):
    given = {"notes": "nightly", "cases": 3, "crashes": [2**70]}
    with Recording(recording_of(tmp_path / "r", settings=given)) as recording:
        assert given.items() <= recording.settings.items()
        assert (recording.notes(), recording.cases(), recording.crashes()) == ([], [], [])


def test_logs_identities_injections_and_experiments_come_back_also_from_a_mirror(tmp_path):
    steps = {n: Step("GET /a", part=Part(n % 2, "race", "control"), injection=INJECTION) for n in (3, 2, 1)}
    hit = InjectedFailure(2, INJECTION, 3.0, "ab", "POST", "/reserve", 201)
    mirror = Mirror(tmp_path / "copy")
    with RecordingWriter(tmp_path / "r", settings={}) as writer:
        writer.add_identities([Identity("root", "admin"), Identity("ann")])
        writer.add_cases([Case(2, (1, 2))])
        mirror.add(rows_after(tmp_path / "r", mirror.marks))
        writer.add_cases([Case(2, (2,), proved=True)])
        for number, step in steps.items():
            writer.add_exchange(exchange(number), step)
        writer.add_logs(LOGS)
        writer.add_injected(hit)
    mirror.add(rows_after(tmp_path / "r", mirror.marks))
    for name in ("r", "copy"):
        with Recording(tmp_path / name) as recording:
            assert recording.identities() == [Identity("root", "admin"), Identity("ann")]
            assert list(recording.logs()) == LOGS
            assert (recording.injected(), recording.cases()) == ([hit], [Case(2, (2,), proved=True)])
            assert (recording.experiments(), dict(recording.steps())) == ({1: [1, 3], 0: [2]}, steps)
            assert dict(recording.purposes())[2].part == steps[2].part


def test_logs_are_masked(tmp_path):
    with RecordingWriter(tmp_path / "r", settings={}, redactor=Redactor(secrets=["hunter2-hunter2"])) as writer:
        writer.add_logs([LogRecord(1, message="got hunter2-hunter2", exception=Thrown("E", "x", "hunter2-hunter2"))])
    assert b"hunter2" not in (tmp_path / "r").read_bytes()


def test_a_secret_that_is_logged_before_it_is_returned_is_masked(tmp_path, monkeypatch):
    monkeypatch.setattr("resthound.store.writer._LOG_WAIT_SECONDS", 600)
    with RecordingWriter(tmp_path / "r", settings={}) as writer, Recording(tmp_path / "r") as recording:
        writer.add_logs([LogRecord(1, message="issued k3y-of-7")])
        writer.add_exchange(exchange(1))
        wait_until(lambda: recording.count)
        writer.add_exchange(exchange(2, reply={"api_key": "k3y-of-7"}))
        writer.flush()
        assert [record.message for record in recording.logs()] == ["issued REDACTED-1"]


def test_links_are_followed_forwards_through_any_number_of_traces(tmp_path):
    def following(number, *earlier):
        return replace(span(number), links=tuple(Link(span(each).trace_id, "a") for each in earlier))

    spans = [following(1, 3), following(2, 1), span(2, "b"), following(3, 2), following(4)]
    with Recording(recording_of(tmp_path / "r", spans=spans)) as recording:
        assert recording.linked(spans[0].trace_id) == tuple(spans[1:4])
        assert recording.linked(spans[4].trace_id) == ()


def test_a_large_body_is_stored_once(tmp_path):
    body = os.urandom(1 << 20)
    exchanges = [exchange(n, "POST /a", 200, body, body=body) for n in range(1, 11)]
    path = recording_of(tmp_path / "r", exchanges[:9])
    with RecordingWriter.appending(path) as writer:
        writer.add_exchange(exchanges[9])
    with Recording(path) as recording:
        assert list(recording.exchanges()) == exchanges
    assert path.stat().st_size < 1.3 * len(body)
