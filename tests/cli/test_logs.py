import os
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import pytest

from resthound.jobs.analysis import analyse
from resthound.jobs.importing import import_traffic
from resthound.store.reader import Recording
from tests.support.cli import resthound
from tests.support.har import entry, har
from tests.support.logging_app import expected
from tests.support.servers import free_port, reply, serving

SECRET = "hunter2-hunter2"


@contextmanager
def running(log, **variables):
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("wb") as output:
        command = [sys.executable, "-m", "uvicorn", "tests.support.logging_app:app", "--fd", str(listener.fileno())]
        environment = os.environ | {"SECRET": SECRET, "OTEL_BSP_SCHEDULE_DELAY": "100"} | variables
        with subprocess.Popen(
            command, pass_fds=[listener.fileno()], stdout=output, stderr=output, env=environment
        ) as app:
            try:
                url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                urllib.request.urlopen(f"{url}/quiet0", timeout=200).close()
                yield url
            finally:
                app.kill()


def run_on(url, out, *flags):
    resthound("test", f"{url}/openapi.json", "--url", url, "--seed", 1, "--out", out, *flags, expect=1)
    return analyse(out).faults


def function_of(fault):
    return fault.title.split()[2]


@pytest.mark.external
@pytest.mark.parametrize("workers", [1, 4])
def test_each_failure_gets_its_own_stack_amid_noise(tmp_path, workers):
    log, out = tmp_path / "app.log", tmp_path / "run.rec"
    with running(log, NOISY="1") as url:
        faults = run_on(url, out, "--logs", log, "--workers", workers, "--budget", 400, "--bearer", SECRET)
    named = [fault for fault in faults if fault.check == "server_error" and fault.stack]
    assert sorted(map(function_of, named)) == ["divide", "look_up", "parse"]
    with Recording(out) as recording:
        for fault in named:
            assert {expected(recording.exchange(number).request.path) for number in fault.exchanges} == {
                function_of(fault)
            }
    assert [(function_of(fault), fault.kind) for fault in faults if fault.check == "masked_error"] == [
        ("audit", "logged")
    ]
    assert SECRET in log.read_text(errors="replace")
    assert SECRET.encode() not in out.read_bytes()


@pytest.mark.external
def test_fastapis_own_telemetry_gives_the_faults_that_span_events_give(tmp_path):
    found = []
    for name, variable, path in (("own", "OTEL_EXPORTER_OTLP_ENDPOINT", ""), ("events", "SPAN_EVENTS", "/v1/traces")):
        port, out = free_port(), tmp_path / f"{name}.rec"
        variables = {variable: f"http://127.0.0.1:{port}{path}", "FASTAPI_OTEL_AUTO_CONFIGURE": str(name == "own")}
        with running(tmp_path / name, OTEL_SERVICE_NAME="shop", **variables) as url:
            faults = run_on(url, out, "--otlp-port", port, "--budget", 150, "--include", "/*/{number}", "--drain", 30)
        found.append(
            {(fault.id, fault.title, fault.origin.service) for fault in faults if fault.check == "server_error"}
        )
        with Recording(out) as recording:
            assert any(span.exceptions for span in recording.spans()) == (name == "events")
    assert found[0] == found[1]
    assert len(found[0]) == 3


def test_imported_traffic_is_joined_to_a_log_in_another_time_zone(tmp_path):
    entries = [
        entry(f"http://localhost/r/{n}", "GET", 500) | {"startedDateTime": f"2026-12-27T12:00:0{n}Z", "time": 20}
        for n in (1, 2)
    ]
    (tmp_path / "a.har").write_bytes(har(*entries))
    lines = [
        f"2026-12-27 07:00:0{n},010 ERROR failed\nTypeError: no\n    at f{n} (/app/a.js:{n}:1)\n" for n in (0, 1, 2)
    ]
    (tmp_path / "a.log").write_text("2020-01-01 00:00:00 ERROR long ago\n" + "".join(lines))
    import_traffic(tmp_path / "a.har", tmp_path / "a.rec", logs=[f"web={tmp_path / 'a.log'}"])
    faults = analyse(tmp_path / "a.rec").faults
    assert [(function_of(fault), fault.exchanges, fault.origin.service) for fault in faults] == [
        ("f1", (1,), "web"),
        ("f2", (2,), "web"),
    ]
    assert b"long ago" not in (tmp_path / "a.rec").read_bytes()


def test_record_reads_standard_input_and_says_when_the_log_holds_no_error(tmp_path):
    client = "import os, requests; requests.get(os.environ['TARGET_URL'])"
    with serving(lambda _: reply(500)) as url:
        arguments = ("--url", url, "-o", tmp_path / "r", "--logs", "-", "--", sys.executable, "-c", client)
        resthound("record", *arguments, input="INFO started\n")
    with Recording(tmp_path / "r") as recording:
        assert [record.message for record in recording.logs()] == ["INFO started"]
    assert any("No error was logged" in note for note in analyse(tmp_path / "r").notes)
