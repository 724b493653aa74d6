"""How likely it is that a field holds what an input needs, from 0 to a little over 1."""

from resthound.spec.names import IDENTIFIERS, Words
from resthound.tester import tuning
from resthound.tester.graph.needs import Need
from resthound.tester.graph.offers import Offer
from resthound.tester.vocabulary import AMBIGUOUS


def is_ambiguous(name: Words) -> bool:
    """Whether every kind of resource has a field of this name, so that sharing it means nothing."""
    return len(name) == 1 and name[0] in AMBIGUOUS


def affinity(need: Need, offer: Offer) -> float:
    shape = offer.shape
    if need.variable and shape.place == need.variable[0]:
        return tuning.SAME_PLACE
    if offer.kind == "string" and need.kind in ("integer", "number") and offer.words[-1:] not in ((), ("id",)):
        return 0
    nouns = dict(need.nouns)
    about = max(
        (nouns.get(noun, 0) * (tuning.MODIFIER_FIT if noun == shape.modifier else 1) for noun in shape.nouns), default=0
    )
    if need.variable and shape.main and shape.route.home == need.variable[1] and not shape.place:
        about = max(about + tuning.SAME_HOME_BONUS, tuning.SAME_HOME_FIT)
    attribute = offer.words[-1] if offer.words and offer.words[-1] in IDENTIFIERS else None
    qualifier = offer.words[:-1] if attribute else offer.words
    if not offer.words:
        score = about * tuning.BARE_VALUE_FIT
    elif attribute and (not qualifier or qualifier[-1] in shape.nouns):  # the object's own identifier
        score = about * _fit(need, attribute, offer.kind)
    elif attribute == "name" and about and len(qualifier) == 1 and qualifier[-1] not in nouns:  # `tag_name`
        score = about * tuning.QUALIFIED_NAME_FIT * _fit(need, attribute, offer.kind)
    else:  # a reference to another resource, such as `projectId` or `default_branch`
        score = nouns.get(qualifier[-1], 0) * tuning.REFERENCE_FIT * _fit(need, attribute, offer.kind)
    if offer.words == need.words and (about or not is_ambiguous(need.words)):
        score = max(
            score,
            (tuning.SAME_IDENTIFIER_FIT if need.identifying else tuning.SAME_NAME_FIT) + tuning.SAME_NOUN_BONUS * about,
        )
        if need.identifying and (offer.name or "").startswith("?"):  # a link holds it so that it will be sent back
            score = max(score, tuning.LINK_PARAMETER_FIT)
    if need.variable and any(noun in shape.route.vocabulary for noun in nouns.keys() - shape.nouns):
        score *= (
            tuning.SHARED_WORD_FACTOR
        )  # of two kinds of token, /invite/{token} takes the one from /invite-links/tokens
    return score * _kinship(need, offer)


def _fit(need: Need, attribute: str | None, kind: str | None) -> float:
    if attribute is None:
        return tuning.PLAIN_FIELD_FIT
    if need.attribute == attribute:
        return 1.0
    if need.attribute is not None:
        return tuning.AKIN.get(need.attribute, {}).get(attribute, tuning.OTHER_IDENTIFIER_FIT * IDENTIFIERS[attribute])
    return IDENTIFIERS[attribute] * (tuning.NUMBER_AS_TEXT_FIT if need.kind == "string" and kind == "integer" else 1.0)


def _kinship(need: Need, offer: Offer) -> float:
    """A variable is best filled from under the same parents: a repository's hook is not an organisation's."""
    parents = offer.shape.route.variables
    if not need.variable or not parents or not offer.shape.main:
        return 1.0
    return tuning.SAME_PARENT_FACTOR if need.variable[0].startswith(parents[0].place) else tuning.OTHER_PARENT_FACTOR
