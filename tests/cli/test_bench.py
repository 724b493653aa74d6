import csv
import json
import os
import re
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from resthound.lab.bench.catalogue.entries import entries
from resthound.lab.study.runs import summarise_experiment
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from tests.support.cli import RESTHOUND, resthound
from tests.support.experiments import eventually, experiment_file, processes_with, toy_service, toy_system, toy_tool
from tests.support.sealed import sealed

ROOT = Path(__file__).parents[2]


def rows(out):
    return list(csv.DictReader(resthound("report", out, "--format", "csv", "-o", "-").stdout.splitlines()))


def test_list_names_the_catalogue():
    listed = json.loads(resthound("bench", "list", "--json").stdout)
    assert {"resthound", "schemathesis", "schemathesis-tuned"} <= {tool["name"] for tool in listed["tools"]}
    assert {"shop", "kinto"} <= {system["name"] for system in listed["systems"]}
    said = resthound("bench", "list").stdout
    assert re.search(r"restler .*\n +kubernetes: never run\n", said)
    assert re.search(r"evomaster .*\n +local: has been run\n", said)


def test_check_lists_every_problem(tmp_path):
    tools = [
        {"name": "boxed", "image": "example.invalid/fuzzer"},
        {"name": "absent", "command": ["no-such-fuzzer"]},
        {"name": "lost", "command": ["${PYTHON}", "fuzz.py"]},
    ]
    systems = [
        {"name": "charted", "chart": "./chart", "target": "web", "spec": "/spec"},
        toy_system(name="specless", spec="api.yaml"),
        toy_system(name="locked", auth={"bearer": "${NOT_SET_ANYWHERE}"}),
    ]
    done = resthound("bench", "check", experiment_file(tmp_path, tools=tools, systems=systems), expect=2)
    for problem in (
        "tool boxed cannot run on the local back end: an `image` needs Kubernetes",
        "tool absent: no program 'no-such-fuzzer' is on the PATH",
        f"tool lost: there is no file {tmp_path / 'fuzz.py'}",
        "system charted cannot run on the local back end: a `chart` needs Kubernetes",
        "api.yaml: no such file",
        "system locked: auth: ${NOT_SET_ANYWHERE} is not set",
    ):
        assert problem in done.stdout
    assert done.stderr.endswith("has 6 problems\n")


@pytest.mark.external
def test_a_system_that_never_comes_up_is_a_wrong_set_up(tmp_path):
    path = experiment_file(tmp_path, systems=[toy_system(services={"front": {"command": ["false"]}})])
    done = resthound("bench", "run", path, "--out", tmp_path / "out", expect=2)
    assert "no run could start: front exited with 1" in done.stderr


@pytest.mark.external
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_nothing_outlives_the_orchestrator_and_the_same_command_resumes(tmp_path, number, code):
    marker, scratch, out = uuid.uuid4().hex, tmp_path / "scratch", tmp_path / "out"
    scratch.mkdir()
    # The first time, it leaves a daemon that ignores SIGTERM, and hangs.
    script = 'test -e hung || { (trap "" TERM; setsid sleep 999 &); "$@" /ok; touch hung; sleep 999; }; "$@" loop=/ok'
    stubborn = {"name": "stubborn", "command": ["sh", "-c", script, "sh", *toy_tool()["command"]]}
    command = ["bench", "run", experiment_file(tmp_path, tools=[toy_tool("loop=/ok"), stubborn]), "--out", out]
    with subprocess.Popen([*RESTHOUND, *command], env=os.environ | {"MARK": marker, "TMPDIR": str(scratch)}) as running:
        try:
            eventually((tmp_path / "hung").exists)
            assert len(processes_with(marker)) > 6
            assert "another experiment is running" in resthound(*command, expect=2).stderr
        finally:
            running.send_signal(number)
    assert running.returncode == code
    eventually(lambda: not processes_with(marker) and not list(scratch.iterdir()))

    folder = ExperimentFolder(out)
    finished, unfinished = folder.records()
    assert (finished.valid, unfinished.valid) == (True, False)
    assert folder.recording(unfinished.run).is_file()
    assert "2 runs, 1 of them done before" in resthound(*command).stderr
    kept, resumed = folder.records()
    assert (kept, resumed.valid, len(resumed.retries)) == (finished, True, 1)


@pytest.mark.external
def test_the_example_of_a_tool_and_a_system_of_ones_own(tmp_path):
    resthound("bench", "run", ROOT / "examples/notes/experiment.yaml", "--out", tmp_path, "--parallel", 2)
    results = [(row["tool"], row["requests"], row["operations_2xx"], row["faults"]) for row in rows(tmp_path)]
    assert results == [("resthound", "100", "2", "1"), ("guesser", "100", "2", "1")] * 2


@pytest.mark.external
def test_schemathesis_on_a_running_kinto_with_the_recorder_logging_in(tmp_path, shared):
    system = {"name": "real", "url": "${BASE_URL}", "spec": "${SPEC}", "auth": {"headers": ["${AUTH_HEADER}"]}}
    path = experiment_file(tmp_path, tools=["schemathesis-tuned"], budget={"requests": 200})
    resthound("bench", "check", path, "--install")
    path = experiment_file(tmp_path, tools=["schemathesis-tuned"], systems=[system], budget={"requests": 200})
    run = [*RESTHOUND, "bench", "run", path, "--out", tmp_path / "out"]
    subprocess.run([shared / "subjects/subject", "run", "kinto", "--", *run], check=True)
    assert_logged_in(tmp_path / "out", b"subject-password")


