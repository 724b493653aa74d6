"""Model values to table rows and back, exactly. Anything nested is MessagePack."""

from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any, Final, TypeAlias

import msgspec
from msgspec.msgpack import Decoder, Ext, encode

from resthound.model.code import CodeSample
from resthound.model.http import Exchange, Headers, NoResponse, Outcome, Request, Response, Silence
from resthound.model.injections import InjectedFailure
from resthound.model.logs import LogRecord
from resthound.model.slots import Location, Slot
from resthound.model.steps import Intent, Part, Ref, Step
from resthound.model.traces import Span

Row: TypeAlias = tuple[Any, ...]

# sqlite3 seeks an adapter for each `None` and `bytes`, which costs as much as the insert. So rows hold `bytearray`, and
# 0 for their usual nulls.
INSERT_EXCHANGE: Final = f"INSERT OR REPLACE INTO exchanges VALUES ({'?, ' * 8}nullif(?, 0), nullif(?, 0){', ?' * 6})"
INSERT_SPAN: Final = "INSERT OR IGNORE INTO spans VALUES (?, ?, nullif(?, 0), ?, ?)"

LARGE_BODY: Final = 4096  # from this size, looking a body up costs less than storing it again

# What reading a row of a damaged file can raise.
DAMAGE: Final = (msgspec.DecodeError, ValueError, TypeError, KeyError)

# Extension types for what MessagePack cannot hold.
_BIG_INTEGER: Final = 1
_ILL_FORMED_TEXT: Final = 2
_PAIRS: Final = 3


def _from_extension(code: int, data: memoryview) -> Any:
    if code == _PAIRS:
        return dict(_unpack(data))
    return int.from_bytes(data, signed=True) if code == _BIG_INTEGER else text_of(bytes(data))


_unpack = Decoder(ext_hook=_from_extension).decode
_unpack_headers = Decoder(Headers).decode
_STEP_FIELDS = tuple(field.name for field in fields(Step))
_parts_of_step = attrgetter(*_STEP_FIELDS)
_REFS = list[tuple[Slot, Ref]]
_unpack_span = Decoder(Span).decode


def _pack(value: Any) -> bytes:
    try:
        return encode(value)
    except (OverflowError, UnicodeEncodeError, TypeError):
        return encode(_packable(value))


