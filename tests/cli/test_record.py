import itertools
import json
import os
import signal
import socket
import subprocess
import sys

import pytest
import requests
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from resthound.model.http import Silence
from resthound.store.reader import Recording
from resthound.store.redaction import MASK
from tests.support.cli import resthound
from tests.support.traffic import exchange, recording_of
from tests.support.wire import GET, OK, PATIENCE, RecordCommand, answering, dial, scripted_server, wait_until

FETCH = """import os, urllib.request as u
get = lambda: u.build_opener(u.ProxyHandler({})).open(os.environ['TARGET_URL'] + '/a').read()"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "a.rec"


@pytest.fixture
def seen():
    return []


@pytest.fixture
def url(seen):
    with scripted_server(answering(seen)) as url:
        yield url


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_it_ends_when_the_budget_is_spent(url, seen, out, tmp_path):
    spec, status = tmp_path / "spec.json", tmp_path / "status.json"
    spec.write_text(json.dumps({"openapi": "3.0.0", "paths": {"/": {"get": {"responses": {"200": {}}}}}}))
    flags = ("--budget", 3, "--spec", spec, "--status-file", status, "--set", "seed=7")
    with RecordCommand(url, out, *flags) as recorder, dial(recorder.port) as client:
        assert client.send(GET * 5).rest() == OK * 3
        exchanges = recorder.finish(None)
    assert len(seen) == len(exchanges) == 3
    assert json.loads(status.read_text()) == {"listening": False, "requests": 3, "admitted": 3, "spent": True}
    assert "3 requests (3 2xx)" in recorder.messages and f"resthound coverage {out}" in recorder.messages
    with Recording(out) as recording:
        assert recording.settings == {"source": "record", "url": url, "budget": 3, "seed": 7}
        assert list(recording.spec.documents.values()) == [spec.read_bytes()]


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--exit-code",), 3)])
def test_a_command_gets_the_proxy_with_the_base_path(url, seen, out, flags, code):
    command = (sys.executable, "-c", f"{FETCH}; print(get().decode()); exit(3)")
    done = resthound("record", "--url", f"{url}/v1", "--out", out, *flags, "--", *command, expect=code)
    assert (done.stdout, seen[0].split()[1]) == ("ok\n", b"/v1/a")
    assert "exited with code 3" in done.stderr


@pytest.mark.parametrize("ending", ["time", "kill -9"])
def test_no_process_of_the_command_is_left(url, out, ending):
    flags = ("--time", "1s") if ending == "time" else ()
    command = ("sh", "-c", "sleep 900 2>/dev/null & echo $! >&2; wait")
    with RecordCommand(url, out, *flags, "--", *command) as recorder:
        grandchild = int(recorder.process.stderr.readline())
        if ending == "time":
            recorder.finish(None)
        else:
            wait_until(lambda: len(children_of(recorder.process.pid)) == 2)
    assert wait_until(lambda: not alive(grandchild))


def children_of(pid):
    return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()


def test_an_interrupt_keeps_the_request_under_way(out, seen):
    with (
        scripted_server(answering(seen, b"")) as url,
        RecordCommand(url, out) as recorder,
        dial(recorder.port) as client,
    ):
        client.send(GET)
        wait_until(lambda: seen)
        assert [one.outcome.reason for one in recorder.finish(signal.SIGINT, expect=130)] == [Silence.ABANDONED]
    assert list(out.parent.iterdir()) == [out]


def test_a_killed_recorder_leaves_what_it_had_finished(url, out):
    with RecordCommand(url, out) as recorder, dial(recorder.port) as client:
        assert [client.ask() for _ in range(20)] == [OK] * 20
        with Recording(out) as recording:
            wait_until(lambda: recording.count == 20)
        assert len(recorder.finish(signal.SIGKILL, expect=-9)) == 20


def test_a_folder_is_no_status_file(url, out):
    done = resthound("record", "--url", url, "--out", out, "--status-file", ".", expect=2)
    assert "is a folder" in done.stderr


def test_spans_that_come_after_the_budget_is_spent_are_kept(url, seen, out, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    status = tmp_path / "status.json"
    flags = ("--budget", 1, "--otlp-port", port, "--drain", PATIENCE, "--status-file", status)
    with RecordCommand(url, out, *flags) as recorder, dial(recorder.port) as client:
        client.ask()
        wait_until(
            lambda: json.loads(status.read_text()) == {"listening": False, "requests": 1, "admitted": 1, "spent": True}
        )
        _, trace, parent, _ = seen[0].partition(b"traceparent: ")[2].split()[0].decode().split("-")
        export = ExportTraceServiceRequest()
        spans = export.resource_spans.add().scope_spans.add().spans
        spans.add(
            trace_id=bytes.fromhex(trace),
            span_id=b"12345678",
            parent_span_id=bytes.fromhex(parent),
            name="late",
            kind=2,
        )
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Content-Type": "application/x-protobuf"}
            assert session.post(f"http://127.0.0.1:{port}/v1/traces", export.SerializeToString(), headers=headers).ok
        [exchange] = recorder.finish(None)
    with Recording(out) as recording:
        assert ([span.name for span in recording.trace(exchange)], recording.settings["span_intake"]["kept"]) == (
            ["late"],
            1,
        )


def test_credentials_are_added_and_masked(url, seen, out):
    with RecordCommand(url, out, "--header", "X-Api-Key: k3y-9876") as recorder, dial(recorder.port) as client:
        client.ask()
        assert [one.request.header("x-api-key") for one in recorder.finish()] == [MASK]
    assert b"X-Api-Key: k3y-9876" in seen[0]


def test_its_own_logins_are_neither_counted_nor_recorded(out, tmp_path):
    tokens, valid = (f"t0ken-number-{n}" for n in itertools.count()), []

    def reply(request):
        if request.startswith(b"POST /token"):
            valid[:] = [next(tokens)]
            status, body = 200, json.dumps({"access_token": valid[0], "token_type": "Bearer"})
        else:
            status, body = (200, f"hello {valid[0]}") if valid and valid[0].encode() in request else (401, "")
        return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    with scripted_server(answering([], reply)) as url:
        login = {"endpoint": "/token", "verb": "POST", "contentType": "application/json", "payloadRaw": "{}"}
        login["token"] = {
            "extractFrom": "body",
            "extractSelector": "/access_token",
            "sendIn": "header",
            "sendName": "Authorization",
            "sendTemplate": "Bearer {token}",
        }
        (tmp_path / "auth.json").write_text(json.dumps({"auth": [{"name": "me", "loginEndpointAuth": login}]}))
        with (
            RecordCommand(url, out, "--budget", 3, "--auth", tmp_path / "auth.json") as recorder,
            dial(recorder.port) as client,
        ):
            assert client.ask().endswith(b"number-0")
            valid.clear()
            client.ask()
            assert client.ask().endswith(b"number-1")
            assert [(one.request.method, one.status) for one in recorder.finish(None)] == [
                ("GET", 200),
                ("GET", 401),
                ("GET", 200),
            ]
    assert b"t0ken" not in out.read_bytes()


def test_a_mistake_leaves_an_earlier_recording_alone(url, out):
    earlier = recording_of(out, [exchange(1)]).read_bytes()
    mistakes = {
        (): "--force",
        ("--force", "--listen", url.rpartition(":")[2]): "cannot listen",
        ("--force", "--budget", "0"): "at least 1",
        ("--force", "--set", "a=b"): "not JSON",
        ("--force", "--", "no-such-program"): "cannot run",
    }
    for flags, message in mistakes.items():
        [line] = resthound("record", "--url", url, "--out", out, *flags, expect=2).stderr.splitlines()
        assert message in line
    assert out.read_bytes() == earlier


def test_force_replaces_nothing_but_a_recording(url, out):
    out.write_text("precious")
    assert "is not a recording" in resthound("record", "--url", url, "--out", out, "--force", expect=2).stderr
    assert out.read_text() == "precious"


@pytest.mark.external
def test_a_full_disk_ends_the_run_with_one_line(out):
    big = b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n" + os.urandom(100_000)
    script = 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"'
    with scripted_server(answering([], big)) as url:
        command = (sys.executable, "-c", f"{FETCH}\ntry:\n while get(): pass\nexcept BaseException: pass")
        record = (sys.executable, "-m", "resthound", "record", "--url", url, "--out", out, "--", *command)
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-c", script, out.parent, *record], capture_output=True, text=True
        )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 2), done.stderr
    assert "disk is full" in done.stderr
