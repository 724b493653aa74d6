"""Runs on the cluster of the current kubeconfig, each in a namespace of its own."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from resthound.lab.bench.backend import DeploymentError, Observer, Sandbox, Terms
from resthound.lab.kubernetes import helm
from resthound.lab.kubernetes.api import ApiError, connected
from resthound.lab.kubernetes.blueprint import Blueprint
from resthound.lab.kubernetes.capacity import Manifest, quantity
from resthound.lab.kubernetes.namespaces import Namespace, new_name
from resthound.lab.kubernetes.sandbox import KubernetesSandbox
from resthound.lab.kubernetes.settings import ClusterSettings
from resthound.lab.kubernetes.site import opened
from resthound.model.errors import UsageError
from resthound.model.experiment import Program, Run, Service, System
from resthound.model.variables import expand_all


class KubernetesBackend:
    name = "kubernetes"
    isolates = True

    def __init__(self, folder: Path) -> None:
        """Charts and `mounts` are found in `folder`."""
        self.folder = folder.resolve()
        self._reached = False

    def refusal(self, what: Program | System) -> str | None:
        if isinstance(what, System):
            return "it has a `url`, and the recorder must run in the target's pod" if what.url else None
        try:
            for amount in (*what.resources.requests.values(), *what.resources.limits.values()):
                quantity(amount)
        except UsageError as error:
            return f"resources: {error}"
        return next((f"mounts: {path!r} is not an absolute path" for path in what.mounts if path[:1] != "/"), None)

    def missing(self, what: Program | System) -> str | None:
        return None if isinstance(what, System) else self._missing(what)

    def _missing(self, program: Program) -> str | None:
        for need in program.needs:
            if "/" in need and not (need[0] == "/" and Path(need).exists()):
                return f"needs: there is no {need}" if need[0] == "/" else f"needs: {need} is not an absolute path"
        for source in program.mounts.values():
            path = (self.folder / source).resolve()
            if not (path.is_relative_to(self.folder) and path.exists()):
                return f"mounts: there is no {source} in the experiment's folder"
            if isinstance(program, Service) and not path.is_dir():
                return f"mounts: {source} is a file, and a service can mount only folders"
        if not (program.image or program.mounts):
            for word in program.command:
                if word and os.path.isfile(self.folder / (program.cwd or "") / word) and not os.path.isabs(word):  # noqa: PTH113, PTH117
                    return (
                        f"{word} is not in Resthound's image; give an `image`, or `mounts: {{/app: .}}` and `cwd: /app`"
                    )
        return None

    def prepared(self, program: Program) -> bool:
        return True

    def prepare(self, program: Program, say: Callable[[str], None]) -> None:
        """The cluster pulls images as it needs them, so all that is left is to see that it answers."""
        if self._reached:
            return
        if absent := [name for name in ("kubectl", "helm") if not shutil.which(name)]:
            raise UsageError(f"the kubernetes back end needs {' and '.join(absent)} on the PATH")
        image = self._settings.image
        try:
            with connected() as api:
                api.call("GET", "/api/v1/namespaces?limit=1")
        except ApiError as error:
            raise UsageError(str(error), hint="check KUBECONFIG, and `kubectl get namespaces`") from None
        self._reached = True
        say(f"the cluster answers; Resthound's image there is {image}")

    @contextmanager
    def sandbox(self, run: Run, system: System, observer: Observer, terms: Terms) -> Iterator[Sandbox]:
        name, settings = new_name(), self._settings
        try:
            blueprint = Blueprint(system, self._rendered(system, name, terms), name, settings, self.folder)
            demand = blueprint.demand(terms.tool)
        except UsageError as error:
            raise DeploymentError(str(error)) from None
        with (
            connected() as api,
            Namespace(api, settings, name).held(run, demand, blueprint.labels, terms),
            opened(api, name, observer) as site,
        ):
            if login := blueprint.registry_login():
                api.call("POST", f"{site.path}/secrets", login)
            yield KubernetesSandbox(site, blueprint, terms)

    @cached_property
    def _settings(self) -> ClusterSettings:
        return ClusterSettings.from_environment(os.environ)

    def _rendered(self, system: System, namespace: str, terms: Terms) -> list[Manifest] | None:
        if system.chart is None:
            return None
        chart = str(path) if (path := self.folder / system.chart).exists() else system.chart
        values = expand_all(system.values, {}, f"system {system.name}: values")
        return helm.render(chart, values, namespace, terms.timeout)
