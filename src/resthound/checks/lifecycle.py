"""A resource that is still there after its deletion, or missing after its creation.

A creation or deletion makes a claim about one address. A plain GET that contradicts it is a failure only if no other
write since, or under way at the time, could explain the answer.
"""

import re
from collections import OrderedDict, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from typing import Any
from urllib.parse import parse_qsl, unquote

from resthound.checks.auth import TEST_HEADER, credentials
from resthound.checks.bodies import is_ambiguous, is_masked, is_whole
from resthound.checks.seen import Seen, Traffic
from resthound.model.api import Match, Operation
from resthound.model.cached import cached
from resthound.model.faults import Check, Failure
from resthound.model.http import ABSENT, NOT_FOUND, SAFE_METHODS, Exchange, NoResponse, Request, Silence
from resthound.model.slots import Location
from resthound.model.steps import Step
from resthound.spec.resources import Action, Address, Resources, Touch, segments

# Bounds on memory. A claim older than the writes that are kept proves nothing.
_WRITES = 1000
_TEXT = 4096
# What was created this long ago may have expired.
_FRESH_SECONDS = 60.0

_CLAIMING = (Action.CREATE, Action.DELETE)
_SOFT = re.compile(r"delet|remov|archiv|cancel|trash|inactiv|deactiv|disabl|revok|terminat|clos|void|expir|purg", re.I)
_SOFT_DELETE = re.compile(r"soft|archiv|cancel|trash|deactiv|disabl|revok|reset|\bmark|\bclos|schedul|async", re.I)
_STATE = re.compile("status|state|phase", re.I)


@dataclass(eq=False)
class _Write:
    """A request that may have changed something. Few are ever looked at again, so little is worked out at once."""

    exchange: Exchange  # without its bodies, if they are long
    whole: bool
    touch: Touch | None
    plain: bool  # known to create, update or delete one resource

    @staticmethod
    def of(exchange: Exchange, touch: Touch | None, *, plain: bool) -> "_Write":
        request, response = exchange.request, exchange.response
        if len(request.body) + len(response.body if response else b"") <= _TEXT:
            return _Write(exchange, True, touch, plain)
        outcome = replace(response, body=b"") if response else exchange.outcome
        return _Write(replace(exchange, request=replace(request, body=b""), outcome=outcome), False, touch, plain)

    @property
    def method(self) -> str:
        return self.exchange.request.method

    @cached
    def path(self) -> Address:
        return segments(self.exchange.request.path)

    @cached
    def ended(self) -> float:
        """A request that was not answered, or only accepted, may take effect at any later time."""
        exchange = self.exchange
        return exchange.started + exchange.seconds + (_FRESH_SECONDS if exchange.status in (0, 202) else 0)

    @property
    def created(self) -> str | None:
        """The name of what it is known to have made."""
        touch = self.touch
        return touch.names[0] if touch and touch.action is Action.CREATE and touch.certain and touch.names else None

    @cached
    def _text(self) -> str:
        request, response = self.exchange.request, self.exchange.response
        return " ".join((unquote(request.query), request.text, response.text if response else ""))[: _TEXT + 1]

    def mentions(self, name: str) -> bool:
        if not self.whole or len(self._text) > _TEXT:
            return True
        return re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", self._text) is not None


@dataclass(slots=True)
class _Claim:
    exists: bool
    write: _Write
    operation: Operation
    step: Step | None
    settled: bool  # its exchange is known to say so; asked only once something contradicts it
    checked: int = 0  # no write up to this exchange explains a contradiction


def judge(seen: Seen) -> Failure | None:
    if not seen.traffic.api.operations:
        return None
    failure = seen.traffic.state(_Lifecycle).observe(seen.exchange, seen.match, seen.purpose, seen.traffic.ahead)
    return None if failure is None or seen.misrouted else failure


