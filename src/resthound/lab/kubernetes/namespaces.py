"""A run's namespace: waiting for room, making it, showing that its orchestrator lives, and removing it.

The only namespaces ever deleted are those that `is_ours` recognises.
"""

import json
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from urllib.parse import quote

from resthound.lab.bench.backend import Terms
from resthound.lab.bench.deployment import Cancelled
from resthound.lab.kubernetes.api import Api, ApiError
from resthound.lab.kubernetes.capacity import Amounts, Manifest, left_over, shortage
from resthound.lab.kubernetes.pods import dns_label
from resthound.lab.kubernetes.settings import ClusterSettings
from resthound.model.experiment import Run

PREFIX = "resthound-run-"
MANAGER = "app.kubernetes.io/managed-by"

_NAME = "resthound/namespace"  # its own, so that a copy of its manifest under another name is not ours
_HEARTBEAT = "resthound/heartbeat"
_ACCOUNT = "resthound/account"
_ORCHESTRATOR = "resthound/orchestrator"
_DEMAND = "resthound/demand"

_ALL = "/api/v1/namespaces"
_BEAT = 30.0
_SILENCE = 300.0  # after which an orchestrator counts as dead; long enough to outlast an upgrade of the control plane
_REMOVAL = 180.0
_QUEUE_POLL = 2.0

_THIS_PROCESS = secrets.token_hex(8)
_queue = Lock()


def new_name() -> str:
    return PREFIX + secrets.token_hex(5)


def is_ours(namespace: Manifest) -> bool:
    metadata = namespace["metadata"]
    name: str = metadata["name"]
    labelled: bool = metadata.get("labels", {}).get(MANAGER) == "resthound"
    return labelled and name.startswith(PREFIX) and _notes(namespace).get(_NAME) == name


def is_orphan(namespace: Manifest, now: float, account: str | None) -> bool:
    """An account has one orchestrator at a time, so its successor need not wait for the heartbeat to age."""
    notes = _notes(namespace)
    if not is_ours(namespace) or notes.get(_ORCHESTRATOR) == _THIS_PROCESS:
        return False
    beat = notes.get(_HEARTBEAT, "")
    return bool(account and notes.get(_ACCOUNT) == account) or (beat.isdecimal() and now - int(beat) > _SILENCE)


def manifest(name: str, run: Run, demand: Amounts, now: float, account: str | None) -> Manifest:
    labels = {
        MANAGER: "resthound",
        "resthound/tool": dns_label(run.tool),
        "resthound/system": dns_label(run.system),
        "resthound/repetition": str(run.repetition),
    }
    notes = {
        _NAME: name,
        _HEARTBEAT: str(int(now)),
        _ACCOUNT: account or "",
        _ORCHESTRATOR: _THIS_PROCESS,
        _DEMAND: json.dumps(demand),
    }
    return {"metadata": {"name": name, "labels": labels, "annotations": notes}}


class Namespace:
    def __init__(self, api: Api, settings: ClusterSettings, name: str) -> None:
        self._api = api
        self._settings = settings
        self._name = name
        self._path = f"{_ALL}/{name}"

    @contextmanager
    def held(self, run: Run, demand: Amounts, labels: Mapping[str, str], terms: Terms) -> Iterator[None]:
        with _queue:
            self._await_room(demand, terms)
            wanted = manifest(self._name, run, demand, self._api.now(), self._settings.account)
            wanted["metadata"]["labels"] |= labels
            self._api.call("POST", _ALL, wanted)
        self._api.tell_warden(self._name)
        leaving = Event()
        Thread(target=self._beat, args=(leaving,), daemon=True).start()
        try:
            self._furnish(terms)
            yield
        finally:
            leaving.set()
            with suppress(ApiError):  # the run is whole already; the warden tries again, and then a later sweep
                self._remove()

    def _await_room(self, demand: Amounts, terms: Terms) -> None:
        told = None
        while not terms.cancelled.is_set():
            running = [json.loads(_notes(each).get(_DEMAND, "{}")) for each in self._sweep()]
            lacking = shortage(self._settings.capacity or self._capacity(), running, demand) if running else None
            if not lacking:
                return
            if lacking != told:
                terms.queued(told := lacking)
            terms.cancelled.wait(_QUEUE_POLL)
        raise Cancelled

    def _sweep(self) -> list[Manifest]:
        """Deletes the orphans. Returns all of ours, since even those hold their share until they are gone."""
        ours = list(filter(is_ours, self._api.items(f"{_ALL}?labelSelector={quote(MANAGER)}%3Dresthound")))
        now = self._api.now()
        for each in ours:
            if is_orphan(each, now, self._settings.account) and "deletionTimestamp" not in each["metadata"]:
                with suppress(ApiError):  # another orchestrator may be at it too
                    self._api.delete(f"{_ALL}/{each['metadata']['name']}")
        return ours

    def _capacity(self) -> Amounts:
        """Of what this account may not see, it cannot take account."""
        others = [pod for pod in self._visible("/api/v1/pods") if not pod["metadata"]["namespace"].startswith(PREFIX)]
        return left_over(self._visible("/api/v1/nodes"), others)

    def _visible(self, path: str) -> list[Manifest]:
        try:
            return self._api.items(f"{path}?resourceVersion=0")  # from the API server's cache
        except ApiError as error:
            if error.status != 403:
                raise
            return []

    def _furnish(self, terms: Terms) -> None:
        """No pod is admitted before the default service account is there, which also shows that our role holds."""
        account, role = self._settings.account, self._settings.run_role
        if account and role:
            home, _, name = account.partition("/")
            binding = {
                "metadata": {"name": "orchestrator"},
                "roleRef": {"kind": "ClusterRole", "name": role},
                "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": name}],
            }
            self._api.call("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self._name}/rolebindings", binding)
        deadline = time.monotonic() + terms.timeout
        while True:
            try:
                self._api.call("GET", f"{self._path}/serviceaccounts/default")
                return
            except ApiError as error:
                if error.status not in (403, 404) or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    def _beat(self, leaving: Event) -> None:
        while not leaving.wait(_BEAT):
            with suppress(ApiError):
                beat = {_HEARTBEAT: str(int(self._api.now()))}
                self._api.call("PATCH", self._path, {"metadata": {"annotations": beat}})
                self._sweep()

    def _remove(self) -> None:
        self._api.delete(self._path)
        self._api.tell_warden("removed")
        with suppress(ApiError):  # only to be quicker: the namespace's controller starts after five seconds
            self._api.delete(f"{self._path}/pods")
        deadline = time.monotonic() + _REMOVAL
        while self._api.find(self._path) and time.monotonic() < deadline:
            time.sleep(0.3)


def _notes(namespace: Manifest) -> dict[str, str]:
    return dict(namespace["metadata"].get("annotations", {}))
