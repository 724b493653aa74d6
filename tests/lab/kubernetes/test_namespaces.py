"""Which namespaces may be deleted, and which runs must wait."""

import pytest

from resthound.lab.kubernetes.capacity import left_over, parse_capacity, quantity, requested_by, shortage
from resthound.lab.kubernetes.namespaces import is_orphan, manifest, new_name
from resthound.model.errors import UsageError
from resthound.model.experiment import Run


def namespace(account=None, orchestrator="another", name=None):
    made = manifest(name or new_name(), Run("My tool", "system", 1, 1), {}, 1000, account)
    if orchestrator:
        made["metadata"]["annotations"]["resthound/orchestrator"] = orchestrator
    return made


def test_a_namespace_is_an_orphan_once_its_orchestrator_is_silent_or_has_a_successor():
    assert not is_orphan(namespace(), 1100, None)
    assert is_orphan(namespace(), 2000, None)
    assert is_orphan(namespace("home/bench"), 1001, "home/bench")
    assert not is_orphan(namespace("home/other"), 1001, "home/bench")
    assert not is_orphan(namespace("home/bench", orchestrator=None), 2000, "home/bench")


def test_a_namespace_that_we_did_not_make_is_never_an_orphan():
    unlabelled, copied = namespace(), namespace()
    del unlabelled["metadata"]["labels"]
    copied["metadata"]["name"] += "-copy"
    for each in (unlabelled, copied, namespace(name="production"), {"metadata": {"name": new_name()}}):
        assert not is_orphan(each, 10**9, None)


@pytest.mark.parametrize(
    ("text", "value"), [("250m", 0.25), (2, 2), ("1.5Gi", 1.5 * 2**30), ("1e3", 1000), ("2k", 2000)]
)
def test_quantities(text, value):
    assert quantity(text) == value


def test_a_run_waits_only_for_what_other_runs_hold():
    capacity = parse_capacity("cpu=300m, memory=1Gi")
    assert shortage(capacity, [{"cpu": 0.1}] * 2, {"cpu": 0.1, "pods": 9}) is None
    assert shortage(capacity, [{"cpu": 0.1}] * 3, {"cpu": 0.1}) == "cpu"
    assert shortage(capacity, [], {"cpu": 99}) is None
    with pytest.raises(UsageError, match="RESTHOUND_CAPACITY"):
        parse_capacity("cpu")


def test_capacity_leaves_out_closed_nodes_and_what_living_pods_have():
    def node(name, **spec):
        return {"metadata": {"name": name}, "spec": spec, "status": {"allocatable": {"cpu": "4"}}}

    def pod(node, phase):
        containers = [{"resources": {"limits": {"cpu": "1"}}}, {}]
        return {"spec": {"nodeName": node, "containers": containers}, "status": {"phase": phase}}

    nodes = [node("open"), node("closed", taints=[{"effect": "NoSchedule"}])]
    assert left_over(nodes, [pod("open", "Running"), pod("open", "Failed"), pod("closed", "Running")]) == {"cpu": 3}


def cores(amount, **fields):
    return {"resources": {"requests": {"cpu": amount}}} | fields


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, 3),
        ({"initContainers": [cores(2), cores(5)]}, 5),
        ({"initContainers": [cores(4, restartPolicy="Always")]}, 7),
        ({"initContainers": [cores(4, restartPolicy="Always"), cores(5)]}, 9),
        ({"initContainers": [cores(5), cores(1, restartPolicy="Always")]}, 5),
        ({"overhead": {"cpu": "250m"}}, 3.25),
        (cores(8), 8),
        ({"resources": {"limits": {"cpu": 8}}}, 3),
    ],
)
def test_a_pod_takes_what_the_scheduler_counts(fields, expected):
    assert requested_by({"containers": [cores(1), cores(2)]} | fields) == {"pods": 1, "cpu": expected}