class _Lifecycle:
    def __init__(self, traffic: Traffic) -> None:
        self._api = api = traffic.api
        self._resources = Resources(api)
        parameters = (parameter for operation in api.operations.values() for parameter in operation.parameters)
        self._headers = {each.name.lower().encode() for each in parameters if _may_scope(each.location, each.name)}
        self._headers.add(TEST_HEADER.encode())
        self._claims: OrderedDict[Address, _Claim] = OrderedDict()
        self._writes: deque[_Write] = deque()

    def observe(
        self, exchange: Exchange, match: Match | None, step: Step | None, ahead: Iterable[Exchange]
    ) -> Failure | None:
        if _may_write(exchange):
            self._note(exchange, match, step)
        elif match and self._claims and exchange.request.method == "GET":
            touch = self._resources.touch(exchange, match)
            if touch and touch.action is Action.READ and touch.address in self._claims:
                return self._judge(exchange, match.operation, touch.address, step, ahead)
        return None

    def _note(self, exchange: Exchange, match: Match | None, step: Step | None) -> None:
        touch = self._resources.touch(exchange, match) if match else None
        write = _Write.of(exchange, touch, plain=touch is not None)
        self._writes.append(write)
        if match and touch and touch.names:
            self._claims.pop(touch.address, None)
            claims = touch.certain and touch.action in _CLAIMING and exchange.status in (200, 201, 204)
            claims = claims and exchange.succeeded
            if claims and (write.whole or self._settles(exchange, match.operation, touch)):
                exists = touch.action is Action.CREATE
                self._claims[touch.address] = _Claim(exists, write, match.operation, step, settled=not write.whole)
        if len(self._writes) > _WRITES:
            forgotten = self._writes.popleft().exchange.id
            while self._claims and next(iter(self._claims.values())).write.exchange.id <= forgotten:
                self._claims.popitem(last=False)

    def _settles(self, exchange: Exchange, operation: Operation, touch: Touch) -> bool:
        """Whether the exchange says that the resource now exists, or is now gone."""
        response = exchange.response
        if response is None or self._has_options(exchange.request):
            return False
        if is_ambiguous(touch.address) or not all(map(_survives_a_url, touch.address)) or _denies(response.json()):
            return False
        if touch.action is Action.CREATE:
            return response.status == 201 or not any(reply.status == "201" for reply in operation.replies)
        words = f"{operation.operation_id} {operation.summary} {operation.description}"
        return not exchange.request.body and not _SOFT_DELETE.search(words)

    def _judge(
        self, exchange: Exchange, operation: Operation, address: Address, step: Step | None, ahead: Iterable[Exchange]
    ) -> Failure | None:
        claim, name = self._claims[address], address[-1]
        made = claim.write.exchange
        if claim.exists and exchange.succeeded:
            del self._claims[address]
            return None
        if claim.exists:
            contradicts = exchange.status in NOT_FOUND and exchange.started - made.started < _FRESH_SECONDS
        else:
            contradicts = exchange.status == 200 and exchange.succeeded and _shows_alive(exchange, name)
        if not contradicts or exchange.started < claim.write.ended or self._has_options(exchange.request):
            return None
        assert claim.write.touch is not None
        if not (claim.settled or self._settles(made, claim.operation, claim.write.touch)):
            del self._claims[address]
            return None
        claim.settled = True
        if self._caller(made.request, claim.step) != self._caller(exchange.request, step):
            return None
        # Masked credentials all look alike, and a server may hide one user's resource from another behind a 404.
        if claim.exists and step is None and is_masked(credentials(self._api, exchange.request)):
            return None
        if self._is_explained(claim, exchange, ahead):
            del self._claims[address]
            return None
        check, verb = (Check.MISSING_AFTER_CREATE, "created") if claim.exists else (Check.USE_AFTER_DELETE, "deleted")
        message = f"answered {exchange.status} for a resource that exchange {made.id} had {verb}"
        return Failure(check, exchange.id, operation.key, message, related=(made.id,))

    def _is_explained(self, claim: _Claim, read: Exchange, ahead: Iterable[Exchange]) -> bool:
        ended, path = read.started + read.seconds, segments(read.request.path)
        checked, claim.checked = claim.checked, read.id
        unchecked = takewhile(lambda write: write.exchange.id > checked, reversed(self._writes))
        made = claim.write.exchange
        since = (each for each in unchecked if each.exchange.id > made.id or each.ended > made.started)
        during = (_Write.of(each, None, plain=True) for each in ahead if each.started < ended and _may_write(each))
        writes = [write for write in chain(since, during) if write is not claim.write]
        if any(_explains(write, claim, path) for write in writes):
            return True
        return claim.exists and any(write.method == "DELETE" for write in writes) and self._may_be_nested(claim, path)

    def _may_be_nested(self, claim: _Claim, path: Address) -> bool:
        """Whether it refers to another of its kind, as a reply to a comment does: a deletion may go down a tree."""
        touches = (write.touch for write in self._writes if write.touch and write.touch.names)
        assert claim.write.touch is not None
        others = {touch.names[0] for touch in touches if touch.kind is claim.write.touch.kind} - {path[-1]}
        return any(map(claim.write.mentions, others))

    def _has_options(self, request: Request) -> bool:
        """A query may ask for a dry run, an old version, or what is in the bin."""
        if not request.query:
            return False
        sent = credentials(self._api, request)
        return any((Location.QUERY, name.lower()) not in sent for name, _ in parse_qsl(request.query, True))

    def _caller(self, request: Request, step: Step | None) -> int:
        """Equal for requests that should see the same resources."""
        scope = frozenset((name.lower(), value) for name, value in request.headers if name.lower() in self._headers)
        return hash((step and step.identity, frozenset(credentials(self._api, request).items()), scope))


