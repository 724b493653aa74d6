import json
import subprocess

from resthound.lab.kubernetes import namespaces as run_namespaces
from resthound.model.experiment import Ending, Run
from resthound.store.experiments import ExperimentFolder
from tests.support.cli import RESTHOUND
from tests.support.cluster import (
    MARKS,
    gated_tool,
    held_tool,
    in_time,
    kubectl,
    let_through,
    namespaces,
    toy_experiment,
    toy_system,
    unique,
)

pytestmark = MARKS


def plant(system, copy=False):
    """The namespace of an orchestrator that died long ago, or somebody's copy of its manifest."""
    name = run_namespaces.new_name()
    text = json.dumps(run_namespaces.manifest(name, Run("tool", system, 9, 1), {}, 0, None))
    manifest = json.loads(text) | {"apiVersion": "v1", "kind": "Namespace"}
    manifest["metadata"]["annotations"]["resthound/orchestrator"] = "another"
    manifest["metadata"]["name"] += "-copy" * copy
    kubectl("create", given=manifest)
    return manifest["metadata"]["name"]


def test_killing_the_orchestrator_and_then_a_tools_pod_loses_no_run_and_leaves_no_namespace(tmp_path):
    system, folder = unique("toys"), ExperimentFolder(tmp_path / "out")
    file = toy_experiment(tmp_path, tools=[gated_tool()], systems=[toy_system(system)], repetitions=2, parallel=2)
    command = [*RESTHOUND, "bench", "run", str(file), "--out", str(folder.path), "--backend", "kubernetes"]

    with subprocess.Popen(command) as orchestrator:
        try:
            held_tool(system)
            finished = in_time(lambda: next((record for record in folder.records() if record.valid), None))
        finally:
            orchestrator.kill()
    in_time(lambda: not namespaces(system))
    recorded = folder.recording(finished.run).read_bytes()

    plant(system)
    stranger = plant(system, copy=True)
    with subprocess.Popen(command) as orchestrator:
        try:
            namespace, pod = held_tool(system)
            kubectl("delete", "--namespace", namespace, pod)
            let_through(*held_tool(system, besides=[(namespace, pod)]))
            assert orchestrator.wait(600) == 0
            assert namespaces(system) == [stranger]
            assert kubectl("get", "namespace", stranger, "--output=jsonpath={.status.phase}") == "Active"
        finally:
            orchestrator.kill()
            kubectl("delete", "namespace", stranger, "--wait=false")

    first, second = folder.records()
    assert (first, folder.recording(first.run).read_bytes()) == (finished, recorded)
    assert (second.ending, second.requests, second.tool_starts) == (Ending.REQUESTS_SPENT, 6, 2)
    assert [retry.ending for retry in second.retries] == [Ending.UNFINISHED]
