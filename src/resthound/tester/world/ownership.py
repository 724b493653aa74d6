"""Which values are the run's own: the keys of what it provably created, and no other.

A reply does not prove a creation, whatever its status. It may show a row that was found, overwritten or only referred
to. A name that we made up is ours, since nothing had it before. A key that the server chose is ours once a control
has shown that the operation gives a new one each time.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice
from typing import Any

from resthound.model.slots import Slot, value_at
from resthound.spec.names import IDENTIFIERS, Words, words
from resthound.spec.routes import Route
from resthound.tester.description.routes import concerns_login
from resthound.tester.world.drafts import Done
from resthound.tester.world.resources import Claim, Resource

_MOST_REMEMBERED = 20_000  # of each kind of value that replies showed of other rows
_MOST_OBJECTS = 2000  # read from one reply
_UNIQUE_AMONG = 3  # rows, whose values must all differ for a field to pass for a key
_GLOBALLY_UNIQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w-]{20,}")  # a UUID, an ObjectId, a ULID


@dataclass(frozen=True, slots=True)
class Key:
    """One value by which one of the run's resources is named."""

    resource: Resource
    route: Route  # that created it
    field: Words
    scope: Mapping[str, str]  # the path values that it was created under, by place
    unique: bool  # it names nothing else, wherever it is sent


class Ownership:
    def __init__(self) -> None:
        self._keys: defaultdict[str, list[Key]] = defaultdict(list)
        self._creators: dict[
            Route, tuple[int, frozenset[Words]]
        ] = {}  # the status, and the keys that are new each time
        self._names: set[str] = set()
        self._accounts: set[str] = set()
        self._unique_fields: set[tuple[str, str, str]] = set()  # home, field and value
        self._ids: set[tuple[str, str]] = set()  # home and value

    def keys(self, value: Any) -> Sequence[Key]:
        return self._keys.get(str(value), ()) if type(value) in (str, int) else ()

    def is_unique(self, value: Any) -> bool:
        return any(key.unique for key in self.keys(value))

    def names_account(self, value: str) -> bool:
        return value in self._accounts and not self.is_unique(value)

    def names_other(self, route: Route, slot: Slot, value: str) -> bool:
        """Whether replies have shown the text as the name of something that is not ours."""
        listed = route not in self._creators and (route.home, slot.name, value) in self._unique_fields
        return (listed or value in self._names) and not self.is_unique(value)

    def is_proved(self, route: Route) -> bool:
        return route in self._creators

    def was_listed(self, done: Done, claim: Claim) -> bool:
        """Whether a read had shown a row with that id before."""
        ids = (value for name, value in claim.keys.items() if name[-1:] in (("id",), ("uuid",)))
        return not done.route.variables and any(
            (done.route.home, value) in self._ids and not self.keys(value) for value in ids
        )

    def prove(self, route: Route, status: int, fields: Iterable[Words]) -> None:
        self._creators[route] = status, frozenset(fields)

    def take(self, done: Done, claim: Claim) -> bool:
        """Makes the claimed resource's keys our own, if its creation is proved."""
        route, values = done.route, done.draft.values
        status, fields = self._creators.get(route, (0, frozenset()))
        chosen = {name: value for name, value in claim.keys.items() if name in fields}
        made_up = {words(slot.name): str(value_at(values, slot)) for slot in done.draft.made_up}
        named = route.is_item and route.variables[-1].slot in done.draft.made_up
        if named or set(made_up.values()).issuperset(claim.keys.values()):
            proved = bool(made_up)
        else:
            contradicted = any(value != claim.keys.get(name, value) for name, value in made_up.items())
            proved = bool(chosen) and status == done.exchange.status and not (contradicted and self._is_shown(claim))
        if proved := proved and not self.was_listed(done, claim):
            scope = {each.place: str(values.get(each.slot)) for each in route.variables}
            for name, value in [*made_up.items(), *chosen.items()]:
                unique = value in made_up.values() or bool(_GLOBALLY_UNIQUE.fullmatch(value))
                self._keys[value].append(Key(claim.resource, route, name, scope, unique))
        return proved

    def rename(self, done: Done, resource: Resource) -> None:
        """A name that we made up for a resource of ours is its key from now on."""
        if resource.birth is None:
            return
        for slot in done.draft.made_up:
            key = Key(resource, resource.birth.route, words(slot.name), {}, unique=True)
            self._keys[str(value_at(done.draft.values, slot))].append(key)

    def _is_shown(self, claim: Claim) -> bool:
        return not self._names.isdisjoint(claim.keys.values())

    def note_existing(self, done: Done, body: Any) -> None:
        """Takes in what a read showed."""
        home, accounts, pending = done.route.home, concerns_login(done.route.subject), [body]
        for part in islice(pending, _MOST_OBJECTS):
            if isinstance(part, list):
                rows = [row for row in part[:_MOST_OBJECTS] if isinstance(row, dict)]
                _add(self._unique_fields, ((home, *pair) for pair in _unique_texts(rows)))
                _add(self._ids, ((home, str(row["id"])) for row in rows if "id" in row))
                pending += rows
            elif isinstance(part, dict):
                pending += [each for each in part.values() if isinstance(each, dict | list)]
                names = [each for name, each in part.items() if type(each) is str and each and _identifies(name)]
                _add(self._names, names)
                _add(self._accounts, names if accounts else ())

    def keep_only(self, resources: Set[Resource]) -> None:
        kept = ((value, [key for key in keys if key.resource in resources]) for value, keys in self._keys.items())
        self._keys = defaultdict(list, {value: keys for value, keys in kept if keys})


def claim_of(done: Done, resource: Resource, item_variables: Set[Words]) -> Claim:
    """`item_variables` are the names by which paths call the items of the operation's collection."""
    shown = [record for record in resource.records if record.exchange == done.id and not record.shape.sent]
    made_up = [value_at(done.draft.values, slot) for slot in done.draft.made_up]

    # An envelope may have an id of its own, so the object that holds our names goes first, and then the inner one.
    objects = [
        record for record in shown if isinstance(record.data, dict) and keys_in(record.data, done.route, item_variables)
    ]
    best = max(
        objects,
        key=lambda each: (
            any(value in made_up for value in each.data.values()),
            "meta" not in each.slot.name,
            len(each.slot.tokens),
        ),
        default=None,
    )
    keys = keys_in(best.data, done.route, item_variables) if best else {}
    for record in [each for each in shown if not isinstance(each.data, dict)][-1:]:
        keys[()] = str(record.data)
    return Claim(resource, keys)


def keys_in(data: dict[str, Any], route: Route, item_variables: Set[Words]) -> dict[Words, str]:
    """The fields that name the object itself: a transfer's `id` or `transfer_id`, but not its `user_id`."""
    fields = {words(name): str(value) for name, value in data.items() if type(value) in (str, int) and words(name)}
    own = {name for name in fields if name[-1] in IDENTIFIERS and set(route.subject).issuperset(name[:-1])}
    return {name: value for name, value in fields.items() if name in own or name in item_variables}


def _identifies(name: str) -> bool:
    return (words(name) or ("",))[-1] in IDENTIFIERS


def _unique_texts(rows: Sequence[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    for name in rows[0] if len(rows) >= _UNIQUE_AMONG else ():
        texts = {text for row in rows if type(text := row.get(name)) is str and len(text) < 100}
        if len(texts) == len(rows):
            yield from ((name, text) for text in texts)


def _add(known: set[Any], more: Iterable[Any]) -> None:
    if len(known) < _MOST_REMEMBERED:
        known.update(more)
