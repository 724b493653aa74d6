"""Which operation a request addresses."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import unquote

from resthound.model.api import Api, Match, Operation
from resthound.model.http import Request
from resthound.spec.templates import Template, parse_template

_ORIGIN = re.compile(r"https?://[^/]*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Route:
    rank: tuple[tuple[tuple[bool, int], ...], int]  # lowest wins: the most literal from the left, then the first
    template: Template
    operation: Operation
    names: tuple[str, ...]  # of the variables, in order


@dataclass(slots=True)
class _Branch:
    literal: dict[str, "_Branch"] = field(default_factory=dict)
    variable: dict[tuple[str, ...], "_Branch"] = field(default_factory=dict)  # by the literals around the variables
    routes: list[_Route] = field(default_factory=list)


class Router:
    """`base_path` replaces the document's own. Without it those are tried, longest first, and then none."""

    def __init__(self, api: Api, base_path: str | None = None) -> None:
        bases = (*api.base_paths, "") if base_path is None else (base_path,)
        self._bases = sorted(dict.fromkeys(f"/{base.strip('/')}".rstrip("/") for base in bases), key=len, reverse=True)
        self._roots: dict[str, _Branch] = {}
        for order, operation in enumerate(api.operations.values()):
            template = parse_template(operation.path)
            branch = self._roots.setdefault(operation.method, _Branch())
            for segment in template.segments:
                if len(segment) == 1:
                    branch = branch.literal.setdefault(segment[0], _Branch())
                else:
                    branch = branch.variable.setdefault(segment[::2], _Branch())
            rank = tuple((len(segment) > 1, -sum(map(len, segment[::2]))) for segment in template.segments)
            names = tuple(name for segment in template.segments for name in segment[1::2])
            branch.routes.append(_Route((rank, order), template, operation, names))

    def match(self, request: Request) -> Match | None:
        root = self._roots.get(request.method)
        if root is None:
            return None
        path = request.path
        if not path.startswith("/") and (origin := _ORIGIN.match(path)):
            path = path[origin.end() :]
        for base in self._bases:
            if path == base or path.startswith(f"{base}/"):
                segments = path[len(base) :].split("/")[1:]
                if "%" in path:
                    segments = list(map(unquote, segments))
                if found := _find(root, segments, request) or _find(root, _other_ending(segments), request):
                    return found
        return None


def indistinguishable(api: Api) -> frozenset[str]:
    """Keys of operations that share their address with another, as /a#list and /a#count do. The first is matched."""
    by_address = defaultdict(list)
    for key, operation in api.operations.items():
        template = parse_template(operation.path)
        literals = tuple(segment[::2] for segment in template.segments)
        by_address[operation.method, literals, frozenset(template.fixed_query)].append(key)
    return frozenset(key for keys in by_address.values() if len(keys) > 1 for key in keys)


def ends_otherwise(request: Request, operation: Operation) -> bool:
    """Whether only one of the two paths has a final slash."""
    return request.path.endswith("/") != (parse_template(operation.path).segments[-1:] == (("",),))


def _other_ending(segments: list[str]) -> list[str]:
    return segments[:-1] if segments[-1:] == [""] else [*segments, ""]


def _find(root: _Branch, segments: list[str], request: Request) -> Match | None:
    reached: list[tuple[_Branch, tuple[str, ...]]] = [(root, ())]
    for segment in segments:
        before, reached = reached, []
        for branch, values in before:
            if segment in branch.literal:
                reached.append((branch.literal[segment], values))
            for literals, child in branch.variable.items():
                if between := (segment,) if segment and literals == ("", "") else _between(literals, segment):
                    reached.append((child, values + between))
        if not reached:
            return None
    candidates = [(route, values) for branch, values in reached for route in branch.routes]
    if not candidates:
        return None
    if len(candidates) > 1:
        candidates.sort(key=lambda pair: (pair[0].rank[0], _query_misfit(pair[0], request), pair[0].rank))
    route, values = candidates[0]
    return Match(route.operation, dict(zip(route.names, values, strict=True)))


def _query_misfit(route: _Route, request: Request) -> int:
    """Tells apart paths that differ only in a query that was written into them."""
    fixed = route.template.fixed_query
    if not fixed:
        return 0
    return -len(fixed) if set(fixed) <= set(request.query.split("&")) else 1


def _between(literals: tuple[str, ...], segment: str) -> tuple[str, ...]:
    """The non-empty texts between the literals, earlier ones as long as can be; none if the segment does not fit."""
    start, end = len(literals[0]), len(segment) - len(literals[-1])
    if start >= end or not segment.startswith(literals[0]) or not segment.endswith(literals[-1]):
        return ()
    later: tuple[str, ...] = ()
    for literal in literals[-2:0:-1]:
        at = segment.rfind(literal, start + 1, end - 1)
        if at < 0:
            return ()
        later, end = (segment[at + len(literal) : end], *later), at
    return (segment[start:end], *later)
