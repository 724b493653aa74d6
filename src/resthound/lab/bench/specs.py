"""A system's spec as tools get it: one JSON document, whose only server is the recorder."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from resthound.documents import read_document
from resthound.lab.bench.backend import DeploymentError
from resthound.lab.bench.catalogue.entries import own_variables
from resthound.lab.bench.deployment import Deployment
from resthound.model.api import Api, SpecSource
from resthound.model.errors import UsageError
from resthound.model.experiment import System
from resthound.model.http import Headers, Request
from resthound.model.slots import escape
from resthound.model.variables import expand
from resthound.net import loop
from resthound.net.auth import Authenticator
from resthound.net.auth_settings import parse_auth
from resthound.net.client import HttpClient
from resthound.net.urls import BaseUrl, is_url
from resthound.spec.loading import stored_reader
from resthound.spec.references import Documents, Node

_SCHEMA_KEYS = frozenset({"schema", "schemas", "definitions"})


class SpecOpener(Protocol):
    def __call__(self, location: str, *, headers: Headers = ()) -> tuple[Api, SpecSource]: ...


@dataclass(frozen=True, slots=True)
class Spec:
    document: dict[str, Any]
    operations: int

    @property
    def json(self) -> bytes:
        return json.dumps(self.document).encode()

    def aimed_at(self, url: BaseUrl) -> "Spec":
        """A tool that believes the document's servers must still reach the recorder, and nothing else."""
        document = {key: value for key, value in self.document.items() if key != "servers"}
        if isinstance(paths := document.get("paths"), dict):
            document["paths"] = {path: _without_servers(item) for path, item in paths.items()}
        if "swagger" in document:
            document |= {"schemes": [url.scheme], "host": url.host_header, "basePath": url.base_path or "/"}
        else:
            document["servers"] = [{"url": str(url)}]
        return replace(self, document=document)


def spec_file(system: System, folder: Path) -> Path | None:
    """None for a spec that is served."""
    text = expand(system.spec, own_variables(), f"system {system.name}: spec")
    path = folder / text
    return None if is_url(text) or (text.startswith("/") and not path.is_file()) else path


def read_dictionary(system: System, folder: Path) -> bytes:
    """As JSON, however it was written."""
    if system.dictionary is None:
        return b"{}"
    path = folder / expand(system.dictionary, {}, f"system {system.name}: dictionary")
    return json.dumps(read_document(path, as_written=True) or {}).encode()


def read_spec(deployment: Deployment, folder: Path, open_spec: SpecOpener) -> Spec:
    file = spec_file(deployment.system, folder)
    try:
        api, source = open_spec(str(file)) if file else _served(deployment, open_spec)
    except UsageError as error:
        raise DeploymentError(f"the spec: {error}") from None
    wanted = deployment.system.paths
    operations = [each for each in api.operations.values() if not wanted or each.path.startswith(wanted)]
    if wanted and not operations:
        raise DeploymentError(f"paths: no path of the spec starts with {' or '.join(wanted)}")
    return Spec(bundle(source, wanted), len(operations))


def _served(deployment: Deployment, open_spec: SpecOpener) -> tuple[Api, SpecSource]:
    """The path counts from the origin, or failing that from the base path."""
    url, text = deployment.reach_target(), expand(deployment.system.spec, {}, "spec")
    location = text if is_url(text) else url.origin + text
    own = location.startswith(f"{url.origin}/")
    headers = loop.run(_credentials(deployment, url)) if own and deployment.system.auth is not None else ()
    try:
        return open_spec(location, headers=headers)
    except UsageError:
        if is_url(text) or text.startswith(f"{url.base_path}/"):
            raise
        return open_spec(f"{url}{text}", headers=headers)


async def _credentials(deployment: Deployment, url: BaseUrl) -> Headers:
    credential = parse_auth(deployment.cast.auth(deployment.box.reach), "auth")[0]
    authenticator = Authenticator(credential, url, on_secret=deployment.logs.add_secret)
    if authenticator.needs_login:
        async with HttpClient(url) as client:
            await authenticator.login(client)
    return authenticator.apply(Request("GET", b"/")).headers


