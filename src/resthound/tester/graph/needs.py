"""What an input asks for, read from its name, its place in the path and its description."""

import re

from msgspec import Struct

from resthound.model.slots import Location
from resthound.spec.names import IDENTIFIERS, PACKAGING, Words, head_noun, words
from resthound.spec.routes import Role, Route, Variable
from resthound.tester import tuning
from resthound.tester.description.forms import Input
from resthound.tester.vocabulary import FILLERS, NOT_REFERENCES, PEOPLE


class Need(Struct, frozen=True, cache_hash=True):
    words: Words
    nouns: tuple[tuple[str, float], ...]  # the resources that it may refer to, and how surely
    attribute: str | None  # which identifier of theirs, if it says
    kind: str | None  # its JSON type
    variable: tuple[str, str | None] | None = None  # a path variable's place, and the collection whose item it names
    own: bool = False  # it names the very resource that the operation makes or changes

    @property
    def identifying(self) -> bool:
        return self.attribute is not None or self.variable is not None


def need_of(route: Route, field: Input, resources: frozenset[str]) -> Need | None:
    """None for an input that no other operation can supply. `resources` are the nouns of the API's paths."""
    if field.kind not in ("string", "integer", "number", None) or "enum" in field.schema or "const" in field.schema:
        return None
    name = tuple(word for word in field.words if word not in FILLERS) or route.subject
    if not name:
        return None
    variable = next((each for each in route.variables if each.slot == field.slot), None)
    attribute = name[-1] if name[-1] in IDENTIFIERS else None
    qualifier = name[:-1] if attribute else name
    described = words(field.description) if len(field.description) < 30 else ()
    if name == ("id",) and described[-1:] in (("email",), ("name",), ("slug",)):
        name, attribute, qualifier = described[-2:], described[-1], described[-2:-1]
    nouns: dict[str, float] = {}
    if variable is not None or name[-1] not in NOT_REFERENCES:
        if attribute or variable or name[-1] not in resources:
            nouns |= dict.fromkeys(_described(field.description, resources), tuning.MENTIONED_NOUN)
        nouns |= dict.fromkeys((word for word in qualifier if word in resources), tuning.MENTIONED_NOUN)
        nouns |= dict.fromkeys(qualifier[-1:], 1.0)
    own = False
    if variable is not None:
        _add_context(nouns, variable, named=bool(qualifier))
    elif attribute and not qualifier:
        own = _add_holder(nouns, route, field)
    elif attribute:
        own = qualifier[-1:] == route.subject[-1:] and field.slot.location is Location.BODY
    if attribute in resources:
        nouns.setdefault(attribute, tuning.SURE_NOUN)
    if people := [weight for noun, weight in nouns.items() if noun in PEOPLE]:
        nouns = {**dict.fromkeys(("user", "account"), max(people) * tuning.PERSON_AS_USER), **nouns}
    own = own or (name[0] == "new" and variable is None)
    place = (variable.place, variable.collection if variable.context else None) if variable else None
    return Need(name, tuple(sorted(nouns.items())), attribute, field.kind, place, own and route.role is not Role.READ)


def _described(description: str, resources: frozenset[str]) -> list[str]:
    """The first resources that a description names: "the head branch", "name of the user"."""
    opening = re.split(r"[.,;]| (?:to|for|that|which|if|in|on) ", description, maxsplit=1)[0][:80]
    return [word for word in words(opening) if word in resources and word not in IDENTIFIERS][:3]


def _add_context(nouns: dict[str, float], variable: Variable, *, named: bool) -> None:
    for word in variable.context:
        weight = (1.0 if word == variable.context[-1] else tuning.QUALIFYING_NOUN) * (
            tuning.CONTEXT_OF_NAMED_VARIABLE if named else 1.0
        )
        nouns[word] = max(nouns.get(word, 0), weight)


def _add_holder(nouns: dict[str, float], route: Route, field: Input) -> bool:
    """A bare `id` or `name` belongs to the object that holds it. True if that is the operation's own resource."""
    holders = [head_noun(token) for token in field.slot.tokens if not token.isdecimal()][:-1]
    holder = next((noun for noun in reversed(holders) if noun), None)
    if holder is not None:
        nouns[holder] = tuning.SURE_NOUN
    else:
        nouns |= dict.fromkeys((word for word in route.subject if word not in PACKAGING), tuning.SURE_NOUN)
    if field.owner and (noun := head_noun(field.owner)):
        nouns[noun] = tuning.SURE_NOUN
    is_own = holder is None or (holder,) == route.subject[-1:]
    return is_own and field.slot.location is Location.BODY and route.role in (Role.CREATE, Role.WRITE)
