"""Which of a list's parameters may page, sort or filter it. Names only suggest; the replies decide."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from resthound.checks.fields import Path, as_moment, as_number, leaves
from resthound.checks.listings import filters
from resthound.checks.listings.filters import Filter
from resthound.checks.listings.orders import ASCENDING, DESCENDING, REVERSED, SORTED
from resthound.model.slots import Location, Slot
from resthound.spec.names import Words, squashed, words
from resthound.tester.description.forms import Form, Input
from resthound.tester.description.keywords import bounds_of, choices_of, coerced
from resthound.tester.vocabulary import CURSOR_INPUTS, DIRECTIONS, OFFSETS, PAGE_NUMBERS, PAGE_SIZES, SEARCHES, SORTS
from resthound.tester.world.drafts import Draft

Query = Mapping[Slot, Any]

_LONGEST_PAGE = 100
_RELATIONS = {
    **dict.fromkeys(("min", "minimum", "gte", "ge"), filters.AT_LEAST),
    **dict.fromkeys(("max", "maximum", "lte", "le"), filters.AT_MOST),
    **dict.fromkeys(("gt", "after", "since", "from", "above"), filters.ABOVE),
    **dict.fromkeys(("lt", "before", "until", "to", "below"), filters.BELOW),
    **dict.fromkeys(("contain", "icontain", "like"), filters.HOLDS),
}
_OPEN_BOUND = {filters.AT_LEAST: filters.ABOVE, filters.AT_MOST: filters.BELOW}
_AROUND_A_NAME = frozenset({"filter", "by", "is", "only", "eq", "exact", "equal", "in", "where"})
_AFTER_A_FIELD = frozenset({"at", "on", "date", "time", "cent", "count"})
_STRICT = re.compile(
    r"exclusive|\b(greater|more|less|fewer|higher|lower) than (?!or)|\b(above|below|over|under)\b", re.I
)
_NEGATED = re.compile(r"\b(exclud\w*|except|not)\b", re.I)
_HEDGED = re.compile(r"\b(ignored|deprecated|unless|overrid\w*|precedence|prefer\w*|boost\w*)\b", re.I)
_WAYS = {"asc": ASCENDING, "ascending": ASCENDING, "desc": DESCENDING, "descending": DESCENDING}
_WAY = re.compile(r"(.*?)[\s,:._-]*(asc|desc)(?:ending)?", re.IGNORECASE)
_MINUS = re.compile(r"\b(minus|hyphen|dash)\b|(?<![\w-])-[\w`'\")\]?]", re.IGNORECASE)


class Ordering(NamedTuple):
    field: Path
    queries: Mapping[str, Query]  # by role
    documented: bool  # that the list can be sorted by this field
    listed: bool  # the description has these very values
    signed: bool  # it says that a minus reverses the order


def _query(form: Form) -> list[Input]:
    inputs = (each for slot, each in form.inputs.items() if slot.location is Location.QUERY)
    return [each for each in inputs if each.kind != "object" and not each.slot.tokens[-1].isdecimal()]


def _named(form: Form, names: frozenset[str]) -> list[Input]:
    return [
        each
        for each in _query(form)
        if squashed("".join(each.slot.tokens)) in names or squashed(each.slot.name) in names
    ]


def _counts(each: Input) -> bool:
    return each.kind in ("integer", "number") or (
        each.kind in ("string", None) and not each.schema.keys() & {"format", "enum"}
    )


def page_size(form: Form) -> Input | None:
    found = [each for each in _named(form, PAGE_SIZES) if _counts(each)]
    return min(found, key=lambda each: squashed(each.slot.name) in ("size", "count", "first", "rows"), default=None)


def position(form: Form) -> Input | None:
    found = [each for each in _named(form, PAGE_NUMBERS | OFFSETS) if _counts(each)]
    ranged = any(squashed(each.slot.name) in ("end", "stop") for each in _query(form))
    return next(
        (each for each in found if squashed(each.slot.name) != "start" or (each.kind == "integer" and not ranged)), None
    )


def cursors(form: Form) -> list[Input]:
    return [
        each for each in _query(form) if not CURSOR_INPUTS.isdisjoint(each.words[-1:]) and "format" not in each.schema
    ]


def numberings(wanted: Input, size: int) -> list[tuple[int, int]]:
    """The first position and the step, in each way that the parameter may be meant. The likeliest comes first."""
    name, (least, _) = squashed("".join(wanted.slot.tokens)), bounds_of(wanted.schema, integer=True)
    stated = as_number(wanted.schema.get("default", least if least in (0, 1) else None))
    from_one = stated == 1
    if name in PAGE_NUMBERS or squashed(wanted.slot.name) in PAGE_NUMBERS:
        return [(1, 1)] if from_one else [(0, 1), (1, 1)] if stated == 0 else [(1, 1), (0, 1)]
    offsets = [(1, size)] if from_one else [(0, size), *[(1, size)] * (name.startswith("start") and stated is None)]
    counts_pages = re.search(r"page (number|index)|number of (the )?page|pages to skip", wanted.description, re.I)
    return [*offsets, *[(offsets[0][0], 1)] * bool(counts_pages)]


def with_longest_page(draft: Draft) -> Draft:
    if size := page_size(draft.form):
        most = bounds_of(size.schema, integer=True)[1]
        longest = int(min(most or _LONGEST_PAGE, _LONGEST_PAGE))
        listed = [each for each in choices_of(size.schema) if type(each) is int]
        return draft.with_literal(size.slot, coerced(size.schema, max(listed, default=longest)))
    return draft


def fields_of(items: Sequence[Any]) -> dict[Path, list[Any]]:
    """Each field of the items, to a depth of two, with the values that it has."""
    found: dict[Path, list[Any]] = {}
    for item in items:
        for path, value in leaves(item):
            if 0 < len(path) <= 2 and value is not None:
                found.setdefault(path, []).append(value)
    return found


def field_named(name: Words, fields: Mapping[Path, Any]) -> Path | None:
    """The one field that goes by this name: exactly, or with an ending such as `_at`."""

    def own(path: Path) -> Words:
        tokens = path[1:] if path[0] in ("attributes", "fields", "properties", "metadata") else path
        return tuple(word for token in tokens for word in words(token) if word != "is")

    exact = [path for path in fields if own(path) == name]
    near = [path for path in fields if own(path)[:-1] == name and own(path)[-1] in _AFTER_A_FIELD] if name else []
    return next((found[0] for found in (exact, near) if len(found) == 1), None)


def filters_of(form: Form, fields: Mapping[Path, list[Any]], given: Query) -> Iterator[Filter]:
    others = {*_named(form, SORTS | DIRECTIONS), page_size(form), position(form), *cursors(form)}
    for each in _query(form):
        name = tuple(word for token in each.slot.tokens for word in words(token) if word not in _AROUND_A_NAME)
        if (each in others and name[-1:] != ("after",)) or each.required or _HEDGED.search(each.description):
            continue
        if each.schema.get("deprecated") or _NEGATED.search(_opening(each)) or each.slot.root in given:
            continue
        if squashed(each.slot.name) in SEARCHES:
            if field := field_named(("name",), fields) or field_named(("title",), fields):
                yield Filter(each.slot, filters.HOLDS, field)
        elif (field := field_named(name, fields)) and _is_exact(name, field):
            yield Filter(each.slot, filters.EQUAL, field)
        elif found := _bound(each, name, fields):
            yield found


def _opening(each: Input) -> str:
    return each.description.partition(". ")[0]


def _is_exact(name: Words, field: Path) -> bool:
    return words(field[-1])[-1:] == name[-1:]


def _bound(each: Input, name: Words, fields: Mapping[Path, list[Any]]) -> Filter | None:
    for word, rest in ((name[0], name[1:]), (name[-1], name[:-1])) if len(name) > 1 else ():
        relation, field = _RELATIONS.get(word), field_named(rest, fields)
        if relation and field:
            ordered = all(as_number(value) is not None or as_moment(value) for value in fields[field])
            if rest[-1] == "id" or _STRICT.search(_opening(each)):
                relation = _OPEN_BOUND.get(relation, relation)
            return Filter(each.slot, relation, field) if ordered or relation == filters.HOLDS else None
    return None


def orderings(form: Form, fields: Mapping[Path, list[Any]]) -> Iterator[Ordering]:
    ways = [each for each in _named(form, DIRECTIONS) if _ways_of(form, each)]
    for sort in [each for each in _named(form, SORTS) if each not in ways][:1]:
        inner = form.inputs.get(sort.slot.child(0), sort)
        listed = [each for each in choices_of(inner.schema) if isinstance(each, str)]
        by_field: dict[Path, dict[str, Query]] = {}
        for value in listed or [*_quoted(sort, fields), *_likely_values(sort, fields)]:
            found = _WAY.fullmatch(value)
            role = _WAYS[found[2].lower()] if found and found[1] else REVERSED if value[:1] == "-" else SORTED
            if field := field_named(words(found[1] if found and found[1] else value), fields):
                by_field.setdefault(field, {}).setdefault(role, {sort.slot: [value] if inner is not sort else value})
        told = words(f"{sort.description} {sort.schema.get('examples', '')} {sort.schema.get('default', '')}")
        named = {field_named(told[at : at + length], fields) for at in range(len(told)) for length in (1, 2)} - {
            ("id",)
        }
        for field, queries in by_field.items():
            if ways and SORTED in queries:
                queries = {
                    role: {**queries[SORTED], ways[0].slot: way} for role, way in _ways_of(form, ways[0]).items()
                }
            yield Ordering(
                field,
                queries,
                bool(listed) or field in named,
                bool(listed),
                bool(listed or _MINUS.search(_told(sort))),
            )


def _ways_of(form: Form, each: Input) -> dict[str, str]:
    listed = choices_of(each.schema)
    named = re.findall(r"\b(?:asc|desc)\b", each.description, re.IGNORECASE)
    is_direction = squashed(each.slot.name) not in SORTS or (
        squashed(each.slot.name) == "order" and len(_named(form, SORTS)) > 1
    )
    values = listed or (named if is_direction else [])
    found = {_WAYS[value.lower()]: value for value in values if isinstance(value, str) and value.lower() in _WAYS}
    return found if len(found) == 2 else {}


def _quoted(sort: Input, fields: Mapping[Path, Any]) -> list[str]:
    """Values that the description gives, where they are not a field's own name."""
    found = re.findall(r"[`'\"](-?\w+)[`'\"]", sort.description)
    return [each for each in found if (each.lstrip("-"),) not in fields]


def _told(sort: Input) -> str:
    return f"{sort.description} {sort.schema.get('examples', '')} {sort.schema.get('pattern', '')}"


def _likely_values(sort: Input, fields: Mapping[Path, list[Any]]) -> Iterator[str]:
    """Each field that has several values, in the syntax that the description shows."""
    told = _told(sort)
    mark = re.search(
        r"\w([,: ])\(?(?:asc\|desc|desc)(?![a-z])", told.replace("asc or desc", "").replace("asc, desc", "")
    )
    for path, values in fields.items():
        if len(path) == 1 and all(type(each) in (str, int, float) for each in values) and len(set(values)) > 2:
            name = path[0]
            yield from (f"{name}{mark[1]}asc", f"{name}{mark[1]}desc") if mark else (name, f"-{name}")
