"""Finds a request's field in a reply, and says whether two values are one but for what servers do to them."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

from resthound.checks.bodies import is_masked, is_whole
from resthound.model.http import ABSENT, Exchange
from resthound.model.slots import BODY, Values, escape, follow, tokens_of
from resthound.spec.names import squashed

Path: TypeAlias = tuple[str, ...]

_DEEPEST = 5
_OWN_KEYS = frozenset({"id", "uuid", "name", "slug", "key", "title", "username"})  # which no envelope has
_ENVELOPES = ("data", "result", "item", "payload", "record")
_ATTRIBUTES = ("attributes", "fields", "properties")  # hold an item's fields, beside its id
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_ANY_ZONE = timedelta(hours=38)  # a time may be cut to its day, and that in any time zone
_DISTINCT = 6  # characters, from which a text does not turn up by chance


def pointer(path: Path) -> str:
    return "".join(f"/{escape(token)}" for token in path)


def dotted(path: Path) -> str:
    return ".".join(token for token in path if not token.isdecimal()) or "the body"


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every value that is no object. A list counts as one value."""
    if not isinstance(value, dict):
        yield path, value
    elif len(path) < _DEEPEST:
        for name, part in value.items():
            yield from leaves(part, (*path, name))


def scalars(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every text, number and flag, also in lists, with the name that it stands under."""
    if not isinstance(value, dict | list):
        yield name, value
    elif depth <= _DEEPEST:
        for inner, part in value.items() if isinstance(value, dict) else ((name, each) for each in value):
            yield from scalars(part, inner, depth + 1)


def written(values: Values) -> dict[Path, Any]:
    """The fields that a request sets, also by a JSON Patch."""
    body = values.get(BODY, {})
    if isinstance(body, list) and all(isinstance(each, dict) and "op" in each for each in body):
        setting = (each for each in body if each["op"] in ("add", "replace") and "value" in each)
        return {tokens_of(str(each.get("path"))): each["value"] for each in setting}
    return dict(leaves(body))


def body_of(exchange: Exchange) -> Any:
    """The JSON of a whole success, or ABSENT."""
    response = exchange.response
    return response.json() if response and exchange.succeeded and is_whole(response) else ABSENT


def may_be_stale(exchange: Exchange) -> bool:
    """Whether the reply says that it may come from a shared cache."""
    response = exchange.response
    control = (response and response.header("cache-control")) or ""
    return bool(response and response.header("age")) or bool(re.search(r"(max-?age=0*[1-9]|stale-while)", control))


class Item:
    """A reply that shows one resource, in an envelope or not."""

    def __init__(self, exchange: Exchange) -> None:
        self._take(body_of(exchange))

    def _take(self, body: Any) -> None:
        self.body = body
        self._roots: list[Path] = [()] if isinstance(self.body, dict) else []
        while self._roots and len(self._roots) < _DEEPEST and (name := _wrapped(self.at(self._roots[0]))):
            self._roots.insert(0, (*self._roots[0], name))

    def __bool__(self) -> bool:
        return bool(self._roots)

    @property
    def root(self) -> Path:
        return self._roots[0] if self._roots else ()

    def at(self, place: Path) -> Any:
        return follow(self.body, place)

    def place(self, sent: Path) -> Path | None:
        """Where it shows the field that a request has at this path."""
        wrappers = next((at for at, token in enumerate(sent[:-1]) if not self._may_wrap(token, at)), len(sent) - 1)
        for root in self._roots if sent else ():
            for start in range(wrappers + 1):
                if (found := _spelt_like(self.at(root), sent[start:])) is not None:
                    return (*root, *found)
        return None

    def get(self, sent: Path) -> Any:
        place = self.place(sent)
        return ABSENT if place is None else self.at(place)

    def has_own(self, name: str) -> bool:
        """Whether an object named like an envelope is one of its fields, as a task's `data` is."""
        return name in _ENVELOPES and isinstance(self.at((*self.root, name)), dict)

    def _may_wrap(self, token: str, depth: int) -> bool:
        return token in (*_ENVELOPES, *_ATTRIBUTES) or (depth == 0 and token in self.root)


def _wrapped(holder: dict[str, Any]) -> str | None:
    inner = [name for name, value in holder.items() if isinstance(value, dict)]
    if found := next((name for name in _ATTRIBUTES[:1] if name in inner and "type" in holder), None):
        return found
    if not _OWN_KEYS.isdisjoint(map(squashed, holder.keys() - inner)):
        return None
    named = next((name for name in _ENVELOPES if name in inner), None)
    return named or (inner[0] if len(inner) == 1 and len(holder[inner[0]]) >= len(holder) else None)


def _spelt_like(value: Any, path: Path) -> Path | None:
    found: Path = ()
    for token in path:
        names = value if isinstance(value, dict) else {}
        name = token if token in names else next((each for each in names if squashed(each) == squashed(token)), None)
        if name is None:
            return None
        found, value = (*found, name), names[name]
    return found


def is_empty(value: Any) -> bool:
    return value is ABSENT or not value


def is_distinct(value: Any) -> bool:
    return isinstance(value, str) and len(value) >= _DISTINCT and not is_masked(value)


def as_number(value: Any) -> float | None:
    if type(value) in (int, float):
        return value if abs(value) < 1e300 else None
    return float(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else None


def as_moment(value: Any) -> datetime | None:
    if not isinstance(value, str) or not _DATE.fullmatch(value):
        return None
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def alike(sent: Any, got: Any) -> bool:
    """Whether `got` may be `sent` after trimming, a change of case or type, rounding, or a change of time zone."""
    if is_empty(sent) or is_empty(got):
        return _is_blank(sent) and _is_blank(got)
    if isinstance(sent, bool) or isinstance(got, bool):
        return not _is_blank(sent) and not _is_blank(got)
    if isinstance(sent, list):
        parts = [part for _, part in scalars(got)]
        return all(any(alike(each, part) for part in parts) for _, each in scalars(sent))
    if isinstance(got, dict | list):
        return any(alike(sent, part) for _, part in scalars(got))
    if (first := as_number(sent)) is not None and (second := as_number(got)) is not None:
        return first == second or (abs(first - second) < 1 and not (first % 1 == 0 == second % 1))
    if (then := as_moment(sent)) and (now := as_moment(got)):
        return abs(then - now) <= _ANY_ZONE
    ours, theirs = squashed(str(sent)), squashed(str(got))
    return ours == theirs or (len(ours) >= _DISTINCT + 2 and ours in theirs)


def _is_blank(value: Any) -> bool:
    return is_empty(value) or as_number(value) == 0 or (isinstance(value, str) and value.strip() in ("", "false"))
