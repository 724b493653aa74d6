import re
import shlex
import signal
import subprocess
import sys
import uuid
from functools import partial
from pathlib import Path

import pytest

import resthound
from resthound.cli.main import build_app, run
from resthound.launch.environment import server_environment
from resthound.store.reader import Recording
from tests.support import cli
from tests.support.experiments import eventually, processes_with
from tests.support.servers import free_port, reply, serving

ROOT = Path(__file__).parents[2]
SERVER = [sys.executable, "-S", str(Path(__file__).with_name("server.py"))]


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def url(port):
    return f"http://127.0.0.1:{port}"


@pytest.fixture(autouse=True)
def marker(monkeypatch, tmp_path):
    """All that a test starts has this in its environment, and none of it may be left."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("PATHS", "/well")
    monkeypatch.setenv("MARKER", value := uuid.uuid4().hex)
    yield value
    assert processes_with(value) == []


def test_output_is_evidence_and_a_crash_is_a_fault_that_the_run_outlives(port, url, monkeypatch):
    monkeypatch.setenv("PATHS", "/well /crash /broken")
    result = resthound.test(url=url, command=[*SERVER, port], budget=30, seed=1)
    faults = {fault.check: fault for fault in result.failing}
    assert "KeyError" in faults["server_error"].title
    assert faults["no_response"].operations == ("GET /crash",)
    assert any("exited with code 3" in note and "started again" in note for note in result.summary.notes)
    assert result.summary.trace_advice is None
    with Recording(result.recording) as recording:
        crash = recording.crashes()[0].exchange
        assert recording.exchange(crash).request.path == "/crash"
        assert any(each.succeeded for each in recording.exchanges() if each.id > crash)


@pytest.mark.external
def test_requests_in_flight_beside_a_crash_are_no_faults(port, url, monkeypatch):
    monkeypatch.setenv("PATHS", "/slow /slow-too /crash")
    result = resthound.test(url=url, command=[*SERVER, port], budget=20, seed=1, workers=3)
    assert [fault.operations for fault in result.failing] == [("GET /crash",)]


def test_a_wrapper_may_leave_its_server_in_the_background(port, url):
    script = f"setsid sleep 600 & {shlex.join(SERVER)} {port} &"
    assert not resthound.test(url=url, command=["sh", "-c", script], budget=5).failing


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--", "sh", "-c", "echo no database, s3cret-token; exit 7"], r"\| no database, \S*REDACTED.*\n.*code 7"),
        (["--", "sh", "-c", "echo cannot use DB_PASSWORD=hunter$((1+1))"], r"\| cannot use DB_PASSWORD=REDACTED\n"),
        (["--", "true"], "must keep running"),
        (["--start-timeout=0.3", "--", "sleep 600"], "did not answer within 0.3s"),
        (["--", "no-such-program", "--budget"], "cannot run 'no-such-program'"),
        (["--", "missing.yaml"], "missing.yaml: no such file"),
        (["a.yaml", "b.yaml"], "extra argument"),
    ],
)
def test_a_start_that_fails_says_why(words, said, url, capsys):
    assert run(build_app(), ["test", "--url", url, "--bearer=s3cret-token", *words]) == 2
    assert re.search(said, capsys.readouterr().err)
    assert not Path("resthound.rec").exists()


def test_another_server_at_the_url_is_not_tested():
    asked = []
    refused = pytest.raises(resthound.UsageError, match="already answers")
    with serving(lambda request: asked.append(request) or reply()) as url, refused:
        resthound.test(url=url, command="touch started")
    assert not asked and not Path("started").exists()


def test_the_command_of_record_in_a_settings_file_is_not_taken_for_a_server(url, capsys):
    Path("resthound.yaml").write_text("command: [touch, started]")
    assert run(build_app(), ["test", "--url", url]) == 2
    assert "cannot reach" in capsys.readouterr().err and not Path("started").exists()


@pytest.mark.parametrize(
    ("own", "endpoint"),
    [
        ({}, "ours"),
        ({"OTEL_SERVICE_NAME": "a"}, "ours"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "theirs"}, "theirs"),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "theirs"}, None),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, None),
        ({"OTEL_TRACES_EXPORTER": "none"}, None),
    ],
)
def test_the_receiver_is_offered_unless_the_user_has_chosen(own, endpoint):
    environment = server_environment(own, {"otlp": "ours"})
    assert environment.get("OTEL_EXPORTER_OTLP_ENDPOINT") == endpoint and own.items() <= environment.items()


@pytest.mark.external  # only for its time
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_the_tester_ends_the_server_gets_one_signal_and_its_time(number, port, url, marker):
    """Like Compose, this one writes while it stops, and a second signal would cut that short."""
    script = f"""trap 'trap - TERM; seq 100000 && sleep 1 && touch stopped; exit' TERM
        setsid sleep 600 & {shlex.join(SERVER)} {port} & wait"""
    words = ["test", "--url", url, "--time=5m", "--rate=20", "--", "sh", "-c", script]
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    with subprocess.Popen([*cli.RESTHOUND, *words], preexec_fn=listening) as tester:
        eventually(Path("resthound.rec").exists)
        tester.send_signal(number)
    eventually(lambda: not processes_with(marker))
    assert Path("stopped").exists()
    assert number != signal.SIGINT or tester.returncode == 130


@pytest.mark.external
def test_a_server_that_dies_inside_a_living_wrapper_is_started_again(port, url, monkeypatch):
    monkeypatch.setenv("PATHS", "/well /crash")
    monkeypatch.setattr("resthound.launch.supervisor._PATIENCE_SECONDS", 1)
    result = resthound.test(url=url, command=["sh", "-c", f"{shlex.join(SERVER)} {port}; sleep 600"], budget=20, seed=1)
    assert [fault.operations for fault in result.failing] == [("GET /crash",)]
    assert any("stopped answering" in note and "started again" in note for note in result.summary.notes)


@pytest.mark.external
def test_spans_reach_the_offered_receiver(port, url):
    Path("traced.py").write_text(
        (ROOT / "examples/library/app.py").read_text()
        + """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
FastAPIInstrumentor.instrument_app(app, tracer_provider=provider)
"""
    )
    result = resthound.test(
        url=url, command=[sys.executable, "-m", "uvicorn", "traced:app", "--port", port], budget=200
    )
    assert result.summary.traced > result.summary.requests / 2


@pytest.mark.external
def test_the_readmes_command_finds_the_faults_that_it_shows(port, url):
    server = [sys.executable, "-m", "uvicorn", "app:app", "--port", port, "--app-dir", ROOT / "examples/library"]
    done = cli.resthound("test", "--url", url, "--seed=1", "--", *server, expect=1)
    for name in ("KeyError in remove_book", "ZeroDivisionError in rate_book"):
        assert name in done.stdout and name in (ROOT / "README.md").read_text()


@pytest.mark.external
def test_a_container_client_gets_longer_to_stop_than_other_commands(port, url):
    """Compose takes ten seconds for each container that ignores SIGTERM."""
    script = f"#!/bin/sh\ntrap 'sleep 12; touch stopped; exit' TERM\n{shlex.join(SERVER)} {port} & wait\n"
    Path("docker-compose").write_text(script)
    Path("docker-compose").chmod(0o755)
    resthound.test(url=url, command=["sh", "-c", "./docker-compose up; true"], budget=5)
    assert Path("stopped").exists()
