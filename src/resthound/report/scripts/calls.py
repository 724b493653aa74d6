"""The statements that send a case's requests, each taking live values from those before it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from resthound.cases.lineage import Lineage
from resthound.model.http import ABSENT, Exchange, Request, is_json
from resthound.model.slots import Location, Slot, value_at, with_value
from resthound.model.steps import ATTEMPT, IMPOSTOR, Ref, Step
from resthound.report.findings import Findings
from resthound.report.placeholders import lasting_headers, split_masked
from resthound.report.scripts.literals import Code, bracketed, identifier, interpolated, source
from resthound.spec.encoding import encode

# The script's client sets these itself, and unpacks nothing.
_LEFT_OUT = (b"user-agent", b"accept", b"accept-encoding")
_USUAL_ACCEPT = "application/json"
_FOR_A_JOB = 2  # seconds
_DEEPEST_LITERAL = 20  # Python's parser refuses deep nesting


class Calls:
    """Writes one case."""

    def __init__(self, findings: Findings, lineage: Lineage, exchanges: Sequence[Exchange]) -> None:
        self._findings = findings
        self._exchanges = exchanges
        self._base_path = urlsplit(findings.url).path.rstrip("/")
        self._steps = {exchange.id: lineage.step(exchange.id) for exchange in exchanges}
        self._variables: dict[tuple[Ref, type], str] = {}
        self._live: dict[int, dict[Slot, str]] = {}  # by exchange, the variable that each slot takes
        self._lines: list[str] = []

    def statements(self) -> list[str]:
        """The last response is named `response`."""
        read = {ref.exchange for step in self._steps.values() if step for ref in step.refs.values() if not ref.sent}
        for _, group in groupby(self._exchanges, key=self._batch):
            *others, exchange = together = list(group)
            last = exchange is self._exchanges[-1]
            if others:
                names = self._at_once(together)
                if last:  # which of them fails is a matter of chance
                    self._lines.append(f"response = max({names}, key=lambda each: each.status == {exchange.status})")
            elif last:
                self._lines.append(bracketed("response = api.send(", self.arguments(exchange), ")", 4))
            else:
                name = f"reply_{exchange.id} = " if exchange.id in read else ""
                verb = "prepare" if exchange.succeeded else "send"
                self._lines.append(bracketed(f"{name}api.{verb}(", self.arguments(exchange), ")", 4))
            if exchange.status == 202 and not last:
                self._lines.append(f"time.sleep({_FOR_A_JOB})  # the server has only accepted that")
        return self._lines

    def experiment(self, blamed: int) -> list[str]:
        """Every response is named by its number. From the `blamed` request on, a mended server may answer otherwise."""
        for _, group in groupby(self._exchanges, key=self._batch):
            first, *others = together = list(group)
            step, name = self._steps[first.id], f"reply_{first.id}"
            self._lines += [f"time.sleep({step.pause})"] if step and step.pause else []
            if step and step.part and step.part.role == ATTEMPT and first.succeeded and not others:
                self._lines.append(bracketed(f"{name} = api.send(", self.arguments(first), ")", 4))
                self._lines += [f"if 400 <= {name}.status < 500 and {name}.status != 429:", "    return"]
            elif others:
                self._at_once(together)
            else:
                verb = "prepare" if first.succeeded and first.id < blamed else "send"
                self._lines.append(bracketed(f"{name} = api.{verb}(", self.arguments(first), ")", 4))
        return self._lines

    def _at_once(self, together: Sequence[Exchange]) -> str:
        """Returns the names of the responses."""
        calls = [self.arguments(exchange) for exchange in together]
        names = ", ".join(f"reply_{exchange.id}" for exchange in together)
        self._lines.append(f"{names} = api.at_once(")
        self._lines += [f"    {bracketed('lambda: api.send(', each, '),', 8)}" for each in calls]
        self._lines.append(")")
        return names

    def invented(self) -> list[str]:
        """The names that the tester made up, which a second attempt must make up anew."""
        values = (value_at(step.values, slot) for step in self._steps.values() if step for slot in step.invented)
        return list(dict.fromkeys(value for value in values if isinstance(value, str)))

    def _batch(self, exchange: Exchange) -> int:
        step = self._steps[exchange.id]
        return step.batch if step and step.batch else -exchange.id

    def arguments(self, exchange: Exchange) -> list[str]:
        step = self._steps[exchange.id]
        request, markers = self._marked(exchange, step)
        if exchange.status != 401 and not (step and step.identity == IMPOSTOR):
            request = _with_placeholders(request, self._findings.user(exchange))
        quoted = {marker: f"quoted({variable})" for marker, variable in markers.items()}
        target = request.target.decode("latin-1")
        if target.startswith((f"{self._base_path}/", f"{self._base_path}?")) or target == self._base_path:
            target, outside = target.removeprefix(self._base_path), []
        else:
            outside = ["below_base=False"]
        body = _body(request, markers, quoted)
        headers: dict[str, list[str]] = {}
        for name, value in lasting_headers(request):
            implied = (name.lower(), value) == (b"content-type", b"application/json") and "".join(body).startswith(
                "json="
            )
            if name.lower() not in _LEFT_OUT and not implied:
                headers.setdefault(name.decode("latin-1"), []).append(value.decode("latin-1"))
        if (accept := request.header("accept") or "*/*") != _USUAL_ACCEPT:
            headers["Accept"] = [accept]
        written = {
            name: interpolated(("; " if name.lower() == "cookie" else ", ").join(values), markers)
            for name, values in headers.items()
        }
        options = [*([f"headers={source(written, 8)}"] if written else []), *body, *outside]
        return [str(exchange.id), source(request.method), interpolated(target, quoted), *options]

    def _marked(self, exchange: Exchange, step: Step | None) -> tuple[Request, dict[str, str]]:
        """The request with a marker for each live value, and the variable that each marker stands for."""
        recorded, api = exchange.request, self._findings.summary.api
        operation = api.operations.get(step.operation) if api and step else None
        if not (api and step and operation):
            return recorded, {}
        live = {slot: name for slot, ref in step.refs.items() if (name := self._variable(ref, slot, step))}
        self._live[exchange.id] = live
        stamp = sha256(recorded.target + recorded.body).hexdigest()[:12]
        values, markers = step.values, {}
        for number, (slot, variable) in enumerate(live.items()):
            markers[f"live{stamp}x{number}x"] = variable
            values = with_value(values, slot, f"live{stamp}x{number}x")
        # Only the parts with a live value are encoded anew; the rest keeps its recorded bytes and credentials.
        fresh = encode(api, operation, values, step.media_type, self._base_path)
        return _merged(recorded, fresh, {slot.location for slot in live}, markers, step), markers

    def _variable(self, ref: Ref, slot: Slot, step: Step) -> str | None:
        recorded = value_at(step.values, slot)
        if ref.exchange not in self._live or type(recorded) not in (str, int, float):
            return None
        if ref.sent:
            earlier = self._steps[ref.exchange]
            is_same = earlier and value_at(earlier.values, ref.slot) == recorded
            return self._live[ref.exchange].get(ref.slot) if is_same else None
        key = ref, type(recorded)  # a number may have been sent as text
        if key not in self._variables:
            name = f"{identifier(slot.name)}_{ref.exchange}"
            if name in self._variables.values() or name.startswith("reply_"):
                name = f"{name}_{len(self._variables)}"
            in_body = ref.slot.location is Location.BODY
            reader = f"field({source(ref.slot.pointer)}" if in_body else f"header({source('/'.join(ref.slot.tokens))}"
            self._lines.append(f"{name} = reply_{ref.exchange}.{reader}, recorded={source(recorded)})")
            self._variables[key] = name
        return self._variables[key]


def _merged(recorded: Request, fresh: Request, live: set[Location], markers: Mapping[str, str], step: Step) -> Request:
    path, _, query = recorded.target.partition(b"?")
    fresh_path, _, fresh_query = fresh.target.partition(b"?")
    if Location.QUERY in live:
        names = {pair.partition(b"=")[0] for pair in fresh_query.split(b"&")}
        query = b"&".join([fresh_query, *(pair for pair in query.split(b"&") if pair.partition(b"=")[0] not in names)])
    new_body = Location.BODY in live and step.raw_body is None
    changed = {
        name.lower(): value
        for name, value in fresh.headers
        if any(marker.encode() in value for marker in markers) or (new_body and name.lower() == b"content-type")
    }
    return Request(
        recorded.method,
        (fresh_path if Location.PATH in live else path) + (b"?" + query if query else b""),
        tuple((name, changed.get(name.lower(), value)) for name, value in recorded.headers),
        fresh.body if new_body else recorded.body,
    )


def _with_placeholders(request: Request, user: str) -> Request:
    def named(data: bytes, name: str = "value", user: str = "") -> bytes:
        parts = split_masked(data, name, user)
        return b"".join(f"<{part}>".encode() if isinstance(part, str) else part for part in parts)

    headers = tuple((name, named(value, name.decode("latin-1"), user)) for name, value in request.headers)
    return replace(request, target=named(request.target, user=user), headers=headers, body=named(request.body))


def _body(request: Request, markers: Mapping[str, str], quoted: Mapping[str, str]) -> list[str]:
    if not request.body:
        return []
    value = request.json() if is_json(request.media_type) else ABSENT
    if isinstance(value, dict | list) and _survives(value, request.body):
        return [f"json={source(_with_variables(value, markers), 8)}"]
    try:
        text = request.body.decode()
    except UnicodeDecodeError:
        return [f'body={interpolated(request.body.decode("latin-1"), markers)}.encode("latin-1")']
    return [f"body={interpolated(text, quoted if request.media_type.endswith('urlencoded') else markers)}"]


def _survives(value: Any, body: bytes) -> bool:
    """Whether writing the value again gives the body back, spacing aside: no repeated key, no odd number."""
    if _is_deeper(value, _DEEPEST_LITERAL):
        return False
    spellings = (json.dumps(value, ensure_ascii=escape).encode(errors="replace") for escape in (True, False))
    return any(b"".join(spelling.split()) == b"".join(body.split()) for spelling in spellings)


def _is_deeper(value: Any, depth: int) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth == 0 or any(_is_deeper(item, depth - 1) for item in items)


def _with_variables(value: Any, markers: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_variables(item, markers) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_variables(item, markers) for item in value]
    return Code(markers[value]) if isinstance(value, str) and value in markers else value