def _may_scope(location: Location, name: str) -> bool:
    """Whether a declared header may choose a tenant or a version."""
    return location is Location.HEADER and not re.search("^if-|^content-|^accept|idempot|request|trace", name, re.I)


def _may_write(exchange: Exchange) -> bool:
    arrived = not (isinstance(exchange.outcome, NoResponse) and exchange.outcome.reason is Silence.UNREACHABLE)
    return exchange.request.method not in SAFE_METHODS and arrived and not 400 <= exchange.status < 500


def _explains(write: _Write, claim: _Claim, path: Address) -> bool:
    """Whether the write may have undone the claim about the resource at the path."""
    name, ours, theirs = path[-1], tuple(map(_loosely, path)), tuple(map(_loosely, write.path))
    if write.created is not None and ours[:-1] in (theirs, theirs[:-1]):
        return _loosely(write.created) == ours[-1]
    shared = min(len(ours), len(theirs))
    if not write.plain or ours[:shared] == theirs[:shared] or theirs[-1:] == ours[-1:]:
        return True
    if claim.exists:
        # A deletion may cascade along references that no reply shows. A change to what it refers to may hide it.
        elsewhere = write.method == "DELETE" and theirs[:-1] != ours[:-1]
        return elsewhere or (write.method != "POST" and any(map(claim.write.mentions, write.path[-1:])))
    return write.method != "DELETE" and write.mentions(name)


def _loosely(segment: str) -> str:
    """Equal for spellings that a server may read as one name, as 1, 01, +1, 1.0 and 1st are."""
    number = re.match(r"\s*\+?0*([0-9]+)(\.0*|[^0-9]{0,8})$", segment)
    return number[1] if number else segment.strip().lower()


def _survives_a_url(segment: str) -> bool:
    """Servers and proxies disagree on what such characters mean in a path."""
    return bool(segment.strip(".")) and segment == segment.strip() and not re.search(r"[/\\;%?#+\x00-\x1f]", segment)


def _denies(body: Any) -> bool:
    """A 200 whose body says that nothing was done."""
    if not isinstance(body, dict):
        return body is False or body == 0
    verdicts = [body[name] for name in ("success", "ok", "deleted", "deletedCount", "created") if name in body]
    code = body.get("code", body.get("status"))
    refused = code in ("error", "fail", "failed") or (isinstance(code, int) and 400 <= code < 600)
    return refused or bool(body.get("error") or body.get("errors")) or any(not verdict for verdict in verdicts)


def _shows_alive(exchange: Exchange, name: str) -> bool:
    """Whether the body is the resource itself: not a default, an empty answer or a soft-deleted record."""
    response = exchange.response
    body = response.json() if response and is_whole(response) else ABSENT
    if not isinstance(body, dict) or _denies({key: value for key, value in body.items() if key != "deleted"}):
        return False
    fields = [*body.items(), *(pair for inner in body.values() if isinstance(inner, dict) for pair in inner.items())]
    for key, value in fields:
        marked = (value and _SOFT.search(key)) or (_STATE.search(key) and _SOFT.search(str(value)))
        if marked or (value is False and re.search("active|enabled|visible|exists|found", key, re.I)):
            return False
    return any(str(value) == name for _, value in fields)
