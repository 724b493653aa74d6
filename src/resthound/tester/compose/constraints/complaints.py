"""What a refusal teaches. One reader serves all frameworks: it looks for field names beside sentences, in any shape."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from resthound.model.constraints import Fits, Present, Rule
from resthound.model.http import ABSENT, Response
from resthound.model.slots import BODY, Location, Slot, Values, value_at, walk
from resthound.tester.compose.constraints import phrases
from resthound.tester.description.forms import Form, generic
from resthound.tester.description.keywords import main_type, type_of
from resthound.tester.vocabulary import ALLOWED_KEYS, ECHO_KEYS, MESSAGE_KEYS, SUBJECT_KEYS

_TAKEN = re.compile(r"already|duplicate|\btaken\b|unique|\bin use\b|(?<!not )(?<!n't )\bexists\b", re.I)
_MEDIA_TYPE = re.compile(r"\b(?:application|text|image|audio|video|multipart)/[\w.+-]+")
_WORD = re.compile(r"(?<!\w)[`'\"]([\w-]{2,40})[`'\"]")
# Some validators know the list of top-level domains. This name is reserved too (RFC 2606).
_EMAIL_WITH_PUBLIC_SUFFIX = {"pattern": r"^[a-z]{8}@example\.com$"}
_NAME = r"[`'\"]?([A-Za-z_][\w.-]*\w)[`'\"]?"
_MISSING_NAME = tuple(re.compile(pattern, re.I) for pattern in (
    r"(?:required|missing)(?: required)?(?: \w+)? "
    rf"(?:propert(?:y|ies)|fields?|param(?:eter)?s?|keys?|options?|arguments?|headers?):? {_NAME}",
    r"[`'\"]([A-Za-z_][\w.-]*)[`'\"](?: \w+){0,2} (?:is |are )?(?:an? )?(?:required|missing|mandatory)",
    r"(?:missing|provide|specify|without)(?: an?)?:? [`'\"]([A-Za-z_][\w.-]*)[`'\"]",
    rf"^{_NAME}(?: in \w+)?(?::| is| field is)? (?:required|missing)",
    rf"missing:? {_NAME}\.?$",
    rf"without an? {_NAME}",
))  # fmt: skip
_CHECKED_PLACES = {
    "body": Location.BODY,
    "query": Location.QUERY,
    "querystring": Location.QUERY,
    "header": Location.HEADER,
}


@dataclass(slots=True)
class Lesson:
    rules: list[Rule] = field(default_factory=list)
    blamed: list[Slot] = field(default_factory=list)  # inputs that the reply names or quotes
    taken: bool = False  # something of that name exists already
    media_types: list[str] = field(default_factory=list)  # those that a 406 or 415 lists
    quoted: list[str] = field(default_factory=list)  # words that may be values worth trying


@dataclass(frozen=True, slots=True)
class _Complaint:
    subject: tuple[str, ...]
    text: str


def read_refusal(response: Response, form: Form, sent: Values) -> Lesson:
    lesson = Lesson(taken=response.status == 409)
    text = response.text[:8000]
    if response.status in (406, 415):
        lesson.media_types = list(dict.fromkeys(_MEDIA_TYPE.findall(text)))
    document = response.json()
    if document is ABSENT:
        document = html.unescape(re.sub(r"<[^<>]*>", "\n", text)) if text.lstrip().startswith("<") else text
    echoed = [
        generic(slot)
        for slot, value in walk(sent)
        if isinstance(value, str) and len(value) > 4 and value in text and slot.location is not Location.PATH
    ]
    for complaint in list(_complaints(document, (), form, 0))[:20]:
        for sentence in phrases.sentences(complaint.text):
            _learn(lesson, sentence, complaint.subject, form, sent, echoed)
    lesson.blamed += echoed if len(echoed) <= 2 else []  # more than that is the whole request, quoted back
    return lesson


def _complaints(node: Any, subject: tuple[str, ...], form: Form, depth: int) -> Iterator[_Complaint]:
    if isinstance(node, str):
        yield _Complaint(subject, node)
    elif isinstance(node, list) and depth < 8:
        for item in node[:20]:
            yield from _complaints(item, subject, form, depth + 1)
    elif isinstance(node, dict) and depth < 8:
        entries = {key.lower(): value for key, value in node.items()}
        explains = not MESSAGE_KEYS.isdisjoint(entries)
        if explains:
            subject = _subject(entries, form) or subject
        for key, value in node.items():
            lowered = key.lower()
            if lowered in ALLOWED_KEYS and isinstance(value, list):
                yield _Complaint(subject, "must be one of " + ", ".join(f"'{item}'" for item in value))
            elif lowered in MESSAGE_KEYS and not (isinstance(value, list) and form.find([key])):
                yield from _complaints(value, subject, form, depth + 1)
            elif not explains:  # a map from field names to what is wrong with each
                yield from _complaints(value, (*subject, *_tokens(key)), form, depth + 1)
            elif lowered not in ECHO_KEYS and lowered not in SUBJECT_KEYS and isinstance(value, dict | list):
                yield from _complaints(value, subject, form, depth + 1)


def _subject(entries: dict[str, Any], form: Form) -> tuple[str, ...]:
    source = entries.get("source")
    entries = {**entries, **source} if isinstance(source, dict) else entries
    for key in SUBJECT_KEYS:
        value = entries.get(key)
        tokens = tuple(map(str, value)) if isinstance(value, list) else _tokens(value) if isinstance(value, str) else ()
        # These keys often hold the request's URL or the error's class: they count only if they plainly name an input.
        doubtful = key in ("path", "name", "key") and "location" not in entries and isinstance(value, str)
        if tokens and (not doubtful or tokens[0] in _CHECKED_PLACES or (str(value)[0] != "/" and form.find(tokens))):
            place = entries.get("location")
            return (place, *tokens) if isinstance(place, str) and place in _CHECKED_PLACES else tokens
    return ()


def _tokens(path: str) -> tuple[str, ...]:
    return tuple(token for token in re.split(r"[./\[\]#$]+", path) if token)


def _learn(lesson: Lesson, sentence: str, about: tuple[str, ...], form: Form, sent: Values, echoed: list[Slot]) -> None:
    lesson.taken = lesson.taken or _TAKEN.search(sentence) is not None
    subject = form.find(about)
    between = list(phrases.relations(sentence, subject, form.mentions))
    lesson.rules += between
    named = [subject] if subject else list(form.mentions(sentence))
    if not between and phrases.REQUIRED.search(sentence):
        wanted = _missing(sentence, about, named, form, sent)
        lesson.rules += map(Present, wanted)
        if wanted:
            return
    named = [slot for slot in named if value_at(sent, slot) is not ABSENT] or named
    lesson.blamed += named
    if not named:
        lesson.quoted += phrases.listed_values(sentence) or [
            word for word in _WORD.findall(sentence) if word not in str(sent)
        ]
        named = echoed if len(echoed) == 1 else []
    if named and not between:
        subject, value = named[0], value_at(sent, named[0])
        kind = main_type(form.schema_of(subject)) or (None if value is ABSENT else type_of(value))
        found = [*phrases.limits(sentence, subject, kind), *phrases.refusals(sentence, subject)]
        if Fits(subject, {"format": "email"}) in found and "@" in str(value):
            found = [Fits(subject, _EMAIL_WITH_PUBLIC_SUFFIX)]
        if kind == "array" and (listed := phrases.listed_values(sentence)):
            found.append(Fits(subject.child(0), {"enum": listed}))
        lesson.rules += found + ([Present(subject)] if found and value is ABSENT else [])


def _missing(sentence: str, about: tuple[str, ...], named: list[Slot], form: Form, sent: Values) -> list[Slot]:
    """The inputs that a sentence asks for, declared or not."""

    def absent(slots: list[Slot]) -> list[Slot]:
        return [slot for slot in dict.fromkeys(slots) if value_at(sent, slot) is ABSENT]

    if declared := absent([*named, *form.mentions(sentence)]):
        return declared[:4]
    spelled = next((found[1] for pattern in _MISSING_NAME if (found := pattern.search(sentence))), None)
    tokens = about if about and not form.find(about) else _tokens(spelled or "")
    if not tokens or tokens[-1].lower() in ("is", "field", "body", "request", "value", "this", "parameter"):
        return []
    if tokens[0] in _CHECKED_PLACES and len(tokens) > 1:
        return absent([Slot.of(_CHECKED_PLACES[tokens[0]], *tokens[1:])])
    if form.content is None or re.search(r"\b(?:query|header)\b", sentence, re.I):
        return absent([Slot.of(Location.HEADER if "header" in sentence.lower() else Location.QUERY, *tokens)])
    holders = [slot for slot in (*named, *form.mentions(sentence)) if isinstance(value_at(sent, slot), dict)]
    holder = BODY if len(tokens) > 1 else holders[0] if holders else form.open_object()
    return absent([Slot(holder.location, holder.pointer + Slot.of(Location.BODY, *tokens).pointer)])
