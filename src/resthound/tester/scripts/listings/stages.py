"""Makes the items that tell, and reads the list that they are in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from resthound.checks.fields import Item, Path
from resthound.checks.listings.lists import Listing
from resthound.checks.writes.roles import SET_UP
from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot
from resthound.spec.routes import Role, Route
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.telling import Teller
from resthound.tester.description.keywords import choices_of, fits
from resthound.tester.scripts.experiments import Experiment
from resthound.tester.scripts.listings.parameters import Query, with_longest_page
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.specimens import Specimens
from resthound.tester.world.drafts import Done, Draft
from resthound.tester.world.world import World

ITEMS = 5  # three pages of two, the last one short
# Neither rising nor falling, in another order as texts, and with a tie at the end of the first page.
_NUMBERS = ((45, 20, 3, 100, 20), (4, 3, 1, 5, 3))
_INITIALS = "mcxfs"
_TURNS = (0, 1, 0, 0, 1)


@dataclass(slots=True)
class Stage:
    experiment: Experiment
    base: Draft  # asks for as much of the list as it gives
    made: list[Done] = field(default_factory=list)

    def asking(self, query: Query) -> Draft:
        draft = self.base
        for slot, value in query.items():
            draft = draft.with_literal(slot, value)
        return draft

    def ask(self, query: Query, role: str, pause: float = 0) -> Script[Done | None]:
        return (yield from self.experiment.send(self.asking(query), role, pause=pause))

    def ours(self, place: Path) -> Iterator[tuple[Any, Done, Slot]]:
        """What each of our items holds in a field, and where the reply to its creation says so."""
        for done in self.made:
            item = Item(done.exchange)
            if (found := item.place(place)) and item.at(found) is not None:
                yield item.at(found), done, Slot.of(Location.BODY, *found)


@dataclass
class Stages:
    world: World
    composer: Composer
    teller: Teller
    specimens: Specimens

    def __post_init__(self) -> None:
        self._plain: set[Route] = set()  # creators that refuse the values that tell
        self._like: dict[Route, dict[int, int]] = {}  # for an item that its list hid, one whose states it is to share

    def recipe(self, lister: Route) -> Done | None:
        recipes = self.world.operations[lister.key].recipes
        lists = (each for each in recipes if Listing(each.exchange))
        return max(lists, key=lambda each: (each.draft.is_live(), len(Listing(each.exchange).items)), default=None)

    def creator(self, lister: Route) -> Route | None:
        routes = (
            each for each in self.world.routes.values() if each.home == lister.home and each.role is not Role.READ
        )
        return next((each for each in routes if self.specimens.recipe(each)), None)

    def stage(self, lister: Route, experiment: Experiment, count: int, role: str = SET_UP) -> Script[Stage | None]:
        """With so many new items, if the run can make them, and under a new parent if the list has one."""
        creator, made = self.creator(lister) if count else None, list[Done]()
        anew = bool(lister.variables)
        first = creator and (
            yield from self.specimens.create(creator, experiment, role, self._values(creator, 0), new_parents=anew)
        )
        if creator and first and not first.ok and creator not in self._plain:
            self._plain.add(creator)
            first = yield from self.specimens.create(creator, experiment, role, new_parents=anew)
        if first and first.made:
            made.append(first)
            for index in range(1, count):
                draft = self.specimens.filled(self.composer.again(first.draft))
                draft = self.teller.setting(draft, list(self._values(first.route, index).items()))
                if (done := (yield from experiment.send(draft, role))) and done.made:
                    made.append(done)
        anchor = made[0] if made else self.recipe(lister)
        if anchor is None or not anchor.draft.is_live():
            return None
        return Stage(experiment, with_longest_page(self.specimens.beside(anchor.draft, lister)), made)

    def learn_hidden(self, creator: Route, shown: Sequence[int]) -> bool:
        """A list may hide items in some states, such as drafts. True if the next items will be in others."""
        if creator in self._like or not shown or len(shown) == ITEMS:
            return False
        self._like[creator] = {index: shown[index % len(shown)] for index in range(ITEMS) if index not in shown}
        return True

    def twin(self, original: Done) -> Draft:
        """The same request with other texts."""
        draft = self.composer.again(original.draft)
        prose = [each for each in self.teller.fields(draft.form) if self.teller.is_prose(each)]
        values = ((each.slot, self.teller.other(draft.form, each)) for each in prose if each.required)
        return self.teller.setting(draft, [(slot, value) for slot, value in values if value is not ABSENT])

    def _values(self, creator: Route, index: int) -> dict[Slot, Any]:
        form, values = self.composer.form(creator), dict[Slot, Any]()
        like = self._like.get(creator, {}).get(index, index)
        for at, each in enumerate(self.teller.fields(form) if creator not in self._plain else ()):
            schema, turn = each.schema, _TURNS[(like + at) % ITEMS]
            if not each.required and not self.specimens.takes_everything(creator):
                continue
            if choices := [choice for choice in choices_of(schema) if choice is not None]:
                values[each.slot] = choices[(turn + 2 * (like == ITEMS - 1)) % len(choices)]
            elif each.kind == "boolean":
                values[each.slot] = bool(turn) != bool(schema.get("default"))
            elif each.kind in ("integer", "number"):
                row = next((row for row in _NUMBERS if all(fits(schema, number) for number in row)), None)
                values[each.slot] = row[(index + at * (at > 3)) % ITEMS] if row else ABSENT
            elif self.teller.is_prose(each) and fits(schema, text := _INITIALS[index] + self.teller.chance.word(8)):
                values[each.slot] = text
        return {slot: value for slot, value in values.items() if value is not ABSENT}
