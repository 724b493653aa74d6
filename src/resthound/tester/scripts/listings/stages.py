"""Makes the items that tell, and reads the list that they are in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from resthound.checks.fields import Item, Path
from resthound.checks.listings.lists import Listing
from resthound.checks.writes.roles import SET_UP
from resthound.model.http import ABSENT
from resthound.model.slots import BODY, Location, Slot
from resthound.spec.routes import Role, Route
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.telling import Teller
from resthound.tester.description.keywords import choices_of, fits
from resthound.tester.scripts.experiments import Experiment
from resthound.tester.scripts.listings.parameters import Query, with_longest_page
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.specimens import Specimens
from resthound.tester.scripts.walking import Walker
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
    walker: Walker

    def __post_init__(self) -> None:
        self._narrowed: set[Route] = set()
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
        first = (yield from self._first(lister, creator, experiment, role)) if creator else None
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
        stage = Stage(experiment, with_longest_page(self.specimens.beside(anchor.draft, lister)), made)
        if made and lister in self._narrowed:
            stage.base = _narrowed(stage.base, made[0].draft)
        if len(made) == ITEMS:
            yield from self._move_on(stage)
        return stage

    def _first(self, lister: Route, creator: Route, experiment: Experiment, role: str) -> Script[Done | None]:
        anew, create = bool(lister.variables) or lister in self._narrowed, self.specimens.create
        first = yield from create(creator, experiment, role, self._values(creator, 0), new_parents=anew)
        if first and not first.ok and anew:
            first = yield from create(creator, experiment, role, self._values(creator, 0))
        if first and not first.ok and creator not in self._plain:
            self._plain.add(creator)
            first = yield from create(creator, experiment, role)
        return first

    def _move_on(self, stage: Stage) -> Script[None]:
        """Where a filter takes a state that only the server sets, an action puts some of the items in another."""
        creator, form = stage.made[0].route, stage.base.form
        given = {each.slot.name for each in self.composer.form(creator).inputs.values()}
        closed = (each for each in form.inputs.values() if choices_of(each.schema) and each.slot.name not in given)
        if not any(Item(stage.made[0].exchange).place((each.slot.name,)) for each in closed):
            return
        below = [each for each in self.world.routes.values() if each.shape.rpartition("/")[0] == f"{creator.home}/{{}}"]
        actions = [each for each in below if each.operation.method == "POST" and not each.operation.body_required]
        for action in [each for each in actions if self.world.operations[each.key].recipes and not each.is_item][:2]:
            for done in (stage.made[0], stage.made[1], stage.made[-1]):
                draft = self.walker.addressing(action, done.made) if done.made else None
                if not ((acted := (yield from stage.experiment.send(draft, SET_UP))) and acted.ok):
                    break
            else:
                return

    def learn_unseen(self, lister: Route) -> bool:
        """For a list that shows none of our items: from now on they get new owners, by which it is filtered."""
        known = lister in self._narrowed
        self._narrowed.add(lister)
        return not known and any(slot.within(BODY) for slot in self._picks(lister))

    def _picks(self, lister: Route) -> Iterable[Slot]:
        creator = self.creator(lister)
        recipe = self.specimens.recipe(creator) if creator else None
        return recipe.draft.picks if recipe else ()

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


def _narrowed(base: Draft, creation: Draft) -> Draft:
    for slot, pick in creation.picks.items():
        if slot.within(BODY) and (own := Slot.of(Location.QUERY, slot.name)) in base.form.inputs:
            return replace(base.with_literal(own, pick.value), picks={**base.picks, own: pick})
    return base
