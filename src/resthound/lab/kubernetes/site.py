"""A run's namespace as its workloads' processes use it: the pods as they are now, their logs, and their agents."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Condition, Event, Thread
from typing import TypeVar

from resthound.lab.bench.backend import DeploymentError, Observer
from resthound.lab.kubernetes import agent
from resthound.lab.kubernetes.api import Api, ApiError
from resthound.lab.kubernetes.capacity import Manifest
from resthound.lab.kubernetes.diagnosis import is_over, status_of
from resthound.lab.kubernetes.remote import Remote
from resthound.lab.kubernetes.tunnels import Tunnels, tunnelling
from resthound.model.text import one_line

T = TypeVar("T")

_LONGEST_LINE = 1 << 20
_RETRY = 0.5


class Site:
    def __init__(self, api: Api, namespace: str, tunnels: Tunnels, observer: Observer) -> None:
        self.api = api
        self.path = f"/api/v1/namespaces/{namespace}"
        self.tunnels = tunnels
        self.observer = observer
        self.closed = Event()
        self._pods: dict[str, Manifest] = {}  # by uid; replaced, never changed
        self._changed = Condition()
        self._remotes: list[Remote] = []

    def pod(self, uid: str) -> Manifest | None:
        return self._pods.get(uid)

    def labelled(self, label: str, value: str) -> Manifest | None:
        """Of the pods that have the label, the newest that is not being deleted."""
        pods = [pod for pod in self._pods.values() if pod["metadata"].get("labels", {}).get(label) == value]
        staying = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
        return max(staying, key=lambda pod: str(pod["metadata"]["creationTimestamp"]), default=None)

    def refusal(self) -> str:
        """Why the cluster last declined to make a pod, such as a quota or a policy, to end a sentence with."""
        with suppress(ApiError):
            for event in self.api.items(f"{self.path}/events?fieldSelector=reason%3DFailedCreate")[-1:]:
                return f": {one_line(event.get('message', ''), 400)}"
        return ""

    def until(self, condition: Callable[[], T], timeout: float | None = None) -> T:
        """Looks again whenever a pod changes or `stir` is called, and gives up when the site closes."""
        with self._changed:
            self._changed.wait_for(lambda: condition() or self.closed.is_set(), timeout)
            return condition()

    def stir(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def spawn(self, job: Callable[[], None]) -> Thread:
        """For work in the background that just ends when its pod or the cluster does."""

        def work() -> None:
            with suppress(DeploymentError):
                job()

        thread = Thread(target=work, daemon=True)
        thread.start()
        return thread

    def say(self, workload: str, line: bytes) -> None:
        if not self.closed.is_set():
            self.observer.output(workload, line)

    def remote(self, workload: str, pod: Manifest) -> Remote:
        def exists() -> bool:
            now = self.pod(pod["metadata"]["uid"])
            return not (now is None or is_over(now) or "deletionTimestamp" in now["metadata"] or self.closed.is_set())

        remote = Remote(workload, partial(self.tunnels.connect, pod["metadata"]["name"], agent.PORT), exists)
        self._remotes.append(remote)
        return remote

    def follow(self, log: str, pod: Manifest, container: str) -> None:
        """One start of a container, to its end. A stream that breaks is taken up again after its last line."""
        uid, identity = pod["metadata"]["uid"], status_of(pod, container).get("containerID")
        path = f"{self.path}/pods/{pod['metadata']['name']}/log?container={container}&follow=true&timestamps=true"
        last = b""

        def status() -> Manifest:
            now = self.pod(uid)
            return status_of(now, container) if now else {}

        while status().get("containerID") == identity and not self.closed.is_set():
            seen, whole = last, False
            with (
                suppress(ApiError),
                self.api.stream(path + (f"&sinceTime={last[:19].decode()}Z" if last else "")) as lines,
            ):
                begins, fresh = True, True
                while line := lines.readline(_LONGEST_LINE):
                    if begins:
                        stamp, _, line = line.partition(b" ")
                        fresh, last = stamp > seen, max(stamp, last)
                    if fresh:
                        self.say(log, line)
                    begins = line.endswith(b"\n")
                whole = True
            if self.until(lambda: "running" not in status().get("state", {}), 4 * _RETRY) and whole:
                return
            self.closed.wait(_RETRY)

    def close(self) -> None:
        self.closed.set()
        self.stir()
        for remote in self._remotes:
            remote.close()

    def watch(self) -> None:
        while not self.closed.is_set():
            with suppress(ApiError, ValueError):
                listing = self.api.call("GET", f"{self.path}/pods")
                self._learn({pod["metadata"]["uid"]: pod for pod in listing["items"]})
                since = listing["metadata"]["resourceVersion"]
                changes = f"{self.path}/pods?watch=true&timeoutSeconds=120&resourceVersion={since}"
                with self.api.stream(changes, timeout=180) as events:
                    for event in map(json.loads, events):
                        if event["type"] == "ERROR":
                            break
                        uid = event["object"]["metadata"]["uid"]
                        others = {key: pod for key, pod in self._pods.items() if key != uid}
                        self._learn(others if event["type"] == "DELETED" else others | {uid: event["object"]})
            self.closed.wait(_RETRY)

    def _learn(self, pods: dict[str, Manifest]) -> None:
        self._pods = pods
        self.stir()


@contextmanager
def opened(api: Api, namespace: str, observer: Observer) -> Iterator[Site]:
    with tunnelling(api.socket_path, namespace) as tunnels:
        site = Site(api, namespace, tunnels, observer)
        site.spawn(site.watch)
        try:
            yield site
        finally:
            site.close()
