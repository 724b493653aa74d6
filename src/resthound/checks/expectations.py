"""KAT's mismatches, which are advisory: a valid request rejected, an invalid one accepted.

Validity is what the validator says of the request as it was sent, never what its sender meant.
"""

from itertools import islice
from typing import Any

from resthound.checks.bodies import general_place, is_masked, is_whole
from resthound.checks.conformance import lenient_validator
from resthound.checks.seen import Seen, Traffic
from resthound.model.api import Match, Operation
from resthound.model.faults import Check, Failure
from resthound.model.http import Exchange, Request, is_json
from resthound.model.slots import BODY, Location, Slot, Values, value_at, walk
from resthound.model.steps import Intent, Step
from resthound.model.text import one_line
from resthound.spec.decoding import decode
from resthound.spec.media import content_for, variants_of
from resthound.spec.schemas import is_object, schemas_of
from resthound.spec.validation import Validator, Violation

# Any other 4xx has a reason besides the request's form: who asks, what exists, how often.
_MALFORMED = (400, 422)
# After a 202 the request may still be refused, and a 207 may hold refusals.
_ACCEPTED = frozenset(range(200, 300)) - {202, 207}
# A request with this many values may have been refused for its size.
_INPUTS_READ = 500
# JSON Schema leaves formats as hints, and a server may ignore a read-only property.
_LENIENT = frozenset({"format", "readOnly"})
# What text can break without doubt. Its type and structure are a matter of how it is read.
_TEXTUAL = frozenset(
    {"enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "pattern"}
)


def judge(seen: Seen) -> Failure | None:
    if seen.match is None or seen.described is None:
        return None
    return seen.traffic.state(_Expectations).check(seen.exchange, seen.match, seen.purpose)


class _Expectations:
    def __init__(self, traffic: Traffic) -> None:
        self._api, self._schemas = traffic.api, schemas_of(traffic.api)
        self._strict, self._lenient = Validator(traffic.api), traffic.state(lenient_validator)

    def check(self, exchange: Exchange, match: Match, step: Step | None) -> Failure | None:
        request, operation, status = exchange.request, match.operation, exchange.as_meant().status
        rejected = status in _MALFORMED
        if rejected:
            has_verdict = not operation.dependencies and (step is None or step.intent is Intent.VALID)
        else:
            has_verdict = status in _ACCEPTED and bool(operation.parameters or operation.bodies)
        if not has_verdict or not is_whole(request):
            return None
        values = decode(self._api, match, request)
        if request.body and (BODY not in values or not _has_one_schema(request, operation)):
            return None
        validator = self._strict if rejected else self._lenient  # the server may read the spec either way
        violations = validator.request_violations(operation, values, request.media_type or None)
        if violations is None or not (violations or rejected):
            return None
        if rejected:
            if violations or not self._fully_described(request, operation, values):
                return None
            message = f"answered {exchange.status} to a request that the spec allows"
            return Failure(Check.VALID_REJECTED, exchange.id, operation.key, message, str(exchange.status))
        proven = {
            f"{self._place(slot, request, operation)} {violation.keyword}": f"{slot}: {violation.message}"
            for slot, violation in violations[:50]
            if self._proves(slot, violation, value_at(values, slot), request)
            and not self._may_be_empty(slot, operation, values)
        }
        if not proven:
            return None
        detail = min(proven)
        message = one_line(f"answered {exchange.status} to a request that the spec forbids: {proven[detail]}", 400)
        return Failure(Check.INVALID_ACCEPTED, exchange.id, operation.key, message, detail)

    def _fully_described(self, request: Request, operation: Operation, values: Values) -> bool:
        """Whether the spec speaks of everything that the server may have refused."""
        declared = {parameter.slot for parameter in operation.parameters}
        names = [pair.partition("=")[0] for pair in request.query.split("&") if pair]
        if len(names) > len(set(names)) or any(Slot.of(Location.QUERY, name) not in declared for name in names):
            return False
        inputs = list(islice(walk(values), _INPUTS_READ))
        if len(inputs) == _INPUTS_READ or is_masked(values) or any(value == "" for _, value in inputs):
            return False
        content = content_for(operation.bodies, request.media_type) if request.body else None
        if content is None:
            return not operation.bodies  # many documents forget to say that the body is required
        fields = (slot.tokens for slot, _ in inputs if slot.location is Location.BODY and slot.pointer)
        return is_json(request.media_type) and all(
            tokens[-1].isdecimal() or general_place(self._schemas, content.schema, tokens)[-1] == tokens[-1]
            for tokens in fields
        )

    @staticmethod
    def _proves(slot: Slot, violation: Violation, value: Any, request: Request) -> bool:
        if violation.keyword in _LENIENT or is_masked(value):
            return False
        if slot.location is Location.BODY and is_json(request.media_type):
            return True
        if violation.keyword == "required":
            # Recorders add headers and cookies, and exporters strip them.
            return slot.location is Location.QUERY and not slot.inner
        if value == "" or isinstance(value, list | dict):
            return False
        return violation.keyword in _TEXTUAL or (violation.keyword == "type" and _is_no_number(value, violation))

    def _may_be_empty(self, slot: Slot, operation: Operation, values: Values) -> bool:
        """An exploded object without members, such as Spring's `pageable`, leaves no trace in the query."""
        for parameter in operation.parameters:
            if parameter.slot == slot and slot not in values and parameter.explode and not parameter.media_type:
                schema = parameter.schema
                return is_object(self._schemas.shape(schema)) and not self._lenient.violations(schema, {}, "request")
        return False

    def _place(self, slot: Slot, request: Request, operation: Operation) -> str:
        if slot.location is Location.BODY and (content := content_for(operation.bodies, request.media_type)):
            return ".".join(("body", *general_place(self._schemas, content.schema, slot.tokens)))
        return str(slot.root)


def _has_one_schema(request: Request, operation: Operation) -> bool:
    content = content_for(operation.bodies, request.media_type)
    if content is None or len(operation.bodies) == 1:
        return content is not None
    return all(each is content or each.schema == content.schema for each in variants_of(operation.bodies, content))


def _is_no_number(value: Any, violation: Violation) -> bool:
    """Text where a number belongs. Frameworks read almost any word as a boolean, and "1.0" or "+1" as an integer."""
    if not isinstance(value, str) or not ("integer" in violation.message or "number" in violation.message):
        return False
    try:
        float(value.partition(",")[0])
    except ValueError:
        return value.lower() not in ("null", "none") and not value.lower().startswith("0x")
    return False
