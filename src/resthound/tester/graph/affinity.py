"""How likely it is that a field holds what an input needs, from 0 to a little over 1."""

from resthound.tester.description.names import IDENTIFIERS, Words
from resthound.tester.graph.needs import Need
from resthound.tester.graph.offers import Offer

SAME_PLACE = 1.25
_AKIN = {
    "index": {"number": 0.95, "id": 0.75},
    "number": {"index": 0.9, "id": 0.75},
    "id": {"uuid": 0.85, "key": 0.7, "number": 0.7, "name": 0.65},
    "uuid": {"id": 0.9},
    "name": {"login": 0.95, "slug": 0.8, "key": 0.75, "title": 0.7, "id": 0.62},
    "slug": {"name": 0.75},
    "ref": {"name": 0.8, "sha": 0.8},
    "token": {"secret": 0.85},
    "sha": {"hash": 0.9, "id": 0.6},
}
_AMBIGUOUS = frozenset({"id", "uuid", "name", "key", "number", "index", "value", "title", "path"})


def is_ambiguous(name: Words) -> bool:
    """Whether every kind of resource has a field of this name, so that sharing it means nothing."""
    return len(name) == 1 and name[0] in _AMBIGUOUS


def affinity(need: Need, offer: Offer) -> float:
    shape = offer.shape
    if need.variable and shape.place == need.variable[0]:
        return SAME_PLACE
    if offer.kind == "string" and need.kind in ("integer", "number") and offer.words[-1:] not in ((), ("id",)):
        return 0
    nouns = dict(need.nouns)
    about = max((nouns.get(noun, 0) * (0.7 if noun == shape.modifier else 1) for noun in shape.nouns), default=0)
    if need.variable and shape.main and shape.route.home == need.variable[1] and not shape.place:
        about = max(about + 0.1, 0.85)
    attribute = offer.words[-1] if offer.words and offer.words[-1] in IDENTIFIERS else None
    qualifier = offer.words[:-1] if attribute else offer.words
    if not offer.words:
        score = about * 0.85
    elif attribute and (not qualifier or qualifier[-1] in shape.nouns):  # the object's own identifier
        score = about * _fit(need, attribute, offer.kind)
    elif attribute == "name" and about and len(qualifier) == 1 and qualifier[-1] not in nouns:  # `tag_name`
        score = about * 0.5 * _fit(need, attribute, offer.kind)
    else:  # a reference to another resource, such as `projectId` or `default_branch`
        score = nouns.get(qualifier[-1], 0) * 0.7 * _fit(need, attribute, offer.kind)
    if offer.words == need.words and (about or not is_ambiguous(need.words)):
        score = max(score, (0.68 if need.identifying else 0.42) + 0.3 * about)
        if need.identifying and (offer.name or "").startswith("?"):  # a link holds it so that it will be sent back
            score = max(score, 0.9)
    if need.variable and any(noun in shape.route.vocabulary for noun in nouns.keys() - shape.nouns):
        score *= 1.06  # of two kinds of token, /invite/{token} takes the one from /invite-links/tokens
    return score * _kinship(need, offer)


def _fit(need: Need, attribute: str | None, kind: str | None) -> float:
    if attribute is None:
        return 0.9
    if need.attribute == attribute:
        return 1.0
    if need.attribute is not None:
        return _AKIN.get(need.attribute, {}).get(attribute, 0.55 * IDENTIFIERS[attribute])
    return IDENTIFIERS[attribute] * (0.65 if need.kind == "string" and kind == "integer" else 1.0)


def _kinship(need: Need, offer: Offer) -> float:
    """A variable is best filled from under the same parents: a repository's hook is not an organisation's."""
    parents = offer.shape.route.variables
    if not need.variable or not parents or not offer.shape.main:
        return 1.0
    return 1.03 if need.variable[0].startswith(parents[0].place) else 0.9
