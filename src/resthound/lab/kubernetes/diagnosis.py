"""Reads a pod's status: where a container stands, and in plain words what holds the pod back. Pure."""

from collections.abc import Iterator

from resthound.lab.kubernetes.capacity import Manifest
from resthound.model.text import one_line

OUT_OF_MEMORY = "OOMKilled"

_PULLING = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError")
_UNDER_WAY = ("ContainerCreating", "PodInitializing", None)


def statuses(pod: Manifest) -> Iterator[Manifest]:
    for kind in ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"):
        yield from pod["status"].get(kind, ())


def status_of(pod: Manifest, container: str) -> Manifest:
    return next((each for each in statuses(pod) if each["name"] == container), {"state": {}})


def is_over(pod: Manifest) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def trouble(pod: Manifest, ignoring: tuple[str, ...] = ()) -> str | None:
    """What went wrong, to follow the workload's name; None for a pod that is well or merely not up yet."""
    status = pod["status"]
    for condition in status.get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition.get("reason") == "Unschedulable":
            return f"cannot be scheduled: {_words(condition.get('message', '').partition(' preemption:')[0])}"
    if status.get("reason"):
        return f"lost its pod ({status['reason']}): {_words(status.get('message'))}"
    return next(filter(None, (_trouble(each) for each in statuses(pod) if each["name"] not in ignoring)), None)


def unready(pod: Manifest, ignoring: tuple[str, ...] = ()) -> str | None:
    """As `trouble`, but None only once every container is ready."""
    if "containerStatuses" not in pod["status"]:
        return trouble(pod) or "has a pod that is not started yet"
    late = [each for each in pod["status"]["containerStatuses"] if not each["ready"] and each["name"] not in ignoring]
    if not late:
        return None
    busy = [each for each in pod["status"].get("initContainerStatuses", ()) if not each["ready"]]
    first = (*busy, *late)[0]
    doing = "is not ready" if "running" in first["state"] else "is being pulled or created"
    return trouble(pod, ignoring) or f"waits for container {first['name']}, which {doing}"


def ending(terminated: Manifest) -> str:
    if terminated.get("reason") == OUT_OF_MEMORY:
        return "ran out of memory"
    said = _words(terminated.get("message"))
    return f"exited with {terminated['exitCode']}{f': {said}' if said else ''}"


def _trouble(status: Manifest) -> str | None:
    name, state = status["name"], status["state"]
    waiting, last = state.get("waiting", {}), state.get("terminated") or status.get("lastState", {}).get("terminated")
    if waiting.get("reason") in _PULLING:
        return f"cannot pull the image {status['image']}: {_words(waiting.get('message') or waiting['reason'])}"
    if last and status["restartCount"] and not status["ready"]:
        return f"is in a crash loop: container {name} {ending(last)}"
    if state.get("terminated", {}).get("exitCode"):
        return f"failed: container {name} {ending(state['terminated'])}"
    if waiting.get("reason") not in _UNDER_WAY:
        return f"cannot start container {name}: {_words(waiting.get('message') or waiting['reason'])}"
    return None


def _words(message: str | None) -> str:
    """The end of it, which in a log or a chain of errors says most."""
    return one_line(" ".join((message or "").split())[-300:], 300)
