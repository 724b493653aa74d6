import pytest

from resthound.lab.kubernetes.diagnosis import unready


def pod(state, restarts=0, ready=False, init=(), **more):
    status = {"name": "app", "image": "app:1", "state": state, "ready": ready, "restartCount": restarts, **more}
    return {"status": {"containerStatuses": [status], "initContainerStatuses": list(init)}}


def crashing(**terminated):
    return pod({"waiting": {"reason": "CrashLoopBackOff"}}, 3, lastState={"terminated": terminated})


UNSCHEDULABLE = {
    "type": "PodScheduled",
    "reason": "Unschedulable",
    "message": "0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available",
}
MIGRATING = {"name": "migrate", "state": {"running": {}}, "ready": False, "restartCount": 0}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (pod({"running": {}}, ready=True), None),
        (pod({"running": {}}, 1, ready=True, lastState={"terminated": {"exitCode": 1}}), None),
        (pod({"running": {}}), "waits for container app, which is not ready"),
        (pod({"waiting": {"reason": "ErrImagePull", "message": "denied"}}), "cannot pull the image app:1: denied"),
        (
            crashing(exitCode=3, message="no\ndatabase\n"),
            "is in a crash loop: container app exited with 3: no database",
        ),
        (crashing(exitCode=137, reason="OOMKilled"), "is in a crash loop: container app ran out of memory"),
        (pod({"terminated": {"exitCode": 1}}), "failed: container app exited with 1"),
        (
            pod({"waiting": {"reason": "CreateContainerConfigError", "message": "no secret"}}),
            "cannot start container app: no secret",
        ),
        (
            pod({"waiting": {"reason": "PodInitializing"}}, init=[MIGRATING]),
            "waits for container migrate, which is not ready",
        ),
        (
            {"status": {"conditions": [UNSCHEDULABLE]}},
            "cannot be scheduled: 0/1 nodes are available: 1 Insufficient cpu.",
        ),
        ({"status": {"reason": "Evicted", "message": "low on disk"}}, "lost its pod (Evicted): low on disk"),
        ({"status": {}}, "has a pod that is not started yet"),
    ],
)
def test_a_pods_state_in_words(given, words):
    assert unready(given) == words
