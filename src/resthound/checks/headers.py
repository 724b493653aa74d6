"""A response's headers against their description."""

from collections.abc import Iterator

from resthound.checks.bodies import has_all_headers, is_masked
from resthound.checks.conformance import is_of_protocol, lenient_validator
from resthound.checks.seen import Seen
from resthound.model.api import Operation, Parameter
from resthound.model.faults import Check, Failure
from resthound.model.http import Exchange
from resthound.model.text import one_line
from resthound.spec.scalars import typed
from resthound.spec.schemas import is_array, is_object, item_schema, schemas_of, types_of

KIND = "header"
# They describe the body or the connection, and a proxy or an exporter may change them.
_OF_THE_TRANSFER = frozenset({"content-type", "content-length", "content-encoding", "transfer-encoding", "connection"})
_STRIPPED = (b"set-cookie", b"authorization")  # from the HAR files that browsers write
_MISSING = "required"


def judge(seen: Seen) -> Iterator[Failure]:
    operation = seen.described
    reply = operation.reply_for(seen.status) if operation else None
    if reply is None or not reply.headers or is_of_protocol(reply, seen.status):
        return
    for header in reply.headers:
        if header.name.lower() not in _OF_THE_TRANSFER and (found := _mismatch(seen, header)):
            message = one_line(f"the {seen.status} response {found[0]}", 400)
            yield seen.failure(Check.RESPONSE_SCHEMA, message, f"{reply.status} {header.name} {found[1]}", kind=KIND)


def assertion(failure: Failure, exchange: Exchange, _operation: Operation | None) -> str:
    name, keyword = failure.detail.partition(" ")[2].lower().rsplit(" ", 1)
    value = exchange.response.header(name) if exchange.response else None
    test = f"{name!a} in response.headers" if keyword == _MISSING else f"response.headers.get({name!a}) != {value!a}"
    return f"assert response.status == {exchange.status}, response\nassert {test}, response"


def _mismatch(seen: Seen, header: Parameter) -> tuple[str, str] | None:
    """In words, and the keyword that it breaks."""
    wanted, response = header.name.lower().encode(errors="replace"), seen.exchange.response
    lines = [
        value.decode("latin-1").strip()
        for name, value in (response.headers if response else ())
        if name.lower() == wanted
    ]
    if not lines:
        stripped = not has_all_headers(seen) or (seen.purpose is None and wanted in _STRIPPED)
        return (f"lacks the required header {header.name}", _MISSING) if header.required and not stripped else None
    schemas = schemas_of(seen.traffic.api)
    shape = schemas.shape(header.schema)
    if header.media_type or is_object(shape) or is_masked(lines) or not all(map(str.isascii, lines)):
        return None
    validator = seen.traffic.state(lenient_validator)
    # A list's items may hold commas themselves, as dates and links do, so only those that are no text are judged.
    if is_array(shape):
        schema = item_schema(shape)
        shape = schemas.shape(schema)
        if "enum" not in shape and set(types_of(shape)) - {"integer", "number", "boolean"}:
            return None
        lines = [part.strip() for line in lines for part in line.split(",") if part.strip()]
    else:
        schema = header.schema
    for text in lines:
        value = typed(text.lower() if "boolean" in types_of(shape) else text, shape)
        for violation in validator.violations(schema, value, "response") or ():
            # Documents say date-time where HTTP has its own way to write a date.
            if not (violation.keyword == "format" and text.endswith(" GMT")):
                return f"breaks the schema of its header {header.name}: {violation.message}", violation.keyword
    return None
