"""The ways to spoil one slot of a request, or its envelope, as a table."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from resthound.model.api import Schema
from resthound.model.http import ABSENT, is_json
from resthound.model.slots import BODY, Location, Slot, value_at, walk, with_value
from resthound.model.steps import ANONYMOUS, IMPOSTOR, Intent
from resthound.spec.names import words
from resthound.spec.routes import Role
from resthound.tester import tuning
from resthound.tester.compose.sources import invent
from resthound.tester.compose.values.patterns import text_matching
from resthound.tester.compose.values.scalars import Chance
from resthound.tester.description.forms import Input
from resthound.tester.description.keywords import bounds_of, choices_of, fits, main_type
from resthound.tester.vocabulary import ADDRESS_WORDS, DATED
from resthound.tester.world.drafts import Draft, Spoiling

_TEXT, _NUMBER = ("string", None), ("integer", "number")
_SCALAR = (*_TEXT, *_NUMBER, "boolean")
_EVERY = (*_SCALAR, "array", "object")
_UNFIT_FOR_C = frozenset({"holding a NUL", "holding a lone surrogate"})


class Site(Struct, frozen=True):
    """The slot to spoil, in the request that it is part of."""

    draft: Draft
    slot: Slot
    schema: Schema
    value: Any
    chance: Chance


@dataclass(frozen=True, slots=True, eq=False)
class Mutation:
    name: str  # completes "query.limit: ..."
    prior: float  # how often its kind finds faults, by our judgement
    kinds: tuple[str | None, ...]
    make: Callable[[Site], Any]  # the new value; ABSENT removes the slot, and the old value means "does not apply"
    only: str = ""  # "body", "dates" or "patterns": where alone it makes sense


def _fixed(*values: Any) -> Callable[[Site], Any]:
    return lambda site: site.chance.random.choice(values)


def _suffixed(*endings: str) -> Callable[[Site], Any]:
    return lambda site: f"{site.value}{site.chance.random.choice(endings)}"


def _numeral(*texts: str) -> Callable[[Site], Any]:
    def make(site: Site) -> Any:
        is_address = not ADDRESS_WORDS.isdisjoint(words(site.slot.name)) or "://" in str(site.value)
        return site.value if is_address else site.chance.random.choice(texts)

    return make


def _bound(upper: bool, beyond: int) -> Callable[[Site], Any]:
    def make(site: Site) -> Any:
        kind = main_type(site.schema)
        if kind in _NUMBER:
            limit = bounds_of(site.schema, integer=kind == "integer")[upper]
            return site.value if limit is None else limit + (beyond if upper else -beyond)
        limit = site.schema.get(("max" if upper else "min") + ("Items" if kind == "array" else "Length"))
        if limit is None or limit > 20_000 or not isinstance(site.value, str | list):
            return site.value
        return ((site.value or "a") * (limit + 1))[: max(limit + (beyond if upper else -beyond), 0)]

    return make


def _unknown(site: Site) -> Any:
    value = invent(site.schema if "enum" not in site.schema else {}, site.chance)
    return site.value if value is ABSENT else value


def _odd_match(site: Site) -> Any:
    schema = site.schema
    if "pattern" not in schema:
        return site.value
    limits = schema.get("minLength", 0), schema.get("maxLength")
    # It is tried once, so take the oddest of a few: one draw may hold no unusual character at all.
    draws = [
        text_matching(schema["pattern"], site.chance.random, *limits, oddness=tuning.PATTERN_ODDNESS) for _ in range(3)
    ]
    return max(draws, key=lambda text: len({each for each in text if not (each.isascii() and each.isalnum())}))


def _sibling(site: Site) -> Any:
    """The value of another input of its kind: an end equal to the start, a transfer to the same account."""
    others = [
        value
        for slot, value in walk(site.draft.values)
        if slot != site.slot and type(value) is type(site.value) and slot.location is not Location.HEADER
        if fits(site.schema, value) and _is_date(value) == _is_date(site.value)
    ]
    return site.chance.random.choice(others) if others else site.value


def _is_date(value: Any) -> bool:
    return isinstance(value, str) and len(value) >= 10 and value[4] == value[7] == "-" and value[:4].isdecimal()


def _on_day(*days: str) -> Callable[[Site], Any]:
    return lambda site: site.chance.random.choice(days) + site.value[10:] if _is_date(site.value) else site.value


def _in_zone(site: Site) -> Any:
    if not _is_date(site.value):
        return site.value
    return site.value[:10] + site.chance.random.choice(("T10:00:00", "T23:30:00+14:00", "T10:00:00.123456789Z", ""))


def _other_member(site: Site) -> Any:
    if isinstance(site.value, bool):
        return not site.value
    others = [each for each in choices_of(site.schema) if each != site.value]
    return site.chance.random.choice(others) if others else site.value


def _listed(make: Callable[[list[Any]], Any]) -> Callable[[Site], Any]:
    return lambda site: make(site.value) if isinstance(site.value, list) else site.value


def _mapped(make: Callable[[dict[str, Any]], Any]) -> Callable[[Site], Any]:
    return lambda site: make(site.value) if isinstance(site.value, dict) else site.value


def _first_renamed(fields: dict[str, Any]) -> dict[str, Any]:
    return {name if position else f"{name}x": value for position, (name, value) in enumerate(fields.items())}


MUTATIONS = (
    Mutation("null", 0.7, _EVERY, _fixed(None), only="body"),
    Mutation("left out", 0.7, _EVERY, _fixed(ABSENT)),
    Mutation("another allowed value", 0.7, _SCALAR, _other_member),
    Mutation("something that does not exist", 0.9, (*_TEXT, *_NUMBER), _unknown),
    Mutation("equal to another input", 0.6, (*_TEXT, *_NUMBER), _sibling),
    Mutation("at its lower bound", 0.7, (*_TEXT, *_NUMBER, "array"), _bound(False, 0)),
    Mutation("at its upper bound", 0.7, (*_TEXT, *_NUMBER, "array"), _bound(True, 0)),
    Mutation("just below its lower bound", 0.4, (*_TEXT, *_NUMBER, "array"), _bound(False, 1)),
    Mutation("just above its upper bound", 0.4, (*_TEXT, *_NUMBER, "array"), _bound(True, 1)),
    Mutation("zero", 0.8, _NUMBER, _fixed(0)),
    Mutation("negative", 0.8, _NUMBER, _fixed(-1, -1, -1000)),
    Mutation("large", 0.6, _NUMBER, _fixed(1000, 99999, 10**7)),
    Mutation("at the 32-bit limit", 0.5, _NUMBER, _fixed(2**31 - 1, 2**31)),
    Mutation("at the 64-bit limit", 0.7, _NUMBER, _fixed(2**63 - 1, 2**63 - 1, -(2**63))),
    Mutation("beyond 64 bits", 0.8, _NUMBER, _fixed(2**63, 10**30)),
    Mutation("a fraction", 0.4, _NUMBER, _fixed(0.5, 1.005, 1e-9)),
    Mutation("at the limit of a float", 0.4, _NUMBER, _fixed(1e308, -1e308)),
    Mutation("not a number", 0.5, _NUMBER, _fixed("abc", "NaN", "Infinity", "")),
    Mutation("empty", 1.1, _TEXT, _fixed("")),
    Mutation("blank", 0.5, _TEXT, _fixed(" ", "\t \n")),
    Mutation("long", 0.5, _TEXT, lambda site: site.chance.word(10) * 30),
    Mutation("very long", 0.5, _TEXT, lambda site: site.chance.word(10) * (1000 if site.slot.within(BODY) else 400)),
    Mutation("an unusual match of its pattern", 1.2, _TEXT, _odd_match, only="patterns"),
    Mutation("with spaces inside", 0.5, _TEXT, lambda site: f"{str(site.value)[:4]} {str(site.value)[4:]} "),
    Mutation("holding a NUL", 0.8, _TEXT, _suffixed("\x00", "\x00a")),
    Mutation("not ASCII", 0.9, _TEXT, _suffixed("é中ß", "中\U0001f600", "İ²\u202e")),
    Mutation("holding a lone surrogate", 0.5, _TEXT, _suffixed("\ud800")),
    Mutation("holding all kinds of punctuation", 1.1, _TEXT, _suffixed("'\"(*[{0}%s\\:,;")),
    Mutation("holding quotes", 0.4, _TEXT, _suffixed("'", "\"'`", "\\")),
    Mutation("holding format marks", 0.6, _TEXT, _suffixed("{0}{x}%s%(", "{", "{{x}}${y", "%zz%")),
    Mutation("holding pattern marks", 0.5, _TEXT, _fixed("([*", "*", "[a-", "?+^~:", "a..b")),
    Mutation("holding separators", 0.5, _TEXT, _fixed("a,,b", "a:b:c", "a=b;c", "a/b//c/", "a b\nc", "-", ".a.b")),
    Mutation("a numeral", 0.5, _TEXT, _numeral("0", "-1", "1.5", "²")),
    Mutation("a huge numeral", 0.5, _TEXT, _numeral("9" * 25, str(2**63 - 1), "1e999")),
    Mutation("in another case", 0.2, _TEXT, lambda site: str(site.value).swapcase()),
    Mutation("JSON text", 0.3, _TEXT, _fixed("null", "[]", '{"a":1}', "true")),
    Mutation("the first day", 0.9, _TEXT, _on_day("0001-01-01", "0000-01-01"), only="dates"),
    Mutation("the last day", 0.9, _TEXT, _on_day("9999-12-31"), only="dates"),
    Mutation("a day in the past", 0.7, _TEXT, _on_day("1969-12-31", "2001-01-31"), only="dates"),
    Mutation("an awkward day", 0.8, _TEXT, _on_day("2096-02-29", "2095-12-31", "2095-01-31"), only="dates"),
    Mutation("a day that does not exist", 0.6, _TEXT, _on_day("2095-02-30", "2095-13-01"), only="dates"),
    Mutation("in another time zone, or none", 0.8, _TEXT, _in_zone, only="dates"),
    Mutation("a number", 0.35, (*_TEXT, "boolean", "array", "object"), _fixed(-7), only="body"),
    Mutation("text", 0.35, ("boolean", "array", "object"), _fixed("abc")),
    Mutation("a boolean", 0.2, (*_TEXT, *_NUMBER, "array", "object"), _fixed(True), only="body"),
    Mutation("an object", 0.35, (*_SCALAR, "array"), _fixed({}, {"a": 1}), only="body"),
    Mutation("a list", 0.35, (*_SCALAR, "object"), lambda site: [site.value, site.value]),
    Mutation("an empty list", 0.9, ("array",), _fixed([])),
    Mutation("a list of null", 1.0, ("array",), _fixed([None]), only="body"),
    Mutation("with an item twice", 0.8, ("array",), _listed(lambda items: items[:1] + items)),
    Mutation("with many items", 0.4, ("array",), _listed(lambda items: items[:1] * 120)),
    Mutation("a list of lists", 0.3, ("array",), _fixed([[]], [{}]), only="body"),
    Mutation("an empty object", 0.7, ("object",), _fixed({})),
    Mutation("with null in every field", 0.5, ("object",), _mapped(dict.fromkeys)),
    Mutation("with an unknown field", 0.5, ("object",), _mapped(lambda fields: {**fields, "extra": {"a": [None]}})),
    Mutation("with odd field names", 0.5, ("object",), _mapped(lambda fields: {**fields, "": "", "a.{b}\x00": 1})),
    Mutation("with a field renamed", 0.3, ("object",), _mapped(_first_renamed)),
)  # fmt: skip
BY_NAME = {mutation.name: mutation for mutation in MUTATIONS}
UNKNOWN = BY_NAME["something that does not exist"]


def mutations_for(field: Input) -> list[Mutation]:
    location, schema = field.slot.location, field.schema
    name = set(field.words)
    dated = schema.get("format") in ("date", "date-time") or bool(name & DATED)
    bounded = not schema.keys().isdisjoint(
        ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "exclusiveMinimum")
    )
    closed = "enum" in schema or "const" in schema
    ruled_out = {"body": location is not Location.BODY, "dates": not dated, "patterns": "pattern" not in schema}

    def applies(mutation: Mutation) -> bool:
        if mutation.name == "left out":
            return field.required and location is not Location.PATH
        if mutation.name == "another allowed value":
            return closed or field.kind == "boolean"
        if mutation.name == "empty" and location is Location.PATH:
            return False  # that would be another operation's path
        if closed and field.kind in _TEXT and mutation.prior < tuning.STRONG_MUTATION:
            return False
        return (bounded or "bound" not in mutation.name) and not ruled_out.get(mutation.only)

    return [mutation for mutation in MUTATIONS if field.kind in mutation.kinds and applies(mutation)]


def may_be_fatal(slot: Slot, mutation: Mutation) -> bool:
    """A password goes to native hashing code, where text that C cannot hold may end the whole process."""
    return mutation.name in _UNFIT_FOR_C and "password" in words(slot.name)


def mutate(draft: Draft, slot: Slot, mutation: Mutation, chance: Chance) -> Draft | None:
    """None if the mutation would change nothing here."""
    old = value_at(draft.values, slot)
    new = mutation.make(Site(draft, slot, draft.form.schema_of(slot), old, chance))
    if new == old and type(new) is type(old):
        return None
    spoiling = Spoiling(mutation.name, old, slot in draft.invented)
    return replace(
        draft.with_literal(slot, new),
        intent=Intent.INVALID,
        mutated=slot,
        spoiling=spoiling,
        note=f"{slot}: {mutation.name}",
    )


def _raw(body: bytes | None, media_type: str | None = None) -> Callable[[Draft], Draft | None]:
    """The given bytes, or with None the JSON of the valid body, under another media type or the usual one."""

    def spoil(draft: Draft) -> Draft | None:
        if draft.route.role is Role.READ or (BODY not in draft.values and body is None):
            return None
        if media_type is None and not is_json(draft.media_type or ""):
            return None
        content = json.dumps(draft.values[BODY]).encode() if body is None else body
        return replace(draft, raw_body=content, media_type=media_type or draft.media_type)

    return spoil


def _with(slot: Slot, *values: str) -> Callable[[Draft], Draft | None]:
    return lambda draft: replace(
        draft, values=with_value(draft.values, slot, values[len(draft.route.key) % len(values)])
    )


def _as(identity: str) -> Callable[[Draft], Draft | None]:
    def spoil(draft: Draft) -> Draft | None:
        security = draft.route.operation.security
        secured = bool(security and all(security)) or draft.route.operation.reply_for(401) is not None
        return replace(draft, identity=identity, intent=Intent.CREDENTIALS) if secured else None

    return spoil


# What is wrong, its prior, and how to make it so.
ENVELOPE: tuple[tuple[str, float, Callable[[Draft], Draft | None]], ...] = (
    ("an empty body", 0.5, _raw(b"")),
    ("JSON that breaks off", 0.5, _raw(b'{"a": [1,')),
    ("a body that is not UTF-8", 0.5, _raw(b'{"a": "\xff\xfe"}')),
    ("JSON nested very deeply", 0.4, _raw(b"[" * 3000 + b"]" * 3000)),
    ("JSON with NaN", 0.2, _raw(b'{"a": NaN}')),
    ("multipart without a boundary", 0.6, _raw(b"a", "multipart/form-data")),
    ("multipart that breaks off", 0.4, _raw(b"--b\r\nContent-Disposition: f", "multipart/form-data; boundary=b")),
    ("the body as plain text", 0.4, _raw(None, "text/plain")),
    ("the body as a form", 0.4, _raw(b"a=%zz&b[=1", "application/x-www-form-urlencoded")),
    ("the body as XML", 0.3, _raw(b"<a>", "application/xml")),
    ("an unknown character set", 0.4, _raw(None, "application/json; charset=x")),
    ("a malformed media type", 0.3, _raw(None, "json;;=")),
    ("an unusual Accept header", 0.3, _with(Slot.of(Location.HEADER, "Accept"), "text/html", "text/xml", "x;q=a")),
    ("an unusual Accept-Language header", 0.2, _with(Slot.of(Location.HEADER, "Accept-Language"), "x;q=a", "zz-ZZ,*")),
    ("an unknown query parameter", 0.3, _with(Slot.of(Location.QUERY, "x{0}.y"), "1", "\x00")),
    ("no credentials", 0.7, _as(ANONYMOUS)),
    ("false credentials", 0.35, _as(IMPOSTOR)),
)  # fmt: skip
