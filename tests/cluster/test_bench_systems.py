"""Charts, foreign contracts, crashes, the queue, and deployments that fail."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from resthound.jobs.bench import run_experiment
from resthound.lab.bench.backend import Terms
from resthound.lab.bench.workloads import Cast
from resthound.lab.kubernetes.backend import KubernetesBackend
from resthound.lab.study.runs import summarise_experiment
from resthound.model.experiment import Ending, Resources, Run, Service, System
from resthound.store.experiments import ExperimentFolder
from resthound.store.reader import Recording
from tests.support.backend_contract import Ears
from tests.support.cluster import IMAGE, MARKS, in_time, kubectl, namespaces, toy, toy_experiment, toy_system, unique

pytestmark = MARKS


def run(folder, **more):
    return run_experiment(toy_experiment(folder, **more), folder / "out", backend="kubernetes")


def exchanges(folder, record):
    with Recording(folder.recording(record.run)) as recording:
        return list(recording.exchanges())


def test_our_image_meets_both_contracts_against_a_chart_and_runs_queue_for_room(tmp_path, monkeypatch):
    monkeypatch.setenv("RESTHOUND_CAPACITY", "ephemeral-storage=150Mi")
    name = unique("charted")
    shutil.copytree(Path(__file__).with_name("chart"), tmp_path / "chart")
    values = {"image": IMAGE, "code": (Path(__file__).parents[1] / "support/toy_service.py").read_text()}
    services = {"front": {"ready": "/health", "calls": ["back"]}, "back": {}, "unused": {}}
    system = toy_system(name, chart="chart", values=values, services=services, target="front", spec="spec.json")
    system["setup"] = ["python3", "-c", "import urllib.request as r; r.urlopen('${TARGET_URL}/health')"]
    paths = {"/next/ok": {"get": {"responses": {"200": {"description": "fine"}}}}}
    spec = {
        "openapi": "3.0.3",
        "info": {"title": "Toy", "version": "1", "description": "x" * (2 << 20)},
        "paths": paths,
    }
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    tool = {"image": IMAGE, "resources": {"requests": {"ephemeral-storage": "100Mi"}}}
    tools = [
        tool | {"name": "berus", "contract": "restberus", "env": {"SPEC_PATH": ""}},
        tool | {"name": "gym", "contract": "restgym", "env": {"SPEC_PATH": "", "TARGET_URL": ""}},
    ]
    folder = run(tmp_path, tools=tools, systems=[system], parallel=2)

    records = folder.records()
    assert [(record.ending, record.reason) for record in records] == [(Ending.REQUESTS_SPENT, "")] * 2
    for record in records:
        sent = exchanges(folder, record)
        assert (b"/api/next/ok", 200) in {(each.request.target, each.status) for each in sent}
        assert "/api/ok" in (folder.logs(record.run) / "back.log").read_text()
        assert "/api/health" in (folder.logs(record.run) / "front.log").read_text()
    first, second = sorted(records, key=lambda record: exchanges(folder, record)[0].started)
    began = json.loads((folder.artifacts(second.run) / "front/env.json").read_text())["BEGAN"]
    assert float(began) > exchanges(folder, first)[-1].started
    assert namespaces(name) == []


def test_a_crashed_target_comes_back_beside_the_same_recorder_and_a_tool_keeps_its_home(tmp_path):
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels/extra-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("extra.py", "import runpy; runpy.run_path('/toys/toy_tool.py')")
        wheel.writestr("extra-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: extra\nVersion: 1\n")
        wheel.writestr("extra-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("extra-1.dist-info/RECORD", "")
    tool = {
        "name": "toy",
        "command": "python -m extra /ok /die",
        "pip": ["/wheels/extra-1-py3-none-any.whl"],
        "mounts": {"/toys": "toys", "/wheels": "wheels"},
    }
    folder = run(tmp_path, tools=[tool], systems=[toy_system(unique("toys"))], budget={"requests": 3})

    (record,) = folder.records()
    assert (record.ending, record.reason, record.tool_starts) == (Ending.REQUESTS_SPENT, "", 2)
    assert [(each.service, each.exit_code, each.exchange) for each in record.service_crashes] == [("front", 9, 2)]
    assert [each.status for each in exchanges(folder, record)] == [200, 0, 200]
    assert len((folder.artifacts(record.run) / "bench-tool/starts.jsonl").read_text().splitlines()) == 2


def test_what_was_recorded_outlasts_the_recorders_pod(tmp_path):
    name, folder = unique("toys"), ExperimentFolder(tmp_path / "out")

    def recorded():
        return [each.summary and each.summary.requests for each in summarise_experiment(folder).runs]

    def take_the_pod_away():
        try:
            in_time(lambda: folder.exists and recorded() == [2])
        finally:
            kubectl("delete", "pod", "front", "--namespace", *namespaces(name), "--wait=false")

    with ThreadPoolExecutor(1) as pool:
        taking = pool.submit(take_the_pod_away)
        run(tmp_path, tools=[toy("toy_tool", "/ok", "/broken", "hang", name="toy")], systems=[toy_system(name)])
    taking.result()

    (record,) = folder.records()
    assert record.ending is Ending.DEPLOYMENT_FAILED
    assert [each.status for each in exchanges(folder, record)] == [200, 500]
    assert namespaces(name) == []


def test_the_cluster_says_why_a_service_does_not_come_up(tmp_path):
    scarce = {"example.test/nowhere": "1"}
    services = {
        "greedy": Service(
            command=("python3", "-c", "b'x' * (1 << 30)"), resources=Resources(limits={"memory": "64Mi"})
        ),
        "absent": Service(image="registry.invalid/absent:1"),
        "huge": Service(command=("true",), resources=Resources(scarce, scarce)),
    }
    services["greedy"] = replace(services["greedy"], calls=("absent", "huge"))
    system, ears = System(name="failing", spec="/", target="greedy", services=services), Ears()
    with KubernetesBackend(tmp_path).sandbox(Run("tool", system.name, 1, 1), system, ears, Terms(timeout=600)) as box:
        processes = box.deploy(Cast(system, box).services())
        in_time(lambda: "cannot pull the image registry.invalid/absent:1" in processes["absent"].hindrance())
        in_time(lambda: "cannot be scheduled" in processes["huge"].hindrance())
        assert "Insufficient example.test/nowhere" in processes["huge"].hindrance()
        assert in_time(lambda: processes["greedy"].exit).code == 137
        in_time(lambda: b"ran out of memory" in ears.said["greedy"])


def test_the_cluster_says_why_it_will_not_make_a_charts_pod():
    values = {"image": IMAGE, "code": ""}
    system = System(name=unique("refused"), spec="/", target="front", chart="chart", values=values)
    backend = KubernetesBackend(Path(__file__).parent)
    with backend.sandbox(Run("tool", system.name, 1, 1), system, Ears(), Terms(timeout=600)) as box:
        kubectl("label", "namespace", *namespaces(system.name), "pod-security.kubernetes.io/enforce=restricted")
        front = box.deploy([])["front"]
        in_time(lambda: "violates PodSecurity" in front.hindrance())
    assert namespaces(system.name) == []
