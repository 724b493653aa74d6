"""A resource as a read shows it: at its own address, or as an item of its list if it has none."""

from resthound.checks.fields import Item, Path, body_of, pointer
from resthound.checks.findings import Observation, Observations
from resthound.checks.listings.lists import Listing
from resthound.model.http import ABSENT


class View(Item):
    def __init__(self, read: Observation, creation: Observation) -> None:
        listing, self._reply = Listing(read.exchange), read.reply
        self._chosen = ""
        body = body_of(read.exchange)
        if listing and read.operation.partition(" ")[2] == creation.operation.partition(" ")[2]:
            made = Item(creation.exchange)
            key = made.place(listing.key) if listing.key else None
            position = listing.made_by(creation) if key else None
            body = ABSENT if position is None else listing.items[position]
            self._chosen = f"{listing.in_test(read.reply)}.index({creation.reply}.at({pointer(key or ())!a}))"
        self._listing = listing
        self._take(body)

    def in_test(self, place: Path) -> str:
        """The expression for one of its fields in an exported test."""
        if self._chosen:
            return f"{self._listing.in_test(self._reply, place)}[{self._chosen}]"
        return f"{self._reply}.at({pointer(place)!a})"


def view(seen: Observations, read: Observation) -> View:
    """An experiment begins with a creation, and each of its reads is about the latest."""
    earlier = [each for each in seen if each.exchange.id < read.exchange.id] or [read]
    return View(read, next(each for each in reversed(earlier) if each.operation == earlier[0].operation))
