"""Rules from English sentences, as found both in descriptions and in any framework's error messages."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from resthound.model.constraints import (
    Comparator,
    Compare,
    Fits,
    Moment,
    Not,
    Present,
    Rule,
    any_of,
    implies,
    only_one,
    zero_or_one,
)
from resthound.model.slots import Slot

# The inputs that a text names, in order.
Mentions = Callable[[str], Sequence[Slot]]


def _phrase(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("NUM", r"[`'\"]?(-?\d{1,18}(?:\.\d{1,9})?)(?![\d:/-])[`'\"]?"), re.I)


_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.;!])\s+|\n+|,\s*(?=\[\w+\]:)|\s+(?=You sent)")
REQUIRED = _phrase(
    r"(?<!not )\brequired\b|\bmissing\b|\bmandatory\b|(?:not|n't|cannot) be (?:null|empty|blank)"
    r"|(?:is|are) (?:empty|blank)|must (?:be (?:provided|specified|set|present|given|defined)|have an?\b)"
    r"|(?:must|please) (?:provide|specify|include|enter)|not (?:present|provided)|no \w+ (?:provided|specified|given)"
)
_FORBIDDEN = _phrase(
    r"(?:unknown|unrecogni[sz]ed|unexpected|additional|extra) (?:field|propert|param|key|input|argument)"
    r"|(?:is|are) not (?:allowed|permitted)(?! to)|read[- ]?only|(?:not|cannot) be (?:set|changed|modified|updated)"
)
_EXCLUSIVE = _phrase(
    r"mutually exclusive|(?:not|n't) be (?:used|combined|set|specified|given) (?:together|with)|not both|only one of"
    r"|at most one of|incompatible with|conflicts with|(?:cannot|can't) (?:use|specify|set|have) both"
)
_EXACTLY_ONE = _phrase(r"exactly one of|either\b.*\bnot both")
_AT_LEAST_ONE = _phrase(r"at least one of|\beither\b.*\bor\b|one of\b.*\b(?:required|must be (?:provided|set|given))")
_NEEDED_IF = _phrase(r"(?:required|mandatory|must be (?:set|provided|given|specified)) (?:if|when|with) (.*)")
_NEEDS = _phrase(r"(?:requires|only (?:valid|allowed|used) (?:with|if|when)|must be used (?:together )?with) (.*)")
_CONDITION = _phrase(r"\b(?:is|equals|==?)\s+(?:set to\s+)?[`'\"]?(?!set\b|present|provided|given|specified)([\w-]+)")

_OR_EQUAL = r" or (?:equals?|the same)(?: to| as)?"
_MORE, _LESS = (
    r"(?:(?:greater|more|larger|higher|later|bigger) than|after|above)",
    r"(?:(?:less|smaller|lower|earlier|fewer) than|before|below)",
)
_NEGATED = r"(?:not|n't|no|never)(?: be| have| contain)? "
# The first that matches wins, so the longer phrases come first.
_OUGHT = r"(?:must|should|has to|needs to)(?: \w+){0,3}"
_OF_WHAT = r"(?: (?:allowed )?(?:value|length|size))?(?: is| of|:| =)?"
_COMPARISONS: tuple[tuple[re.Pattern[str], Comparator], ...] = (
    (_phrase(rf"{_NEGATED}(?:{_MORE}|exceed|longer than)|{_LESS}{_OR_EQUAL}|(?:on|at|to) or {_LESS}|<="), "<="),
    (_phrase(rf"{_NEGATED}(?:{_LESS}|precede|shorter than)|{_MORE}{_OR_EQUAL}|(?:on|at|to) or {_MORE}|>="), ">="),
    (_phrase(rf"at least|\bmin(?:imum)?\b{_OF_WHAT}"), ">="),
    (_phrase(rf"at most|up to|\bmax(?:imum)?\b{_OF_WHAT}|exceeds"), "<="),
    (_phrase(rf"{_OUGHT} (?:{_MORE}|follow|longer than|>)|^(?:\S+ )?{_MORE}"), ">"),
    (_phrase(rf"{_OUGHT} (?:{_LESS}|precede|shorter than|<)|^(?:\S+ )?{_LESS}"), "<"),
    (_phrase(r"(?:must|should) (?:differ|be different) from|(?:not|n't) be (?:equal|the same)(?: to| as)?"), "!="),
    (_phrase(r"(?:must|should|does not|doesn't|do not) (?:match|equal|be equal to|be the same as)"), "=="),
)
_DISTINCT = _phrase(
    r"(?:must|should) (?:differ|be different|be distinct)|(?:not|n't) be (?:equal|the same)|are the same"
)
_NUMBER_NEXT = _phrase(r"\s*NUM")
_RANGE = _phrase(r"(?:between|from|range(?: of)?:?) [\[(]?NUM(?: and | to |, ?|\.\.)NUM")
_EXACT_LENGTH = _phrase(r"(?:exactly|be) NUM (characters|chars|digits|letters)")
_LENGTH = _phrase(r"\b(?:char|length|long\b|longer|short|letter|size\b)")
_FUTURE = _phrase(
    r"(?:not|n't) be in the past|(?<!not )(?<!n't )be (?:\w+ ){0,3}(?:in the future|future)|after (?:today|now)"
)
_PAST = _phrase(r"(?:not|n't) be in the future|be (?:\w+ ){0,3}(?:in the past|past)|before (?:today|now)")
_SIGNS: tuple[tuple[re.Pattern[str], dict[str, Any]], ...] = (
    (_phrase(r"non-?negative|(?:not|n't) be negative"), {"minimum": 0}),
    (_phrase(r"be (?:a )?positive|greater than zero|exceed zero"), {"exclusiveMinimum": 0}),
)
_LISTED = _phrase(
    r"(?:\bone of(?: the (?:following|allowed)(?: \w+)?)?"
    r"|(?:allowed|valid|possible|accepted|supported|permitted|available)(?: \w+)? (?:values?|\w+s(?= are|:))"
    r"|enum(?: class)?:|(?:should|must|can) be(?: either| in)?(?= [`'\"\[]))"
    r"(?: (?:are|is|include))?[\s:=]*(.+)"
)
_QUOTED = re.compile(r"[`'\"]([^`'\"\s,][^`'\",]{0,59})[`'\"]")
_PATTERN = _phrase(
    r"match(?:es|ing)?(?: the)?(?: required)?(?: (?:pattern|regex|regular expression|format))?:? "
    r"(?:([`'\"/])(.+)\1|(\^\S+))"
)
_FORMATS = tuple((_phrase(phrase), name) for phrase, name in (
    (r"base-?64", "byte"),
    (r"(?:valid|invalid|an?|well-formed|format) [`'\"]?e-?mail|: email$", "email"),
    (r"(?:valid|invalid|an?|format|absolute) [`'\"]?ur[li]\b|: url$", "uri"),
    (r"\b[ug]uid\b", "uuid"),
    (r"date-?time|rfc ?3339|iso[ -]?8601|parsing time|yyyy-mm-dd.{1,3}hh", "date-time"),
    (r"yyyy-mm-dd|(?:valid|invalid|format) [`'\"]?date\b|localdate\b", "date"),
    (r"\bipv4\b|ip address", "ipv4"),
))  # fmt: skip
_TYPE = _phrase(
    r"(?:(?:must|should) be|is not|expected|of type)(?: of type)?:? (?:an? )?(?:valid )?"
    r"[`'\"]?(int|number|numeric|string|bool|array|list|object|mapping|dict)"
)
_TYPES = {
    "int": "integer", "numeric": "number", "bool": "boolean", "list": "array", "mapping": "object", "dict": "object"
}  # fmt: skip


def sentences(text: str) -> list[str]:
    return [sentence.strip()[:400] for sentence in _SENTENCE_END.split(text[:4000]) if sentence.strip()][:20]


def relations(sentence: str, subject: Slot | None, mentions: Mentions) -> Iterator[Rule]:
    """Rules that tie inputs together. The subject is the input that the sentence is known to be about, if any."""
    named = list(dict.fromkeys([*([subject] if subject else []), *mentions(sentence)]))
    if len(named) < 2:
        return
    first, present = named[0], [Present(slot) for slot in named]
    if _EXACTLY_ONE.search(sentence):
        yield only_one(*present)
    elif _EXCLUSIVE.search(sentence):
        yield from (zero_or_one(present[0], other) for other in present[1:])
    elif _AT_LEAST_ONE.search(sentence):
        yield any_of(*present)
    elif (found := _NEEDED_IF.search(sentence)) and (other := _other(found[1], first, mentions)):
        yield implies(Present(other), _when_equal(other, found[1], Present(first)))
    elif (found := _NEEDS.search(sentence)) and (other := _other(found[1], first, mentions)):
        yield implies(Present(first), Present(other))
    elif _DISTINCT.search(sentence):
        yield Compare(first, "!=", named[1])
    else:
        for phrase, comparator in _COMPARISONS:
            if found := phrase.search(sentence):
                left = (mentions(sentence[: found.end()]) or named)[0]
                if other := _other(sentence[found.end() :][:40], left, mentions):
                    yield Compare(left, comparator, other)
                return


def _other(text: str, first: Slot, mentions: Mentions) -> Slot | None:
    return next((slot for slot in mentions(text) if slot != first), None)


def _when_equal(slot: Slot, condition: str, consequence: Rule) -> Rule:
    found = _CONDITION.search(condition)
    if found is None:
        return consequence
    return implies(Fits(slot, {"enum": [{"true": True, "false": False}.get(found[1], found[1])]}), consequence)


def limits(sentence: str, subject: Slot, kind: str | None) -> Iterator[Rule]:
    """Rules on the value of one input, whose JSON type is `kind`."""
    if _FUTURE.search(sentence):
        yield Compare(subject, ">", Moment.NOW)
    elif _PAST.search(sentence):
        yield Compare(subject, "<", Moment.NOW)
    keywords = _bounds(sentence, kind)
    if kind in ("string", None):
        if found := _PATTERN.search(sentence):
            keywords = {"pattern": found[2] or found[3]}
        elif listed := listed_values(sentence):
            keywords = {"enum": listed}
        elif name := next((name for phrase, name in _FORMATS if phrase.search(sentence)), None):
            keywords["format"] = name
    if keywords:
        yield Fits(subject, keywords)


def refusals(sentence: str, subject: Slot) -> Iterator[Rule]:
    """Rules that only an error message states: a description that uses these words means something else."""
    if found := _TYPE.search(sentence):
        yield Fits(subject, {"type": _TYPES.get(found[1].lower(), found[1].lower())})
    elif _FORBIDDEN.search(sentence):
        yield Not(Present(subject))


def listed_values(sentence: str) -> list[str]:
    found = _LISTED.search(sentence)
    if found is None:
        return []
    text = re.split(r"\b(?:but|got|not|received)\b", found[1])[0]
    if quoted := _QUOTED.findall(text):
        return quoted
    bracketed = re.match(r"\[([^\]]*)\]", text)
    text = (bracketed[1] if bracketed else text).strip(" .()[]{}")
    items = re.split(r"\s*(?:,\s*(?:or\b|and\b)?|\||\bor\b|\band\b)\s*", text)
    items = items[0].split() if bracketed and len(items) == 1 else items
    return items if len(items) > 1 and all(re.fullmatch(r"[\w./+:-]+", item) for item in items) else []


def _bounds(sentence: str, kind: str | None) -> dict[str, Any]:
    if kind == "array":
        names = ("minItems", "maxItems")
    elif kind in ("integer", "number"):
        names = ("minimum", "maximum")
    elif _LENGTH.search(sentence) or _EXACT_LENGTH.search(sentence):
        names = ("minLength", "maxLength")
    else:
        return {}
    whole = names[0] != "minimum"
    if found := _RANGE.search(sentence):
        return dict(zip(names, (_number(found[1], whole), _number(found[2], whole)), strict=True))
    if names[0] == "minLength" and (found := _EXACT_LENGTH.search(sentence)):
        digits = {"pattern": "^[0-9]*$"} if found[2].lower() == "digits" else {}
        return dict.fromkeys(names, _number(found[1], whole)) | digits
    keywords = {} if whole else next((dict(sign) for phrase, sign in _SIGNS if phrase.search(sentence)), {})
    for phrase, comparator in _COMPARISONS[:6]:
        for mark in phrase.finditer(sentence):
            if amount := _NUMBER_NEXT.match(sentence, mark.end()):
                name, limit = names[comparator[0] == "<"], _number(amount[1], whole)
                if len(comparator) == 1 and not whole:
                    name = f"exclusive{name.title()}"
                elif len(comparator) == 1:
                    limit += 1 if comparator == ">" else -1
                keywords.setdefault(name, limit)
    return keywords


def _number(text: str, whole: bool) -> float:
    return abs(int(float(text))) if whole else float(text) if "." in text else int(text)