def _packable(value: Any) -> Any:
    if isinstance(value, str):
        cell = text_cell(value)
        return cell if isinstance(cell, str) else Ext(_ILL_FORMED_TEXT, cell)
    if isinstance(value, int) and value.bit_length() > 63:
        return Ext(_BIG_INTEGER, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
    if isinstance(value, list | tuple):
        return [_packable(item) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        value = _fields_of(value)
    if hasattr(value, "items"):
        return Ext(_PAIRS, encode(_packable(list(value.items()))))  # an Ext cannot be a key
    return value


def _fields_of(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def text_cell(text: str) -> str | bytes:
    """SQLite refuses lone surrogates in text, so such text is kept as bytes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


def text_of(cell: str | bytes) -> str:
    return cell if isinstance(cell, str) else cell.decode(errors="surrogatepass")


def request_key(request_id: str | None) -> str | bytes | None:
    """Envoy rewrites the version digit of a UUID request id to note its sampling decision."""
    if request_id and len(request_id) == 36 and request_id[13] == "-":
        request_id = f"{request_id[:14]}_{request_id[15:]}"
    return text_cell(request_id) if request_id else None


def exchange_row(exchange: Exchange, number_of: Callable[[bytes], int] | None = None) -> Row:
    """`number_of` stores a large body, and gives the number that stands for it."""

    def cell(body: bytes) -> bytearray | int:
        return bytearray(body) if number_of is None or len(body) < LARGE_BODY else number_of(body)

    request, outcome = exchange.request, exchange.outcome
    if isinstance(outcome, Response):
        verdict: Row = (
            outcome.status,
            int(outcome.truncated),
            (outcome.broken_off and outcome.broken_off.value) or 0,
            0,
        )
        headers, body = bytearray(encode(outcome.headers)), cell(outcome.body)
    else:
        verdict, headers, body = (None, None, outcome.reason.value, text_cell(outcome.detail)), None, None
    return (
        exchange.id,
        exchange.started,
        exchange.seconds,
        exchange.trace_id,
        exchange.request_id and text_cell(exchange.request_id),
        request_key(exchange.request_id),
        *verdict,
        text_cell(request.method),
        bytearray(request.target),
        bytearray(encode(request.headers)),
        headers,
        cell(request.body),
        body,
    )


def exchange_of(row: Row, body_of: Callable[[int], bytes]) -> Exchange:
    number, started, seconds, trace_id, request_id, _, status, truncated, silence, detail = row[:10]
    method, target, request_headers, response_headers, request_body, response_body = row[10:]
    if type(request_body) is int:
        request_body = body_of(request_body)
    if type(response_body) is int:
        response_body = body_of(response_body)
    outcome: Outcome
    if status is not None:
        broken_off = Silence(silence) if silence else None
        outcome = Response(status, _unpack_headers(response_headers), response_body, bool(truncated), broken_off)
    else:
        outcome = NoResponse(Silence(silence), text_of(detail))
    request = Request(text_of(method), target, _unpack_headers(request_headers), request_body)
    return Exchange(number, request, outcome, started, seconds, trace_id, request_id and text_of(request_id))


def step_cell(step: Step) -> bytes:
    cell = dict(zip(_STEP_FIELDS, _parts_of_step(step), strict=True))
    cell["values"], cell["refs"] = list(step.values.items()), list(step.refs.items())
    return _pack({name: value for name, value in cell.items() if value is not None})


def step_of(cell: bytes) -> Step:
    stored = _unpack(cell)
    values = {_slot(**slot): value for slot, value in stored.pop("values")}
    refs = dict(msgspec.convert(stored.pop("refs"), _REFS))
    step = msgspec.convert(stored, Step)
    object.__setattr__(step, "values", values)  # it is still ours alone, and `replace` costs as much as the rest
    object.__setattr__(step, "refs", refs)
    return step


class _Purpose(msgspec.Struct, frozen=True):
    operation: str
    identity: str | None = None
    intent: Intent = Intent.VALID
    part: Part | None = None


_unpack_purpose = Decoder(_Purpose).decode


def purpose_of(cell: bytes) -> Step:
    """The step with only its operation, identity, intent and part, which takes a tenth of the time to read."""
    try:
        return _bare_step(_unpack_purpose(cell))
    except msgspec.ValidationError:  # it holds an extension type
        step = step_of(cell)
        return _bare_step(_Purpose(step.operation, step.identity, step.intent, step.part))


@lru_cache(maxsize=8192)
def _bare_step(purpose: _Purpose) -> Step:
    return Step(purpose.operation, identity=purpose.identity, intent=purpose.intent, part=purpose.part)


@lru_cache(maxsize=4096)
def _slot(location: str, pointer: str = "") -> Slot:
    return Slot(Location(location), pointer)


def span_row(span: Span) -> Row:
    span_id = span.span_id if span.span_id.isascii() else text_cell(span.span_id)
    key = request_key(span.request_id) if span.request_id else 0
    return span.trace_id, span_id, key, +span.error, bytearray(_pack(span))


def span_of(cell: bytes) -> Span:
    try:
        return _unpack_span(cell)
    except msgspec.ValidationError:  # it holds an extension type
        return msgspec.convert(_unpack(cell), Span)


def sample_row(sample: CodeSample) -> Row:
    return (sample.taken, _pack(sample))


def sample_of(cell: bytes) -> CodeSample:
    return msgspec.convert(_unpack(cell), CodeSample)


def log_row(record: LogRecord) -> Row:
    return (_pack(record),)


def log_of(row: Row) -> LogRecord:
    return msgspec.convert(_unpack(row[0]), LogRecord)


def injected_row(failure: InjectedFailure) -> Row:
    return failure.exchange, _pack(failure)


def injected_of(row: Row) -> InjectedFailure:
    return msgspec.convert(_unpack(row[0]), InjectedFailure)
