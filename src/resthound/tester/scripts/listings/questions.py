"""Each question sends its requests to a stage, under the roles by which the check knows them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from resthound.checks.fields import Path, as_moment, as_number, dotted, pointer, scalars, written
from resthound.checks.listings import filters, kinds
from resthound.checks.listings.filters import FILTERED, Filter
from resthound.checks.listings.lists import Listing
from resthound.checks.listings.paging import PAGE, has_ended
from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot
from resthound.tester.description.forms import Input
from resthound.tester.description.keywords import choices_of, coerced, fits
from resthound.tester.scripts.listings.parameters import Ordering, Query, cursors
from resthound.tester.scripts.listings.stages import Stage
from resthound.tester.scripts.script import Script
from resthound.tester.scripts.specimens import Specimens
from resthound.tester.world.drafts import Done, Draft

_PAGES = 3


class Question(Protocol):
    @property
    def kind(self) -> str: ...

    @property
    def about(self) -> str: ...

    @property
    def detail(self) -> str:
        """That of the fault which it may show."""

    def ask(self, stage: Stage, whole: Listing, specimens: Specimens) -> Script[None]: ...


@dataclass(frozen=True)
class Pages:
    """Walks the first pages: by number or offset if it has a `position`, else as each reply leads on."""

    size: Input | None
    count: int  # items on a page
    position: Input | None = None
    numbering: tuple[int, int] = (0, 0)
    kind: str = kinds.PAGING
    role: str = PAGE
    by: Path = ()  # the field, where it is the order across pages that is in question
    query: Query = field(default_factory=dict)

    @property
    def about(self) -> str:
        return pointer(self.by) if self.by else self.size.slot.tokens[0] if self.size else ""

    @property
    def detail(self) -> str:
        return dotted(self.by) if self.by else self.about if self.kind == kinds.LIMIT else ""

    def ask(self, stage: Stage, whole: Listing, specimens: Specimens) -> Script[None]:
        size = {self.size.slot: coerced(self.size.schema, self.count)} if self.size else {}
        first, pages = stage.asking({**self.query, **size}), list[Listing]()
        draft: Draft | None = first
        for index in range(1 if self.kind == kinds.LIMIT else _PAGES):
            if self.position:
                number = self.numbering[0] + index * self.numbering[1]
                draft = first.with_literal(self.position.slot, coerced(self.position.schema, number))
            done = yield from stage.experiment.send(draft, self.role)
            if not done or not done.ok:
                return
            pages.append(Listing(done.exchange, whole))
            if has_ended(pages):
                return
            draft = None if self.position else _onward(first, done, pages[-1], specimens)


def _onward(first: Draft, done: Done, page: Listing, specimens: Specimens) -> Draft | None:
    for slot, query in page.links():
        draft = first
        for name, value in query.items():
            own = Slot.of(Location.QUERY, name)
            if str(first.values.get(own, ABSENT)).lower() != value.lower():
                draft = specimens.taking(draft.with_literal(own, value), own, done, slot.child(f"?{name}"))
        return draft
    takers, bookmarks = cursors(first.form), list(page.bookmarks())
    if len(takers) == 1 and len(bookmarks) == 1 and fits(takers[0].schema, coerced(takers[0].schema, bookmarks[0][1])):
        return specimens.taking(
            first.with_literal(takers[0].slot, bookmarks[0][1]), takers[0].slot, done, bookmarks[0][0]
        )
    return None


@dataclass(frozen=True)
class Sorting:
    ordering: Ordering
    kind: str = kinds.ORDER

    @property
    def about(self) -> str:
        return pointer(self.ordering.field)

    @property
    def detail(self) -> str:
        return dotted(self.ordering.field)

    def ask(self, stage: Stage, whole: Listing, specimens: Specimens) -> Script[None]:
        for role, query in self.ordering.queries.items():
            yield from stage.ask(query, role)


@dataclass(frozen=True)
class Filtering:
    rule: Filter
    kind: str = kinds.FILTER

    @property
    def about(self) -> str:
        return self.rule.about

    @property
    def detail(self) -> str:
        return self.rule.name

    def ask(self, stage: Stage, whole: Listing, specimens: Specimens) -> Script[None]:
        for draft in self.drafts(stage, whole, specimens):
            yield from stage.experiment.send(draft, FILTERED)

    def drafts(self, stage: Stage, whole: Listing, specimens: Specimens) -> Iterator[Draft]:
        """For a bound, a value in the middle. Else two values, first the commonest among our own items."""
        form, rule = stage.base.form, self.rule
        slot = rule.slot.child(0) if rule.slot.child(0) in form.inputs else rule.slot
        schema = form.schema_of(slot)
        sources = {repr(value): (done, place) for value, done, place in stage.ours(rule.field)}
        listed = [
            part for held in whole.column(rule.field) for _, part in scalars(held) if part not in (None, ABSENT, "")
        ]
        ours = [part for value, _, _ in stage.ours(rule.field) for _, part in scalars(value) if part in listed]
        usable = [each for each in dict.fromkeys([*ours, *listed]) if fits(schema, _as_sent(schema, each))]
        if rule.relation in (filters.EQUAL, filters.HOLDS):
            chosen = sorted(usable, key=lambda each: -ours.count(each))[:2]
        else:
            ranked = sorted([each for each in usable if each in ours] or usable, key=_rank)
            chosen = ranked[len(ranked) // 2 :][:1]
        for value in chosen:
            draft = stage.base.with_literal(slot, _as_sent(schema, value))
            done, place = sources.get(repr(value), (None, slot))
            if done and not choices_of(schema) and _as_sent(schema, value) == value and _varies(done, value):
                draft = specimens.taking(draft, slot, done, place)
            yield draft


def _varies(creation: Done, value: Any) -> bool:
    """Whether a replay gets another: the server chose it, or it names another resource."""
    picked = any(pick.value == value for pick in creation.draft.picks.values())
    return picked or value not in written(creation.draft.values).values()


def _as_sent(schema: Any, value: Any) -> Any:
    return value[:10] if schema.get("format") == "date" and as_moment(value) else coerced(schema, value)


def _rank(value: Any) -> float:
    moment = as_moment(value)
    return moment.timestamp() if moment else as_number(value) or 0
