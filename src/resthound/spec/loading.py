"""From the documents of a description to one `Api`. Reading is passed in."""

import gc
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Final

from resthound.files import decode_file, first_sign
from resthound.model.api import Api, Operation, Schema, SecurityScheme, SpecSource
from resthound.model.errors import UsageError
from resthound.model.slots import Location
from resthound.model.text import one_line
from resthound.spec.dialects import SchemaReader
from resthound.spec.inputs import InputReader
from resthound.spec.limits import PART_LIMIT, Sizes, without_tangles
from resthound.spec.operations import OperationReader
from resthound.spec.references import Documents, Node, shown
from resthound.spec.schemas import Schemas
from resthound.spec.templates import VARIABLE

_KINDS: Final = {kind.lower(): kind for kind in ("apiKey", "oauth2", "openIdConnect", "mutualTLS")}
_OVERLAY: Final = "(overlay)"
_PAGE_HINT: Final = "give the JSON or YAML document itself (often /openapi.json), with credentials if it needs a login"
# What people give in place of a spec, by a key at its top.
_LOOKALIKES: Final = {
    "item": ("a Postman collection", "convert it to OpenAPI first"),
    "log": ("a HAR file", "`resthound import` reads those"),
    "overlay": ("an OpenAPI Overlay", "give it to --overlay, beside the document that it changes"),
    "asyncapi": ("an AsyncAPI document", None),
    "swaggerVersion": ("a Swagger 1 document", "convert it to Swagger 2.0 or OpenAPI 3 first"),
    "$schema": ("a JSON Schema", "give the document that has `paths`"),
}


def load(
    location: str, read: Callable[[str], bytes], *, allowed_origins: Iterable[str] = (), overlays: Iterable[str] = ()
) -> tuple[Api, SpecSource]:
    """`overlays` are named as by `overlay_name`."""
    documents = Documents(location, read, allowed_origins, tuple(overlays))
    with _collector_paused():
        _check_is_spec(documents, location)
        try:
            api = _read_api(documents)
        except RecursionError:
            raise UsageError(f"{shown(location)}: its schemas are nested too deeply to read") from None
    return api, SpecSource(location, dict(documents.raw))


def overlay_name(number: int, path: str) -> str:
    """Under this name an overlay is stored beside the documents, which stay as they were written."""
    return f"{_OVERLAY} {number:03} {path}"


def reload(source: SpecSource) -> Api:
    return _reloaded(source.root, tuple(source.documents.items()))


@lru_cache(maxsize=2)  # a run analyses its recording again and again while it proves its cases
def _reloaded(root: str, documents: tuple[tuple[str, bytes], ...]) -> Api:
    source = SpecSource(root, dict(documents))
    overlays = sorted(name for name in source.documents if name.startswith(f"{_OVERLAY} ") and name != root)
    return load(root, stored_reader(source), allowed_origins=source.documents, overlays=overlays)[0]


def stored_reader(source: SpecSource) -> Callable[[str], bytes]:
    def read(location: str) -> bytes:
        if location not in source.documents:
            raise UsageError(f"{shown(location)} could not be read when the spec was stored")
        return source.documents[location]

    return read


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large spec is a million objects and no garbage: looking for cycles among them would double the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _check_is_spec(documents: Documents, location: str) -> None:
    name = shown(location)
    if first_sign(documents.raw[location]) == b"<":
        raise UsageError(f"{name}: this is an HTML or XML page, not an OpenAPI document", hint=_PAGE_HINT)
    root = documents.root
    if root.value is None:
        raise UsageError(f"{name}: the document is empty")
    if "openapi" in root or "swagger" in root:
        return
    if isinstance(root["paths"].value, dict):
        documents.warn(root, "neither `openapi` nor `swagger` states a version")
        return
    for key, (what, hint) in _LOOKALIKES.items():
        if key in root:
            raise UsageError(f"{name}: this looks like {what}, not an OpenAPI document", hint=hint)
    start = one_line(decode_file(documents.raw[location], name), 60)
    raise UsageError(
        f"{name}: not an OpenAPI document: it has no `openapi`, `swagger` or `paths`, and starts {start!r}"
    )


def _read_api(documents: Documents) -> Api:
    root = documents.root
    version = root["openapi"].text
    swagger = (version or root["swagger"].text).startswith("2") or ("openapi" not in root and "components" not in root)
    schemas = SchemaReader(documents, ref_siblings=bool(re.match(r"3\.[1-9]", version)))
    operations = OperationReader(documents, InputReader(documents, schemas, swagger=swagger)).read()
    if not operations:
        documents.warn(root["paths"], "the document has no operations")
    info = documents.resolved(root["info"])
    definitions, tangled = without_tangles(schemas.definitions())
    return Api(
        operations=operations,
        definitions=definitions,
        title=info["title"].text,
        version=info["version"].text,
        base_paths=tuple(dict.fromkeys(_base_paths(root))),
        security_schemes={scheme.name: scheme for scheme in _security_schemes(documents)},
        warnings=(*documents.warnings, *_beyond_limits(operations, definitions, tangled)),
    )


def _beyond_limits(
    operations: Mapping[str, Operation], definitions: Mapping[str, Schema], tangled: list[str]
) -> Iterator[str]:
    if tangled:
        others = f" and {len(tangled) - 1} more" if len(tangled) > 1 else ""
        yield f"the schema {tangled[0]}{others}: over the limit of {PART_LIMIT:,} parts, so it allows any value"
    sizes = Sizes(Schemas(definitions))
    for key, operation in operations.items():
        if obstacle := sizes.obstacle(operation):
            yield f"{one_line(key)} is not tested: {obstacle}"


def _base_paths(root: Node) -> Iterator[str]:
    paths = list(root["basePath"].texts)
    for server in root["servers"].elements():
        url = server["url"].text or server.text
        for name in VARIABLE.findall(url):
            if "default" in server["variables"][name]:
                url = url.replace(f"{{{name}}}", server["variables"][name]["default"].text)
        # What comes before the path: a scheme and host, a host alone, or a variable that stands for them.
        paths.append(re.sub(r"^(?:[^/]*//[^/]*|[^/]*[.:{][^/]*)|[?#].*", "", url))
    for path in paths:
        yield f"/{path.strip().strip('/')}".rstrip("/")


def _security_schemes(documents: Documents) -> Iterator[SecurityScheme]:
    root = documents.root
    for section in (root["securityDefinitions"], documents.resolved(root["components"])["securitySchemes"]):
        for name, entry in documents.resolved(section).entries():
            node = documents.resolved(entry)
            kind = node["type"].text.lower()
            kind = node["scheme"].text.lower() if kind == "http" else _KINDS.get(kind, kind)
            if not kind:
                documents.warn(entry, "a security scheme without a type is ignored")
            elif kind == "apiKey":
                place = node["in"].text.lower()
                location = Location(place) if place in ("query", "cookie") else Location.HEADER
                yield SecurityScheme(name, kind, location, node["name"].text or "Authorization")
            else:
                yield SecurityScheme(name, kind)