def _without_servers(item: Any, depth: int = 2) -> Any:
    if not (depth and isinstance(item, dict)):
        return item
    return {
        key: _without_servers(value, depth if key == "additionalOperations" else depth - 1)
        for key, value in item.items()
        if key not in ("servers", "schemes")
    }


def bundle(source: SpecSource, prefixes: tuple[str, ...] = ()) -> dict[str, Any]:
    """One document, with only the paths that start with one of `prefixes`, if there are any."""
    documents = Documents(source.root, stored_reader(source), source.documents)
    if len(source.documents) == 1 and not prefixes:
        return dict(documents.root.value)
    return _Bundler(documents, prefixes or ("",)).bundle()


class _Bundler:
    """Schemas from outside join the document's own, so that they may be recursive. All else is copied in place."""

    def __init__(self, documents: Documents, prefixes: tuple[str, ...]) -> None:
        self._documents = documents
        self._prefixes = prefixes
        self._root = documents.root
        self._section = ("definitions",) if "swagger" in self._root else ("components", "schemas")
        own = self._root
        for key in self._section:
            own = documents.resolved(own[key])
        self._taken = {name for name, _ in own.entries()}
        self._names: dict[tuple[str, tuple[str, ...]], str] = {}
        self._pending: list[tuple[str, Node]] = []
        for name, node in own.entries():  # a schema that the document already names keeps that name
            if not self._stays(target := self._target(node) or node):
                self._name(target, name)
        self._own = own

    def bundle(self) -> dict[str, Any]:
        document: dict[str, Any] = self._copy(self._root, in_schema=False, within=())
        if isinstance(paths := document.get("paths"), dict):
            document["paths"] = {path: item for path, item in paths.items() if path.startswith(self._prefixes)}
        section = document
        for key in self._section if self._pending else ():
            if not isinstance(section.get(key), dict):
                section[key] = {}
            section = section[key]
        for name, node in self._pending:  # grows as it is read
            section[name] = self._copy(node, in_schema=True, within=())
        return document

    def _copy(self, node: Node, *, in_schema: bool, within: tuple[Node, ...]) -> Any:
        if isinstance(node.value, list):
            return [self._copy(item, in_schema=in_schema, within=within) for item in node.elements()]
        if not isinstance(node.value, dict):
            return node.value
        copy = {
            key: self._copy(child, in_schema=in_schema or key in _SCHEMA_KEYS, within=within)
            for key, child in node.entries()
        }
        if in_schema and isinstance(mapping := node["discriminator"]["mapping"].value, dict):
            for value, reference in mapping.items():
                if target := self._documents.target(node, reference):
                    copy["discriminator"]["mapping"][value] = self._reference(target)
        if (target := self._target(node)) is None:
            return copy
        if self._stays(target) or (in_schema and target != self._own):
            return copy | {"$ref": self._reference(target)}
        del copy["$ref"]
        if target in within:
            return copy
        inlined = self._copy(target, in_schema=in_schema, within=(*within, target))
        return inlined | copy if isinstance(inlined, dict) else inlined

    def _stays(self, target: Node) -> bool:
        match target.tokens:
            case ("paths", path, *_) if not path.startswith(self._prefixes):
                return False
        return target.document == self._root.document

    def _target(self, node: Node) -> Node | None:
        return self._documents.target(node, node["$ref"].value) if node["$ref"].text else None

    def _reference(self, target: Node) -> str:
        tokens = target.tokens if self._stays(target) else (*self._section, self._name(target))
        return "#" + "".join(f"/{escape(token)}" for token in tokens)

    def _name(self, target: Node, name: str | None = None) -> str:
        place = (target.document, target.tokens)
        if place not in self._names:
            if name is None:
                name = re.sub(r"[^\w.-]", "_", (target.tokens or (PurePosixPath(target.document).stem,))[-1])
                while name in self._taken:
                    name += "_"
            self._taken.add(name)
            self._names[place] = name
            self._pending.append((name, target))
        return self._names[place]
