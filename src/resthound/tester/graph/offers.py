"""What operations give: kinds of object, documented or seen, and their fields."""

import re
from dataclasses import dataclass, field

from resthound.model.slots import Location, Slot
from resthound.spec.names import PACKAGING, Words, head_noun, words
from resthound.spec.routes import Route
from resthound.tester.vocabulary import PEOPLE

LOCATION = Slot.of(Location.HEADER, "Location")  # stands for the last segment of its path
HEADERS = Slot(Location.HEADER)  # a reply's headers, as the fields of one object
# What HTTP and its gateways say of the reply itself, and no input wants back.
_OF_THE_REPLY = re.compile(
    r"(?i)(content-|access-control-|cache-|accept|last-modified|www-).*|date|server|connection|expires|vary|link|allow"
    r"|location|etag|age|via|set-cookie|retry-after|.*(rate-?limit|request-?id|correlation|trace|idempoten).*"
)


@dataclass(slots=True, eq=False)
class Shape:
    """The objects at one position of one operation's requests or responses, or the known values of one path place."""

    route: Route
    slot: Slot  # generic
    sent: bool
    nouns: frozenset[str]
    main: bool  # they are the items of the route's own collection, not something inside those
    place: str | None = None
    modifier: str | None = None  # a noun that only qualifies another: a "feature type" is no feature
    offers: dict[str | None, "Offer"] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Offer:
    shape: Shape
    name: str | None  # None when the "object" is a bare value, as in a list of names or a Location header
    words: Words
    kind: str | None

    def __str__(self) -> str:
        slot = self.shape.slot if self.name is None else self.shape.slot.child(self.name)
        return f"{'request' if self.shape.sent else 'response'} {slot}"


def shape_of(route: Route, slot: Slot, *, sent: bool, schema_name: str | None) -> Shape:
    names = [token for token in slot.inner if not token.isdecimal()]
    subject = [word for word in route.subject if word not in PACKAGING] or list(route.subject)
    holder = next((noun for noun in map(head_noun, reversed(names)) if noun), None)
    main = holder is None or (len(names) <= 2 and holder in route.subject)
    nouns = set(subject[-1:] if main else [holder])
    if schema_name and (noun := head_noun(schema_name)):
        nouns.add(noun)
    if not PEOPLE.isdisjoint(nouns):
        nouns.add("user")
    modifier = next((noun for noun in subject[-2:-1] if main and noun not in nouns), None)
    return Shape(route, slot, sent, frozenset(filter(None, (*nouns, modifier))), main, modifier=modifier)


def offer_of(shape: Shape, name: str | None, kind: str | None) -> Offer:
    return Offer(shape, name, words(name) if name else (), kind)


def may_be_sent_back(header: str) -> bool:
    return not _OF_THE_REPLY.fullmatch(header)