@pytest.mark.external
def test_the_catalogues_kinto_needs_no_network_once_installed(tmp_path):
    path = experiment_file(tmp_path, tools=["resthound"], systems=["kinto"], budget={"requests": 200})
    resthound("bench", "check", path, "--install")
    subprocess.run(sealed(*RESTHOUND, "bench", "run", path, "--out", tmp_path / "out"), check=True)
    assert_logged_in(tmp_path / "out", b"throwaway-password")


def assert_logged_in(out, password):
    (run,) = summarise_experiment(ExperimentFolder(out)).runs
    assert (run.record.valid, run.summary.requests) == (True, 200)
    # Kinto answers 401 to anyone else.
    assert any(each.first_2xx for key, each in run.summary.operations.items() if " /buckets" in key)
    assert not [file for file in out.rglob("*") if file.is_file() and password in file.read_bytes()]


@pytest.mark.external
def test_isolate_gives_fixed_names_and_ports_and_no_other_network(tmp_path):
    front = toy_service("--needs-next", port=8001, calls=["back"], env={"NEXT": "http://back:8002"})
    services = {"front": front, "back": toy_service(port=8002)}
    system = toy_system(target="front", services=services, fixed_addresses=True)
    script = 'grep -c : /proc/net/dev >"$ARTIFACT_DIR/interfaces"; exec "$@"'
    tool = {"name": "toy", "command": ["sh", "-c", script, "sh", *toy_tool("loop=/next/ok")["command"]]}
    path = experiment_file(tmp_path, tools=[tool], systems=[system], repetitions=2, parallel=2)
    resthound("bench", "run", path, "--out", tmp_path / "out", "--isolate")
    assert [(row["valid"], row["operations_2xx"]) for row in rows(tmp_path / "out")] == [("true", "1")] * 2
    assert {file.read_text() for file in tmp_path.glob("out/runs/*/artifacts/*/interfaces")} == {"1\n"}


@pytest.mark.external
def test_modules_in_the_users_folder_do_not_stand_in_for_ours(tmp_path):
    for module in ("email", "struct"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('the wrong module')")
    path = experiment_file(tmp_path, systems=["shop"])
    command = [sys.executable, "-P", "-m", "resthound", "bench", "run", path, "--out", "out", "--isolate"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert rows(tmp_path / "out")[0]["valid"] == "true"


@pytest.mark.external  # only for its time
def test_a_tool_is_given_only_the_chosen_paths_and_the_systems_dictionary(tmp_path):
    (tmp_path / "values.yaml").write_text("id: [7]")
    script = 'cp "$DICTIONARY_PATH" "$ARTIFACT_DIR"; exec "$@"'
    tool = {"name": "toy", "command": ["sh", "-c", script, "sh", *toy_tool("loop=/ok")["command"]]}
    path = experiment_file(tmp_path, tools=[tool], systems=[toy_system(paths=["/next/"], dictionary="values.yaml")])
    resthound("bench", "run", path, "--out", tmp_path / "out")
    (kept,) = tmp_path.glob("out/runs/*/artifacts/bench-tool")
    assert json.loads((kept / "dictionary.json").read_text()) == {"id": [7]}
    assert list(json.loads((kept / "starts.jsonl").read_text())["spec"]["paths"]) == ["/next/ok", "/next/die"]
    assert rows(tmp_path / "out")[0]["operations"] == "2"


@pytest.mark.external
def test_a_tool_with_traces_is_served_those_of_its_own_requests(tmp_path):
    script = '"$@" --budget=60 --out="$ARTIFACT_DIR/own-$RANDOM_SEED.rec"'
    tool = {
        "use": "resthound-traced",
        "command": ["sh", "-c", script, "sh", *entries("tools")["resthound-traced"]["command"]],
    }
    path = experiment_file(tmp_path, tools=[tool], systems=["shop"], budget={"requests": 61}, timeouts={"drain": 7})
    resthound("bench", "run", path, "--out", tmp_path / "out")
    (path,) = tmp_path.glob(f"out/runs/*/artifacts/bench-tool/own-{rows(tmp_path / 'out')[0]['seed']}.rec")
    with Recording(path) as own:
        assert {"gateway", "catalog"} <= {span.service for span in own.spans()}


@pytest.mark.external
def test_the_catalogues_httpbin_runs_with_line_coverage(tmp_path):
    tool = {"use": "resthound", "args": ["--include=/status/*", "--include=/anything"]}
    path = experiment_file(tmp_path, tools=[tool], systems=["httpbin"], budget={"requests": 50})
    resthound("bench", "run", path, "--out", tmp_path / "out", "--isolate")
    (row,) = rows(tmp_path / "out")
    assert row["valid"] == "true" and int(row["operations_2xx"]) >= 5 and 0 < float(row["line_coverage"]) < 1
