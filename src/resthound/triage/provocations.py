"""What is odd about a request, told from the request alone, whichever tool sent it."""

import codecs
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_to_bytes

from resthound.model.api import Api, Match
from resthound.model.http import ABSENT, Headers, Request, is_json
from resthound.model.nesting import is_too_deep
from resthound.model.slots import BODY, Location, Slot, Values, walk
from resthound.spec.decoding import decode
from resthound.spec.validation import Validator, Violation

_MOST_VALUES = 200
_LONG_TEXT = 255  # the commonest column width
_MEDIA_TYPE = rb"[\w.+*-]+/[\w.+*-]+\s*([;,].*)?"
_ENTITY_TAGS = rb'\*|(W/)?"[^"]*"(\s*,\s*(W/)?"[^"]*")*'
_DATE = rb"[A-Z][a-z]+,? .* \d\d:\d\d:\d\d .*"
# Headers whose syntax RFC 9110 gives, and that frameworks therefore parse.
_HEADER_SYNTAX = {
    b"content-type": ("media type", _MEDIA_TYPE),
    b"accept": ("Accept header", _MEDIA_TYPE),
    b"if-match": ("entity tag", _ENTITY_TAGS),
    b"if-none-match": ("entity tag", _ENTITY_TAGS),
    b"if-modified-since": ("date header", _DATE),
    b"if-unmodified-since": ("date header", _DATE),
    b"range": ("range", rb"\w+=[\d, -]+"),
}
_NAME = re.compile(r"[\w.$@\[\]-]+", re.ASCII)
_OF_ONE_SENDING = re.compile(rb"(?i).*(trace|b3|request-id|testcaseid).*|cookie|date|connection")
_ROUTINE_HEADERS = re.compile(
    rb"(?i)host|accept(-encoding)?|connection|content-(length|type)|user-agent|authorization|trace\w+|b3|x-b3-.*"
    rb"|x-amzn-trace-id"
)


GIVEN = "a value"


@dataclass(frozen=True, slots=True, order=True)
class Provocation:
    what: str
    where: str = ""  # an input; empty when the message as a whole is broken, which shared code meets before any handler
    mild: bool = False  # too common to join operations or to call hostile, yet it may be what sets a failure apart

    def __str__(self) -> str:
        if self.what == GIVEN:
            return f"sending {self.where.removesuffix('.*')}"
        return f"{self.what} in {self.where}" if self.where else self.what


# Every request has it, so it is left among a failure's provocations only where its operation never succeeded.
ANY_REQUEST = Provocation("any request", mild=True)


@dataclass(frozen=True, slots=True)
class Inspection:
    provocations: frozenset[Provocation] = frozenset()
    valid: bool = False  # the spec is known to allow the request


def sent_values(request: Request) -> list[str]:
    """The texts of a request that a server might quote."""
    values = [request.path, unquote(request.path), *map(unquote, request.path.split("/")[1:])]
    values += [value for _, value in parse_qsl(request.query)]
    values += [value.decode("latin-1") for name, value in request.headers if not _ROUTINE_HEADERS.fullmatch(name)]
    body = request.json()
    if body is not ABSENT:
        values += [value for _, value in islice(walk({BODY: body}), _MOST_VALUES) if isinstance(value, str)]
    elif request.media_type == "application/x-www-form-urlencoded":
        values += [value for _, value in parse_qsl(request.text)]
    elif request.body:
        values += re.split(r"<[^<>]*>|\r\n", request.text[:10_000])
    return values[:_MOST_VALUES]


def own_headers(request: Request) -> Headers:
    """Those that stay the same when the request is sent again."""
    return tuple(pair for pair in request.headers if not _OF_ONE_SENDING.fullmatch(pair[0]))


def broken_envelope(request: Request) -> frozenset[Provocation]:
    """What breaks the rules of HTTP or of the body's format, whatever the operation."""
    return frozenset(map(Provocation, (*_broken_head(request), *_broken_body(request))))


