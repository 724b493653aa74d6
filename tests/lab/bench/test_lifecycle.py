"""Whole runs on the local back end, with the real recorder."""

import json
import os
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from resthound.jobs.bench import run_experiment
from resthound.lab.local.ports import reserved_port
from resthound.lab.study.runs import summarise_experiment
from resthound.model.experiment import Ending
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from tests.support.cli import RESTHOUND
from tests.support.experiments import (
    eventually,
    experiment_file,
    processes_with,
    toy_chain,
    toy_service,
    toy_system,
    toy_tool,
)
from tests.support.toy_service import Toy

slow = pytest.mark.external


def run(folder, **more):
    return run_experiment(experiment_file(folder, **more), folder / "out")


def starts(folder, record):
    lines = (folder.artifacts(record.run) / "bench-tool/starts.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_a_tool_is_restarted_until_the_budget_is_spent_and_never_sees_the_login(tmp_path, monkeypatch):
    secret = "t0ken-0f-the-system"
    monkeypatch.setenv("TOY_LOGIN", secret)
    system = toy_chain(auth={"bearer": "${TOY_LOGIN}"}, payload={"threshold": 0.9})
    system["services"]["front"]["env"]["TOKEN"] = secret
    system["services"]["unused"] = {"command": ["false"]}
    system["env"] = {"TOY_LOGIN": ""}
    folder = run(tmp_path, tools=[toy_tool("/ok", "/broken", "/next/ok", "/ok")], systems=[system])

    (record,) = folder.records()
    assert (record.ending, record.requests, record.tool_starts, record.crashed) == (Ending.REQUESTS_SPENT, 6, 2, False)
    first, second = starts(folder, record)
    assert (first["REQUEST_BUDGET"], second["REQUEST_BUDGET"]) == ("6", "2")
    assert int(first["RANDOM_SEED"]) == record.run.seed != int(second["RANDOM_SEED"])
    assert first["spec"]["servers"] == [{"url": first["TARGET_URL"]}]
    with Recording(folder.recording(record.run)) as recording:
        assert [exchange.status for exchange in recording.exchanges()] == [200, 500, 200, 200, 200, 500]
        assert recording.settings["payload"] == {"threshold": 0.9}
        assert ("front", "/api/ok Bearer REDACTED") in {(each.service, each.message) for each in recording.logs()}
    env = json.loads((folder.artifacts(record.run) / "back-end/env.json").read_text())
    assert (env["OTEL_SERVICE_NAME"], env["BACK_END_URL"]) == ("back-end", f"http://127.0.0.1:{env['PORT']}")
    assert "/api/ok Bearer REDACTED" in (folder.logs(record.run) / "front.log").read_text()
    assert not [file for file in folder.path.rglob("*") if file.is_file() and secret.encode() in file.read_bytes()]


def test_a_failed_deployment_is_retried_with_the_same_seed_and_each_retry_is_listed(tmp_path):
    broken = toy_system(services={"front": {"command": ["sh", "-c", "echo no database; exit 3"]}})
    folder = run(tmp_path, systems=[broken], retries=2)
    (record,) = folder.records()
    reason = "front exited with 3 before it was ready: no database"
    assert (record.valid, record.ending, record.reason) == (False, Ending.DEPLOYMENT_FAILED, reason)
    assert [retry.reason for retry in record.retries] == [reason, reason]
    assert "no database" in (folder.run_folder(record.run) / "attempts/2/logs/front.log").read_text()

    (mended,) = run(tmp_path).records()
    assert (mended.valid, mended.run, len(mended.retries)) == (True, record.run, 3)


def test_a_service_that_never_gets_ready_is_named(tmp_path):
    system = toy_system(services={"front": {"command": ["sleep", "999"]}})
    (record,) = run(tmp_path, systems=[system], timeouts={"deploy": 0.2}).records()
    assert record.reason.startswith("toys was not ready after 0.2 s: front does not listen on port")


def test_a_worker_needs_no_port(tmp_path):
    services = {"front": toy_service(calls=["worker"]), "worker": {"command": ["sleep", "999"], "listens": False}}
    system = toy_system(target="front", services=services, setup=["sh", "-c", "exit 4"])
    (record,) = run(tmp_path, systems=[system]).records()
    assert record.reason == "setup exited with 4"  # which is run only once all services are ready


def test_a_failed_setup_fails_the_deployment(tmp_path):
    (record,) = run(tmp_path, systems=[toy_system(setup=["sh", "-c", "echo $TARGET_BASE_PATH; exit 4"])]).records()
    assert (record.ending, record.reason) == (Ending.DEPLOYMENT_FAILED, "setup exited with 4: /api")


@slow
def test_how_tools_end(tmp_path):
    once = {"name": "once", "command": ["sh", "-c", 'mkdir "$WORK_DIR/x" && "$@"; exit 5', "sh"]}
    once["command"] += toy_tool("/ok", "/broken")["command"]
    tools = [
        toy_tool(name="silent"),
        toy_tool("exit=3", name="stillborn"),
        toy_tool("/ok", "exit=3", name="crasher"),
        toy_tool("/ok", "exit=1", name="finder", exit_codes=[0, 1]),
        once,
    ]
    rows = summarise_experiment(run(tmp_path, tools=tools, parallel=3, budget={"requests": 4})).rows()
    assert {row["tool"]: (row["ending"], row["valid"], row["crashed"], row["requests"]) for row in rows} == {
        "silent": ("stalled", False, False, 0),
        "stillborn": ("stalled", False, True, 0),
        "crasher": ("requests_spent", True, True, 4),
        "finder": ("requests_spent", True, False, 4),
        "once": ("tool_crashed", True, True, 2),
    }
    assert (rows[-1]["operations_2xx"], rows[-1]["faults"]) == (1, 1)
    assert rows[1]["reason"] == "the tool sent no request: giving up"


@slow
def test_a_tool_that_hangs_is_a_stall_and_is_retried(tmp_path):
    (record,) = run(tmp_path, tools=[toy_tool("/ok", "hang")], timeouts={"stall": 2}, retries=1).records()
    assert (record.ending, [retry.ending for retry in record.retries]) == (Ending.STALLED, [Ending.STALLED])


@slow
def test_time_ends_a_run(tmp_path):
    folder = run(tmp_path, budget={"time": "5s"})
    (record,) = folder.records()
    assert (record.ending, starts(folder, record)[0]["TIME_BUDGET_SECONDS"]) == (Ending.TIME_SPENT, "5")
    assert record.seconds >= 5


@slow
def test_a_tool_that_is_slow_to_stop_gains_no_time(tmp_path):
    command = ["sh", "-c", 'trap "" TERM; exec "$@"', "sh", *toy_tool("loop=/ok")["command"]]
    folder = run(tmp_path, tools=[{"name": "deaf", "command": command}], budget={"time": "3s"})
    (record,) = folder.records()
    with Recording(folder.recording(record.run)) as recording:
        times = [exchange.started for exchange in recording.exchanges()]
    assert record.ending is Ending.TIME_SPENT
    assert max(times) - min(times) < record.seconds + 1


@slow
def test_a_run_that_outlasts_its_time_while_the_orchestrator_is_suspended_does_not_count(tmp_path):
    folder, path = ExperimentFolder(tmp_path / "out"), experiment_file(tmp_path, budget={"time": "2s"})
    with subprocess.Popen([*RESTHOUND, "bench", "run", path, "--out", folder.path]) as running:
        eventually(lambda: any(b"/api/ok" in log.read_bytes() for log in folder.path.glob("runs/*/logs/front.log")))
        running.send_signal(signal.SIGSTOP)
        time.sleep(7.5)
        running.send_signal(signal.SIGCONT)
    (record,) = folder.records()
    assert not record.valid
    assert "the orchestrator was held up" in record.reason


@slow
def test_a_recorder_that_dies_while_it_waits_for_spans_voids_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("MARK", marker := uuid.uuid4().hex)
    ended = tmp_path / "ended"
    script = 'trap \'touch "$0"; exit\' TERM; "$@" & wait'
    tool = {"name": "toy", "command": ["sh", "-c", script, str(ended), *toy_tool("loop=/ok")["command"]]}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, tmp_path, tools=[tool], timeouts={"drain": 30})
        eventually(ended.exists)
        for pid in processes_with(marker):
            with suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[2:4] == [b"resthound", b"record"]:
                    os.kill(pid, signal.SIGKILL)
    (record,) = running.result().records()
    assert record.ending is Ending.DEPLOYMENT_FAILED
    assert record.reason.startswith("the recorder was killed by signal 9")


