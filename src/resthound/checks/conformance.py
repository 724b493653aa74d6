"""A response against its description: status, then media type, then body."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from resthound.checks.body_formats import BodyJudge, can_judge
from resthound.checks.seen import Seen, Traffic
from resthound.model.api import Content, Operation, Reply, Schema
from resthound.model.faults import Check, Failure
from resthound.model.http import Exchange, Response, is_json, is_xml
from resthound.model.slots import tokens_of
from resthound.model.text import one_line
from resthound.spec.media import content_for, variants_of
from resthound.spec.replies import has_body
from resthound.spec.schemas import schemas_of
from resthound.spec.validation import Validator

# HTTP's own answers to conditional, ranged, slow, outsized or too frequent requests, which any operation may give.
_PROTOCOL = frozenset({206, 304, 408, 413, 414, 416, 429, 431})
_NEGOTIATION = frozenset({406, 415})

_Mismatch: TypeAlias = tuple[Check, str, str]  # with its message and its detail


@dataclass(frozen=True, slots=True)
class _Body:
    status: str  # as documented
    schema: Schema


def judge(seen: Seen) -> Failure | None:
    operation, response = seen.described, seen.exchange.response
    if operation is None or response is None:
        return None
    return seen.traffic.state(_Conformance).check(seen.exchange, response, operation)


def lenient_validator(traffic: Traffic) -> Validator:
    return Validator(traffic.api, lenient=True)


def is_of_protocol(reply: Reply, status: int) -> bool:
    """Whether HTTP gave this answer, and the reply covers it only by a range or as the default."""
    return reply.status != str(status) and (status in _PROTOCOL or status in _NEGOTIATION or status // 100 == 3)


def assert_documented_status(_failure: Failure, _exchange: Exchange, operation: Operation | None) -> str:
    documented = "|".join(reply.status.replace("X", ".") for reply in (operation.replies if operation else ()))
    return f"assert re.fullmatch({documented!a}, str(response.status)), response"


def assert_other_media_type(_failure: Failure, exchange: Exchange, _operation: Operation | None) -> str:
    recorded = exchange.response.media_type if exchange.response else ""
    return f"assert 0 < response.status < 500, response\nassert response.media_type != {recorded!a}, response"


class _Conformance:
    def __init__(self, traffic: Traffic) -> None:
        self._schemas = schemas_of(traffic.api)
        self._bodies = BodyJudge(self._schemas, traffic.state(lenient_validator))
        self._reported: set[tuple[str, str]] = set()
        self._by_head = lru_cache(maxsize=8192)(self._judge_head)
        self._shared = lru_cache(maxsize=1024)(lambda details: details)  # most responses break the same places

    def check(self, exchange: Exchange, response: Response, operation: Operation) -> Failure | None:
        expected = self._by_head(operation, response.status, response.media_type, bool(response.body))
        if not isinstance(expected, _Body):
            return expected and Failure(
                expected[0], exchange.id, operation.key, one_line(expected[1], 400), expected[2]
            )
        if not (found := self._against_schema(response, expected)):
            return None
        # One that is new goes first, so that a mismatch in every response does not hide a rare one.
        detail = min(found, key=lambda each: ((operation.key, each) in self._reported, each))
        self._reported.add((operation.key, detail))
        message = one_line(f"the {response.status} response {found[detail]}", 400)
        details = self._shared(frozenset(found))
        return Failure(Check.RESPONSE_SCHEMA, exchange.id, operation.key, message, detail, all_details=details)

    def _judge_head(self, operation: Operation, status: int, media_type: str, filled: bool) -> _Mismatch | _Body | None:
        """What is wrong before the body is looked at, or else what the body is to be held against."""
        reply = operation.reply_for(status)
        implied = status in _PROTOCOL or (status in (401, 403) and any(operation.security))
        if reply is None:
            if implied or not operation.replies:
                return None
            documented = ", ".join(each.status for each in operation.replies)
            return Check.UNDOCUMENTED_STATUS, f"answered {status}; the spec documents {documented}", str(status)
        if not reply.contents or not has_body(operation.method, str(status)):
            return None
        if is_of_protocol(reply, status):
            return None
        content = content_for(reply.contents, media_type) or _same_syntax(reply, status, media_type)
        if content is None:
            if not filled or reply.media_type_assumed:
                return None
            got, documented = media_type or "no media type", ", ".join(c.media_type for c in reply.contents)
            message = f"answered {status} with {got}; the spec documents {documented}"
            return Check.WRONG_CONTENT_TYPE, message, f"{reply.status} {one_line(got, 80)}"
        flat = self._schemas.flatten(content.schema)
        if not can_judge(media_type) or not content.schema or flat.get("format") == "binary":
            return None
        others = [each.schema for each in variants_of(reply.contents, content) if each.schema != content.schema]
        schema = {"anyOf": [content.schema, *others]} if others else content.schema
        return _Body(reply.status, schema)

    def _against_schema(self, response: Response, expected: _Body) -> dict[str, str]:
        """The message of each breach, by its detail."""
        breaches = self._bodies.breaches(response, expected.schema)
        if isinstance(breaches, str):
            return {f"{expected.status} {breaches}": breaches}
        found: dict[str, str] = {}
        for root, general, violation in breaches:
            tokens = tokens_of(violation.pointer)
            place = ".".join((root, *general))
            message = f"breaks its schema at {'.'.join((root, *tokens))}: {violation.message}"
            found.setdefault(f"{expected.status} {place} {violation.keyword}", message)
        return found


def _same_syntax(reply: Reply, status: int, media_type: str) -> Content | None:
    """text/xml is application/xml, and frameworks send errors as application/problem+json whatever is documented."""
    if media_type in ("text/xml", "application/xml"):
        return next((content for content in reply.contents if is_xml(content.media_type)), None)
    if status >= 400 and is_json(media_type):
        return next((content for content in reply.contents if is_json(content.media_type)), None)
    return None
