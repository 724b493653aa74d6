"""The graph as it stands before any request, as a list for people to read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from resthound.spec.routes import Route
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.constraints.rulebook import idl_rules
from resthound.tester.graph.offers import Offer

_PRODUCERS_SHOWN = 5
_WEAKEST_SHOWN = 0.6


@dataclass(frozen=True, slots=True)
class Listed:
    producer: str
    consumer: str
    parameter: str
    slot: str  # where the consumer takes it, such as body.items.0.sku
    field: str  # where the producer has it
    score: float
    source: str


def dependencies(routes: Iterable[Route], composer: Composer) -> Iterator[Listed]:
    """The likeliest producers of each input that refers to a resource."""
    for route in routes:
        for slot, field in composer.form(route).inputs.items():
            need = composer.supplies.graph.need(route, field) if len(slot.inner) <= 3 else None
            if need is None or (need.own and need.attribute != "id") or not (need.nouns or need.identifying):
                continue
            producers = composer.supplies.graph.producers(need, _WEAKEST_SHOWN)
            others = [pair for pair in producers if pair[0] is not route and _can_hold(composer, pair[1].offer)]
            for producer, edge in others[:_PRODUCERS_SHOWN]:
                score = round(min(edge.score, 1.0), 2)
                yield Listed(producer.key, route.key, slot.name, str(slot), str(edge.offer), score, edge.source)


def _can_hold(composer: Composer, offer: Offer) -> bool:
    """A schema that requests and replies share has read-only fields, which no request holds."""
    shape = offer.shape
    if not shape.sent or offer.name is None:
        return True
    return shape.slot.child(offer.name) in composer.form(shape.route).inputs


def unreadable_rules(routes: Iterable[Route], composer: Composer) -> Iterator[str]:
    for route in routes:
        if route.operation.dependencies:
            yield from (rule for rule in idl_rules(composer.form(route)) if isinstance(rule, str))
