"""Ties an input to something in the resource that the path names: its id, its version, its ETag, its total."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from resthound.model.http import ABSENT
from resthound.model.slots import Location, Slot, value_at, with_value
from resthound.spec.names import Words, head_noun, words
from resthound.spec.routes import Role, Route
from resthound.tester.compose.sources import fitting
from resthound.tester.description.forms import Form
from resthound.tester.vocabulary import AS_IT_IS, ENVELOPES, VERSIONS
from resthound.tester.world.drafts import Draft
from resthound.tester.world.latest import ETAG, LAST_MODIFIED, Carried, Latest

IF_MATCH = Slot.of(Location.HEADER, "If-Match")
_PRECONDITIONS = {"if-match": ETAG, "if-unmodified-since": LAST_MODIFIED}


class Carrier:
    def __init__(self, latest: Latest) -> None:
        self._latest = latest
        self._by_name: dict[Form, list[Slot]] = {}
        self._learned: defaultdict[Route, dict[Slot, Slot]] = defaultdict(dict)

    def tie(self, route: Route, ties: Mapping[Slot, Slot]) -> None:
        """From now on these inputs are always sent, each with what replies show at that place."""
        self._learned[route].update(ties)

    def ties(self, route: Route) -> Mapping[Slot, Slot]:
        return self._learned.get(route, {})

    def carry(self, draft: Draft, only: Iterable[Slot] | None = None) -> Draft:
        """The draft with current values in its tied inputs, or in `only` these of them."""
        learned = self.ties(draft.route)
        for slot in dict.fromkeys([*self._named(draft.form), *learned]) if only is None else only:
            if slot in learned or value_at(draft.values, slot) is not ABSENT:
                source = learned.get(slot) or self.namesake(draft, slot)
                draft = self.copying(draft, slot, source) if source else self._with_path_id(draft, slot)
        return draft

    def copying(self, draft: Draft, slot: Slot, source: Slot) -> Draft:
        """With the resource's value in the input, if it has one that fits."""
        pick = self._latest.pick(draft, source)
        if pick is None and source == ETAG:
            return draft.with_literal(slot, "*")  # which any version matches
        return _with_pick(draft, slot, pick) if pick else draft

    def has_version(self, draft: Draft) -> bool:
        """Whether the request holds something that goes stale when the resource changes."""
        tied = (*self._named(draft.form), *self.ties(draft.route))
        return any(
            _plain_name(draft.route, each) != ("id",) and value_at(draft.values, each) is not ABSENT for each in tied
        )

    def namesake(self, draft: Draft, slot: Slot) -> Slot | None:
        """The resource's field of the input's name: `version` for `expectedVersion`, `id` for `newsId`."""
        if slot.location is Location.HEADER and slot.name.lower() in _PRECONDITIONS:
            return _PRECONDITIONS[slot.name.lower()]
        name = _plain_name(draft.route, slot)
        alike = [each for each in self._latest.fields(draft) if _plain_name(draft.route, each) == name]
        found = min(alike, key=lambda each: (each.tokens != slot.tokens, each.name != slot.name), default=None)
        if found and name == ("id",) and _holders(draft.route, found) != _holders(draft.route, slot):
            return None  # that of an owner, say
        return found or (ETAG if name in (("etag",), ("e", "tag")) else None)

    def _with_path_id(self, draft: Draft, slot: Slot) -> Draft:
        """For a resource that no reply has shown, the path tells the id."""
        route = draft.route
        if (
            not route.is_item
            or _plain_name(route, slot) != ("id",)
            or words(route.variables[-1].slot.name)[-1:] != ("id",)
        ):
            return draft
        if pick := draft.picks.get(variable := route.variables[-1].slot):
            return _with_pick(draft, slot, Carried(pick.record, pick.name))
        same = [] if variable in draft.invented else fitting([draft.values.get(variable)], draft.form.schema_of(slot))
        return draft.with_literal(slot, same[0]) if same else draft

    def _named(self, form: Form) -> list[Slot]:
        """The inputs whose names say that they are tied."""
        if form not in self._by_name:
            self._by_name[form] = [slot for slot in form.inputs if _is_tied(form.route, slot)]
        return self._by_name[form]


def carried(draft: Draft) -> list[Slot]:
    """The inputs that still hold what was carried into them. A script may have set others on purpose."""
    any_tag = [slot for slot, value in draft.values.items() if value == "*" and slot.name.lower() == "if-match"]
    return [*any_tag, *(slot for slot, pick in draft.picks.items() if isinstance(pick, Carried))]


def _with_pick(draft: Draft, slot: Slot, pick: Carried) -> Draft:
    for value in fitting([pick.value], draft.form.schema_of(slot)):
        values, picks = with_value(draft.values, slot, value), {**draft.picks, slot: pick}
        return replace(draft, values=values, picks=picks, invented=draft.invented - {slot})
    return draft


def _is_tied(route: Route, slot: Slot) -> bool:
    if slot.location is Location.HEADER:
        return slot.name.lower() in _PRECONDITIONS
    if slot.location is Location.PATH or route.role in (Role.READ, Role.CREATE) or "0" in slot.tokens:
        return False
    name = _plain_name(route, slot)
    if name == ("id",):
        return route.is_item and slot.location is Location.BODY and not _holders(route, slot)
    return name in VERSIONS or (bool(name) and words(slot.name)[0] in AS_IT_IS)


def _plain_name(route: Route, slot: Slot) -> Words:
    name = words(slot.name)
    while len(name) > 1 and (name[0] in AS_IT_IS or name[0] in route.subject):
        name = name[1:]
    return name


def _holders(route: Route, slot: Slot) -> list[str]:
    """The objects around a field that are something else than the resource."""
    nouns = (head_noun(token) for token in slot.tokens[:-1] if token not in ENVELOPES)
    return [noun for noun in nouns if noun and noun not in route.subject]
