"""`repeated_call`: one query or call for each item (N+1). It counts, and needs no clock."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from resthound.checks.calls.work import call_name, steps, went_well
from resthound.checks.seen import Seen, Traffic
from resthound.model.faults import Beat, Check, Failure
from resthound.model.http import Message
from resthound.model.statements import statement_of
from resthound.model.text import one_line
from resthound.model.trees import Tree, is_call, is_served

GROWTH, ADD, COUNT = "growth", "add", "count"  # the experiment's kind, and its roles
LISTED = "listed"  # the role of a request that itself lists the items
ENOUGH_ITEMS = 8  # from here on, a count is unlikely to equal a list's length by chance
_MOST_PER_ITEM = 4
_AGREEING = 0.8  # of an operation's traces, since some lose spans
_KEPT = 200  # traces of one operation


class _Repeat(NamedTuple):
    times: int
    span_id: str


_Name = tuple[str, str]  # a service, and its statement or call


class _Sample(NamedTuple):
    exchange: int
    sizes: dict[str, int]
    repeats: dict[_Name, _Repeat]


def _repeats(tree: Tree) -> dict[_Name, _Repeat]:
    """Counted within one request to one service, so that a loop is laid to the service that has it."""
    found: dict[_Name, _Repeat] = {}
    for served in filter(is_served, tree.spans):
        names = Counter[str]()
        for span in filter(went_well, steps(tree, served)):
            if is_call(span):
                names[call_name(tree, span)] += 1
            elif (statement := statement_of(span)) and statement.reads:
                names[statement.text] += 1
        for name, count in names.items():
            repeat = _Repeat(count, served.span_id)
            found[served.service, name] = max(repeat, found.get((served.service, name), repeat))
    return found


def list_sizes(message: Message | None) -> dict[str, int]:
    """The items at each place of a JSON body. Lists within a list count together."""
    sizes = Counter[str]()
    pending: list[tuple[str, Any]] = [("", message.json())] if message else []
    while pending:
        place, value = pending.pop()
        if isinstance(value, list):
            sizes[place] += len(value)
            pending += [(f"{place}[]", each) for each in value if isinstance(each, dict)]
        elif isinstance(value, dict):
            pending += [(f"{place}/{name}", each) for name, each in value.items() if isinstance(each, list | dict)]
    return dict(sizes)


def _samples(_: Traffic) -> defaultdict[str, list[_Sample]]:
    return defaultdict(list)


def judge(seen: Seen) -> Iterator[Failure]:
    if seen.experiment and seen.purpose and seen.purpose.part and seen.purpose.part.kind == GROWTH:
        yield from _grown(seen.experiment)
    if seen.match and seen.exchange.succeeded and seen.exchange.request.method in ("GET", "POST") and seen.tree.spans:
        # Work for each item that the request itself lists does not grow with the stored data.
        asked = max(list_sizes(seen.exchange.request).values(), default=0)
        sizes, samples = list_sizes(seen.exchange.response), seen.traffic.state(_samples)[seen.operation]
        is_long = max(sizes.values(), default=0) >= ENOUGH_ITEMS
        if sizes and asked < 2 and len(samples) < _KEPT * (1 + is_long):
            samples.append(_Sample(seen.exchange.id, sizes, _repeats(seen.tree)))


def finish(traffic: Traffic) -> Iterator[Failure]:
    """A count that follows the length of a list in the reply, in all of an operation's traffic."""
    for samples in traffic.state(_samples).values():
        services: set[str] = set()
        suspects = {
            (name, place, repeat.times // size): sample
            for sample in samples
            for name, repeat in sample.repeats.items()
            for place, size in sample.sizes.items()
            if ENOUGH_ITEMS <= size <= repeat.times <= size * _MOST_PER_ITEM and repeat.times % size <= 1
        }
        for (name, place, each), sample in sorted(suspects.items(), key=lambda one: one[0]):
            if name[0] not in services and _follows(samples, name, place, each):
                services.add(name[0])
                repeat, items = sample.repeats[name], sample.sizes[place]
                story = [Beat("counted", f"{repeat.times} times for a list of {items}", sample.exchange)]
                yield _failure(traffic.seen(sample.exchange), name, repeat, story)


def _follows(samples: Sequence[_Sample], name: _Name, place: str, each: int) -> bool:
    """Each length of the list has one vote, so that many equal replies do not outweigh one that contradicts them."""
    fits: defaultdict[int, bool] = defaultdict(bool)
    for sample in samples:
        size, count = sample.sizes.get(place), sample.repeats.get(name, (0,))[0]
        if size is not None and (count or size >= ENOUGH_ITEMS):
            fits[size] |= 0 <= count - size * each <= 1
    return sum(fits.values()) >= _AGREEING * len(fits)


def _grown(experiment: Sequence[Seen]) -> Iterator[Failure]:
    """Items were added in batches. The count must have risen in step with both of the later batches."""
    added, reads = 0, defaultdict[bytes, list[tuple[int, Seen]]](list)
    for seen in experiment:
        role = seen.purpose.part.role if seen.purpose and seen.purpose.part else None
        added += role == ADD and seen.exchange.succeeded
        if role == COUNT and seen.exchange.succeeded:
            reads[seen.exchange.request.target].append((added, seen))
        elif role == LISTED and seen.exchange.succeeded:
            reads[b""].append((max(list_sizes(seen.exchange.request).values(), default=0), seen))
    for points in (each for each in reads.values() if len({size for size, _ in each}) == len(each) == 3):
        (few, first), (more, second), (most, last) = points
        counts, services = [_repeats(seen.tree) for seen in (first, second, last)], set[str]()
        for name in sorted(counts[0].keys() & counts[1].keys() & counts[2].keys()):
            low, middle, high = (each[name].times for each in counts)
            in_step = (middle - low) * (most - more) == (high - middle) * (more - few)
            # Storing each listed item is honest work. Fetching each from another service is not.
            is_avoidable = last.exchange.request.method == "GET" or name[1].startswith("GET /")
            if in_step and is_avoidable and middle - low >= more - few and name[0] not in services:
                services.add(name[0])
                story = [
                    Beat(f"with {size} item{'s' * (size > 1)}", f"{count} time{'s' * (count > 1)}", seen.exchange.id)
                    for (size, seen), count in zip(points, (low, middle, high), strict=True)
                ]
                related = tuple(each.exchange.id for each in experiment if each is not last)
                yield _failure(last, name, counts[2][name], story, related)


def _failure(seen: Seen, name: _Name, repeat: _Repeat, story: list[Beat], related: tuple[int, ...] = ()) -> Failure:
    service, what = name
    return seen.failure(
        Check.REPEATED_CALL,
        f"{service} repeats for each item: {one_line(what, 150)}",
        f"{service}|{what}",
        related=related,
        story=(Beat("repeated", what), *story),
        across_operations=True,
        service=service,
        span_id=repeat.span_id,
    )