def _broken_head(request: Request) -> Iterator[str]:
    for part, raw in zip(("path", "query"), request.target.partition(b"?")[::2], strict=True):
        if re.search(rb"%(?![0-9a-fA-F]{2})", raw):
            yield f"a bad percent-escape in the {part}"
        elif not _is_utf8(unquote_to_bytes(raw)):
            yield f"a {part} that is not UTF-8"
    for name, value in request.headers:
        what, syntax = _HEADER_SYNTAX.get(name.lower(), ("", None))
        if syntax and not re.fullmatch(syntax, value.strip()):
            yield f"a malformed {what}"


def _broken_body(request: Request) -> Iterator[str]:
    if charset := re.search(r'(?i)charset="?([^";]*)', request.header("content-type") or ""):
        try:
            codecs.lookup(charset[1])
        except (LookupError, ValueError):
            yield "an unknown character set"
    if request.media_type.startswith("multipart/"):
        boundary = re.search(r'(?i)boundary="?([^";]+)', request.header("content-type") or "")
        if not boundary or f"--{boundary[1]}--".encode("latin-1") not in request.body:
            yield "a malformed multipart body"
    elif request.body and is_json(request.media_type):
        if not _is_utf8(request.content):
            yield "a body that is not UTF-8"
        elif is_too_deep(request.content):
            yield "a very deeply nested body"
        elif request.json() is ABSENT:
            yield "a body that is not JSON"


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


class Inspector:
    """Lists a request's oddities, with the help of the spec when there is one."""

    def __init__(self, api: Api | None) -> None:
        self._api = api
        self._validator = Validator(api) if api else None

    def provocations(self, request: Request, match: Match | None) -> frozenset[Provocation]:
        return self.inspect(request, match).provocations

    def inspect(self, request: Request, match: Match | None) -> Inspection:
        if broken := broken_envelope(request):
            return Inspection(broken)
        violations = None
        if self._api and self._validator and match:
            values = decode(self._api, match, request)
            violations = self._validator.request_violations(match.operation, values, request.media_type or None)
        else:
            values = {Slot.of(Location.QUERY, name): value for name, value in parse_qsl(request.query)}
            values[BODY] = request.json()
        found = frozenset(
            Provocation(what, _place(slot, match), mild)
            for slot, what, mild in _oddities(values, violations or ())
            if all(map(_NAME.fullmatch, slot.tokens))  # no code reads a field whose name a fuzzer made up
        )
        return Inspection(found | {ANY_REQUEST}, violations is not None and not violations)


def _oddities(values: Values, violations: Iterable[tuple[Slot, Violation]]) -> Iterator[tuple[Slot, str, bool]]:
    """Each with whether it is mild."""
    for slot, violation in islice(violations, _MOST_VALUES):
        if violation.keyword in ("type", "required"):
            yield slot, "a wrong type" if violation.keyword == "type" else "a missing value", False
        else:
            yield slot, f"a value against its {violation.keyword}", True
    for slot, value in islice(walk(values), _MOST_VALUES):
        if what := _hazard(value):
            yield slot, what, False
        elif what := _edge(value):
            yield slot, what, True
        if value is not ABSENT and slot.location is not Location.PATH:
            yield slot, GIVEN, True


def _edge(value: Any) -> str | None:
    if value is None:
        return "null"
    if value in ("", [], {}):
        return "an empty value"
    if isinstance(value, str):
        return None if value.isascii() else "non-ASCII text"
    if isinstance(value, int | float) and not isinstance(value, bool) and value <= 0:
        return "a negative number" if value else "zero"
    return None


def _hazard(value: Any) -> str | None:
    if isinstance(value, str):
        if re.fullmatch(r"-?\d{10,}", value):
            return "a huge number"
        if "\0" in value:
            return "a NUL character"
        if re.search("[\ud800-\udfff]", value):
            return "a lone surrogate"
        return "a very long text" if len(value) > _LONG_TEXT else None
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    if isinstance(value, int | float) and not abs(value) < 2**31:
        return "a huge number"
    return None


def _place(slot: Slot, match: Match | None) -> str:
    """A name that two operations share only if they are likely to share the code that reads the input."""
    if slot.location is Location.PATH and match:
        return match.operation.path.partition(f"{{{slot.name}}}")[0] + "{}"
    return ".".join((slot.location, *("*" if token.isdecimal() else token for token in slot.tokens)))
