"""An API description in one form, whatever OpenAPI version it was written in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from resthound.model.cached import cached
from resthound.model.slots import Location, Slot

# JSON Schema 2020-12, always a mapping: {} is "any value" and {"not": {}} is "no value". `nullable` has become a
# "null" type (and enum member), exclusive bounds are numbers, `example` has joined `examples`, and a file is a string
# of format "binary". `discriminator` (with a full mapping, to references), `xml`, `readOnly` and `writeOnly` stay.
# Every reference is "#/$defs/NAME", NAME being a key of `Api.definitions` that needs no escaping.
Schema: TypeAlias = Mapping[str, Any]

REF_PREFIX = "#/$defs/"


@dataclass(frozen=True, slots=True)
class SpecSource:
    """The documents of a description as they were read, by location, so that a recording can read them again."""

    root: str
    documents: Mapping[str, bytes]


@dataclass(frozen=True)
class Parameter:
    name: str
    location: Location
    schema: Schema = field(default_factory=dict)  # its own examples are among the schema's
    required: bool = False
    style: str = "form"  # OpenAPI 3's styles, and tabDelimited
    explode: bool = True
    media_type: str | None = None  # set when the value is serialised by `content`, not by style
    description: str = ""

    @cached
    def slot(self) -> Slot:
        return Slot.of(self.location, self.name)


@dataclass(frozen=True, slots=True)
class Content:
    """A body in one media type. Swagger 2.0's form parameters are the properties of one."""

    media_type: str
    schema: Schema = field(default_factory=dict)
    examples: tuple[Any, ...] = ()
    encoding: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by property, as in OpenAPI 3


@dataclass(frozen=True, slots=True)
class Link:
    operation: str  # the key of the operation that it leads to
    parameters: Mapping[str, Any]  # a name, perhaps qualified as in "path.id", to a runtime expression or a constant


@dataclass(frozen=True, slots=True)
class Reply:
    """A documented response."""

    status: str  # "200", "4XX" or "default"
    contents: tuple[Content, ...] = ()
    links: tuple[Link, ...] = ()
    description: str = ""
    media_type_assumed: bool = False  # it has a schema and no media type, as in Swagger 2.0 without `produces`
    headers: tuple[Parameter, ...] = ()


@dataclass(frozen=True, slots=True)
class SecurityScheme:
    name: str
    kind: str  # "apiKey", "basic", "bearer", "oauth2", "openIdConnect", "mutualTLS" or another HTTP scheme
    location: Location = Location.HEADER
    parameter: str = "Authorization"


@dataclass(frozen=True, eq=False)
class Operation:
    method: str  # upper case
    path: str  # the template as written, without any base path
    parameters: tuple[Parameter, ...] = ()  # one for every variable of the path, declared or not
    bodies: tuple[Content, ...] = ()
    body_required: bool = False
    replies: tuple[Reply, ...] = ()
    security: tuple[tuple[str, ...], ...] = ()  # alternatives, each of scheme names; an empty one allows anyone
    operation_id: str | None = None
    tags: tuple[str, ...] = ()
    summary: str = ""
    description: str = ""
    deprecated: bool = False
    dependencies: tuple[str, ...] = ()  # the IDL rules of `x-dependencies`

    @cached
    def key(self) -> str:
        return f"{self.method} {self.path}"

    def reply_for(self, status: int) -> Reply | None:
        """The most exact documented response that covers the status."""
        by_status = self._by_status
        return by_status.get(str(status)) or by_status.get(f"{status // 100}XX") or by_status.get("default")

    @cached
    def _by_status(self) -> Mapping[str, Reply]:
        return {reply.status: reply for reply in self.replies}


@dataclass(frozen=True, slots=True, eq=False)
class Api:
    operations: Mapping[str, Operation]  # by key, in document order
    definitions: Mapping[str, Schema] = field(default_factory=dict)  # named as in the document where it names them
    title: str = ""
    version: str = ""
    base_paths: tuple[str, ...] = ()  # of the document's own servers, without a final slash
    security_schemes: Mapping[str, SecurityScheme] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Match:
    """The operation that a request addresses."""

    operation: Operation
    path_values: Mapping[str, str]  # percent-decoded