def test_a_credential_expands_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOGIN", "a${b}c${1")
    system = toy_system(auth={"bearer": "${TOY_LOGIN}$${d}"}, env={"TOKEN": "${TOY_LOGIN}$${d}"})
    (result,) = summarise_experiment(run(tmp_path, systems=[system])).runs
    assert result.record.valid, result.record.reason
    assert result.summary.operations_2xx == 1


@slow
@pytest.mark.parametrize(("prefix", "service"), [("", "front"), ("/next", "back-end")])
def test_a_service_that_dies_is_restarted_and_its_killer_alone_is_a_fault(tmp_path, prefix, service):
    tool = toy_tool(f"{prefix}/ok", f"{prefix}/die", f"loop={prefix}/ok")
    folder = run(tmp_path, tools=[tool], systems=[toy_chain()], budget={"requests": 60})
    (result,) = summarise_experiment(folder).runs
    assert [(crash.service, crash.exit_code, crash.exchange) for crash in result.record.service_crashes] == [
        (service, 9, 2)
    ]
    assert result.record.valid
    assert {exchange for fault in result.summary.faults for exchange in fault.exchanges} == {2}
    with Recording(result.recording) as recording:
        assert recording.settings["crashes"] == [2]
        assert recording.exchange(60).status == 200


@slow
def test_a_running_system_is_used_as_it_is_by_one_run_at_a_time(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Toy) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        system = {"name": "live", "url": f"http://127.0.0.1:{server.server_port}/api", "spec": "/spec"}
        first, second = summarise_experiment(run(tmp_path, systems=[system], repetitions=2, parallel=2)).runs
        server.shutdown()
    assert (first.summary.operations_2xx, second.summary.operations_2xx) == (1, 1)
    assert second.record.started > first.record.started + first.record.seconds


@slow
@pytest.mark.parametrize("shared", ["server", "otlp_port"])
def test_running_systems_that_share_something_take_turns(tmp_path, shared):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Toy) as one,
        ThreadingHTTPServer(("127.0.0.1", 0), Toy) as two,
        reserved_port() as port,
    ):
        for server in (one, two):
            Thread(target=server.serve_forever, daemon=True).start()
        first = {"name": "first", "url": f"http://127.0.0.1:{one.server_port}/api", "spec": "/spec", "otlp_port": port}
        second = first | {"name": "second", "url": f"http://127.0.0.1:{two.server_port}/api"}
        if shared == "server":
            second |= {"url": f"http://127.0.0.1:{one.server_port}", "base_path": "/api", "otlp_port": None}
        earlier, later = run(tmp_path, systems=[first, second], parallel=2).records()
        for server in (one, two):
            server.shutdown()
    assert earlier.valid and later.valid
    assert later.started > earlier.started + earlier.seconds


def test_a_run_whose_tool_crashed_is_retried_on_request(tmp_path):
    tools = [toy_tool("/ok", "exit=3")]
    [record] = run(tmp_path, tools=tools, budget={"requests": 2}, retries=1, retry_crashes=True).records()
    assert record.valid and [retry.ending for retry in record.retries] == ["tool_crashed"]
