"""Reads what the user knows of an API: pinned values, dictionaries, and traffic that worked before."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from resthound.documents import read_document
from resthound.files import read_file
from resthound.model.api import Api
from resthound.model.errors import UsageError, nearest
from resthound.model.hints import ANY_INPUT, Hints, Named
from resthound.model.slots import Location, Values, walk
from resthound.net.urls import BaseUrl
from resthound.spec.decoding import decode
from resthound.spec.names import squashed
from resthound.spec.routing import Router
from resthound.store.reader import Recording
from resthound.store.redaction import MASK
from resthound.tester.compose.sources import spellings
from resthound.tester.description.forms import Form

_REQUESTS_KEPT = 3  # of each operation, from a recording
_VALUES_KEPT = 8
_LARGEST_UPLOAD = 2 << 20  # the recording holds it for each request that sends it


def read_hints(api: Api, pinned: Sequence[str], dictionaries: Sequence[Path], recordings: Sequence[Path]) -> Hints:
    requests: defaultdict[str, list[Values]] = defaultdict(list)
    for path in recordings:
        for key, values in _successes(api, path):
            if len(requests[key]) < _REQUESTS_KEPT and values not in requests[key]:
                requests[key].append(values)
    dictionary = tuple(entry for path in dictionaries for entry in _dictionary(path))
    suggested = [*_values_in(requests), *(entry for entry in dictionary if entry.name != ANY_INPUT)]
    return Hints(
        pinned=tuple(_pinned(api, text) for text in pinned),
        suggested=tuple(suggested),
        dictionary=dictionary,
        requests={key: tuple(found) for key, found in requests.items()},
    )


def read_files(api: Api, given: Sequence[str]) -> tuple[Named, ...]:
    """Each is FILE, or NAME=FILE as in `--value`."""
    entries = []
    for text in map(str, given):
        left, equals, path = ("", "", text) if "=" not in text or Path(text).exists() else text.partition("=")
        entry = _pinned(api, f"{left}=", "--file") if equals else Named(ANY_INPUT, ())
        content = read_file(Path(path).expanduser(), _LARGEST_UPLOAD).decode(errors="surrogateescape")
        entries.append(replace(entry, values=(content,)))
    return tuple(entries)


def unused(entries: Sequence[Named], forms: Iterable[Form]) -> str | None:
    """A remark on values whose names fit no input, as a misspelt one would otherwise go unnoticed."""
    known: set[tuple[str | None, str]] = set()
    for form in forms if entries else ():
        operation = form.route.operation
        names = {squashed(ANY_INPUT), *(name for slot in form.inputs for name in spellings(slot))}
        known.update(product((None, operation.key, operation.operation_id), names))
    strays = [
        f"{each.operation}:{each.name}" if each.operation else each.name
        for each in entries
        if (each.operation, squashed(each.name)) not in known
    ]
    more = f" and {len(strays) - 3} more" if len(strays) > 3 else ""
    return f"Values were given for {', '.join(strays[:3])}{more}, but the spec has no such input." if strays else None


def _pinned(api: Api, text: str, flag: str = "--value") -> Named:
    left, equals, spelled = text.partition("=")
    operation, _, name = (part.strip() for part in left.rpartition(":"))
    if not equals or not name:
        raise UsageError(f"{flag} {text!r} is not NAME=VALUE", hint="write sku=A-100, or 'POST /orders:sku=A-100'")
    known = {each for found in api.operations.values() for each in (found.key, found.operation_id) if each}
    if operation and operation not in known:
        raise UsageError(f"{flag} {text!r}: no operation is named {operation!r}", hint=nearest(operation, known))
    try:
        value = json.loads(spelled)
    except ValueError:
        value = spelled
    # 1.10 may be a version and 1e3 a name: such text is kept, and becomes a number only where the schema wants one.
    return Named(name, (spelled if isinstance(value, float) else value,), operation or None)


def _dictionary(path: Path) -> Iterator[Named]:
    """Values by name, or by operation and then name, which is also the form of RESTgym's dictionaries."""
    document = read_document(path, as_written=True)
    if isinstance(document, list) and document and all(type(each) in (str, int, float) for each in document):
        document = {ANY_INPUT: document}
    if not isinstance(document, dict):
        raise UsageError(f"{path}: not a dictionary", hint="write a mapping such as 'sku: [A-100, B-200]'")

    def listed(values: Any) -> tuple[Any, ...]:
        return tuple(values) if isinstance(values, list) else (values,)

    for key, entry in document.items():
        if isinstance(entry, dict):
            method, space, route = key.partition(" ")
            operation = f"{method.upper()} {route.strip()}" if space else key
            yield from (Named(name, listed(values), operation) for name, values in entry.items())
        else:
            yield Named(key, listed(entry))


def _successes(api: Api, path: Path) -> Iterator[tuple[str, Values]]:
    with Recording(path) as recording:
        url = recording.settings.get("url")
        router = Router(api, BaseUrl.parse(url).base_path if url else None)
        for exchange in recording.exchanges():
            step = recording.step(exchange.id) if exchange.succeeded else None
            if exchange.succeeded and not (step and step.note) and (match := router.match(exchange.request)):
                values = decode(api, match, exchange.request)
                yield match.operation.key, {slot: value for slot, value in values.items() if MASK not in str(value)}


def _values_in(requests: dict[str, list[Values]]) -> Iterator[Named]:
    found: defaultdict[str, list[Any]] = defaultdict(list)
    for listed in requests.values():
        for values in listed:
            for slot, value in walk(values):
                if type(value) in (str, int, float) and slot.location is not Location.HEADER:
                    found[slot.name].append(value)
    for name, seen in found.items():
        yield Named(name, tuple(dict.fromkeys(seen))[:_VALUES_KEPT])
