"""The items of one operation, and which of them each exchange covers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from resthound.coverage.criteria import CORRECT, ERRONEOUS, CoverageSettings, Criterion, Item
from resthound.coverage.properties import Properties, Tree, take_shown, tree_of
from resthound.coverage.results import Tally
from resthound.model.api import Api, Content, Match, Operation, Reply, Schema
from resthound.model.http import Exchange, Message, Request, Response, essence, is_json, is_xml
from resthound.model.slots import BODY, Slot
from resthound.spec.decoding import decode_body, decode_parameters
from resthound.spec.media import content_for
from resthound.spec.replies import has_body
from resthound.spec.schemas import Schemas, types_of

_PARAMETER, _VALUE = Criterion.PARAMETER, Criterion.PARAMETER_VALUE
_INPUT_TYPE, _PROPERTY = Criterion.INPUT_CONTENT_TYPE, Criterion.RESPONSE_PROPERTY
_ANSWERS_KEPT = 200  # a server may echo any media type


class OperationMeter:
    def __init__(
        self, api: Api, operation: Operation, schemas: Schemas, properties: Properties, settings: CoverageSettings
    ) -> None:
        self._api, self._operation, self._schemas, self._settings = api, operation, schemas, settings
        self._replies = [reply for reply in operation.replies if has_body(operation.method, reply.status)]
        self._contents = [content for reply in self._replies for content in reply.contents]
        # Replies that share a schema share its properties, which go under the first one's status.
        self._first_status: dict[int, str] = {}
        self._trees: dict[str, Tree] = {}
        self._open: dict[Criterion, dict[Any, Item]] = {criterion: {} for criterion in Criterion}
        for key, item in (*self._inputs(), *self._outputs(), *self._properties(properties)):
            self._open[item.criterion].setdefault(key, item)
        self._totals = {criterion: len(items) for criterion, items in self._open.items()}
        self._requests = 0
        self._answers: set[tuple[int, str]] = set()  # statuses with their media types
        self._statuses: Counter[int] = Counter()
        self._effort: dict[str, int] = {}

    def missing(self, criteria: Iterable[Criterion]) -> list[Item]:
        return [item for criterion in criteria for item in self._open[criterion].values()]

    def tally(self) -> Tally:
        missing = tuple(self.missing(Criterion))
        return Tally(self._operation, self._totals, missing, self._requests, dict(self._statuses), dict(self._effort))

    def observe(self, exchange: Exchange, match: Match) -> int:
        self._requests += 1
        covered, still, response = 0, self._open, exchange.response
        if self._requests == 1:
            covered += self._cover(Criterion.OPERATION, None)
        if still[_PARAMETER] or still[_VALUE] or still[_INPUT_TYPE]:
            covered += self._observe_request(exchange.request, match)
        return covered + (self._observe_response(response) if response else 0)

    def _cover(self, criterion: Criterion, key: Any) -> int:
        return self._open[criterion].pop(key, None) is not None

    def _cover_type(self, criterion: Criterion, contents: Sequence[Content], message: Message) -> int:
        if self._open[criterion] and message.media_type and (content := content_for(contents, message.media_type)):
            return self._cover(criterion, essence(content.media_type))
        return 0

    def _observe_request(self, request: Request, match: Match) -> int:
        covered = 0
        # A streamed or outsized upload may be recorded without its body.
        if request.body or request.header("content-length") not in (None, "0") or request.header("transfer-encoding"):
            covered += self._cover(_PARAMETER, BODY)
            covered += self._cover_type(_INPUT_TYPE, self._operation.bodies, request)
        if self._open[_PARAMETER] or self._open[_VALUE]:
            for slot, value in decode_parameters(self._api, match, request).items():
                covered += self._cover(_PARAMETER, slot)
                for each in value if isinstance(value, list) else [value]:
                    covered += self._cover(_VALUE, (slot, _spelling(each)))
        return covered

    def _observe_response(self, response: Response) -> int:
        self._statuses[response.status] += 1
        covered, answer = 0, (response.status, response.media_type)
        if answer not in self._answers:
            covered += self._observe_head(response)
            if len(self._answers) < _ANSWERS_KEPT:
                self._answers.add(answer)
        if self._open[_PROPERTY] and response.body and (reply := self._operation.reply_for(response.status)):
            covered += self._observe_body(reply, response)
        return covered

    def _observe_head(self, response: Response) -> int:
        covered = self._cover(Criterion.STATUS_CLASS, self._settings.class_of(str(response.status)))
        reply = self._operation.reply_for(response.status)
        for contents in (reply.contents if reply else (), self._contents):
            covered += self._cover_type(Criterion.OUTPUT_CONTENT_TYPE, contents, response)
        if reply and self._cover(Criterion.STATUS_CODE, reply.status):
            self._effort[reply.status[0]] = self._requests
            covered += 1
        return covered

    def _observe_body(self, reply: Reply, response: Response) -> int:
        content = content_for(reply.contents, response.media_type) or next(iter(reply.contents), None)
        status = self._first_status.get(id(content))
        if content is None or status is None:
            return 0
        if status not in self._trees:
            still = self._open[Criterion.RESPONSE_PROPERTY]
            self._trees[status] = tree_of([slot for under, slot in still if under == status])
        tree = self._trees[status]
        if not tree:
            return 0
        body = decode_body(response, content.schema, self._schemas) if is_xml(response.media_type) else response.json()
        return sum(self._cover(Criterion.RESPONSE_PROPERTY, (status, slot)) for slot in take_shown(tree, body))

    def _inputs(self) -> Iterator[tuple[Any, Item]]:
        key = self._operation.key
        yield None, Item(Criterion.OPERATION, key)
        for parameter in self._operation.parameters:
            slot = parameter.slot
            yield slot, Item(_PARAMETER, key, slot)
            for value, ready in self._choices(parameter.schema):
                yield (slot, _spelling(value)), Item(_VALUE, key, slot, ready)
        for content in self._operation.bodies:
            yield BODY, Item(_PARAMETER, key, BODY)
            media_type = essence(content.media_type)
            yield media_type, Item(Criterion.INPUT_CONTENT_TYPE, key, media_type=media_type)

    def _choices(self, schema: Schema, *, in_array: bool = False) -> Iterator[tuple[Any, Any]]:
        """Each enum member or boolean, and the parameter value that sends it."""
        for _, flat in self._schemas.branches(schema):
            either = [True, False] if "boolean" in types_of(flat) else []
            members = flat.get("enum", [flat["const"]] if "const" in flat else either)
            yield from ((each, [each] if in_array else each) for each in members if isinstance(each, str | int | float))
            if "items" in flat and not in_array:
                yield from self._choices(flat["items"], in_array=True)

    def _outputs(self) -> Iterator[tuple[Any, Item]]:
        key = self._operation.key
        yield CORRECT, Item(Criterion.STATUS_CLASS, key, status=CORRECT)
        for reply in self._operation.replies:
            yield reply.status, Item(Criterion.STATUS_CODE, key, status=reply.status)
            error_by_default = reply.status == "default" and len(self._operation.replies) > 1
            if error_by_default or self._settings.class_of(reply.status) == ERRONEOUS:
                yield ERRONEOUS, Item(Criterion.STATUS_CLASS, key, status=ERRONEOUS)
        for content in self._contents:
            media_type = essence(content.media_type)
            yield media_type, Item(Criterion.OUTPUT_CONTENT_TYPE, key, media_type=media_type)

    def _properties(self, properties: Properties) -> Iterator[tuple[tuple[str, Slot], Item]]:
        key = self._operation.key
        first: dict[tuple[Slot, ...], str] = {}
        for reply in self._replies:
            for content in reply.contents:
                if is_json(content.media_type) or is_xml(content.media_type) or "*" in content.media_type:
                    slots = properties.of(content.schema)
                    if slots not in first:
                        first[slots] = status = reply.status
                        for slot in slots:
                            yield (status, slot), Item(Criterion.RESPONSE_PROPERTY, key, slot, status=status)
                    self._first_status[id(content)] = first[slots]


def _spelling(value: Any) -> str:
    """Equal for values that a URL cannot tell apart: 1, 1.0 and "1"; true and "True"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value)
    return text.lower() if text in ("True", "False") else text
