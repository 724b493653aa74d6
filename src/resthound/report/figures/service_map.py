"""Who calls whom, drawn in columns from left to right, with the faults that arose in each service."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import TypeAlias

from markupsafe import Markup

from resthound.model.text import one_line
from resthound.report.figures.svg import BAD, INK, RULE, Figure, element, label, points
from resthound.report.wording import counted
from resthound.summary.results import Call, Service, ServiceMap

MOST_SERVICES = 60
_WIDTH, _HEIGHT = 164, 62
_COLUMN = _WIDTH + 62
_LANE = 16  # the height that a call takes as it passes a column
_GAP = 14
_QUIET = "#9aa4b0"

# A service's name, or a call on its way past a column.
_Node: TypeAlias = str | tuple[Call, int]


def service_map(
    services: ServiceMap, faults: Mapping[str, int], target: str | None, *, passing: Mapping[str, int] | None = None
) -> Figure:
    """Of a very large system, the services with most faults and requests.

    For a page, `passing` counts apart the faults that fail no build, and each service links to its faults.
    """
    ranked = sorted(services.services, key=lambda each: (-faults.get(each.name, 0), -each.requests))[:MOST_SERVICES]
    shown = {service.name: service for service in ranked}
    calls = [
        call for call in services.calls if call.caller != call.callee and {call.caller, call.callee} <= shown.keys()
    ]
    depths = _depths(sorted(shown, key=lambda name: name != target), calls)
    routes = {call: _route(call, depths) for call in calls}
    centres, height = _layout(depths, list(routes.values()))
    parts = [
        _call(call, [centres[node] for node in route], backwards=route[0] != call.caller)
        for call, route in routes.items()
    ]
    for name, service in shown.items():
        count, others = faults.get(name, 0), (passing or {}).get(name, 0)
        box = _box(service, *centres[name], count, others, name == target)
        linked = passing is not None and count + others
        parts.append(element("a", box, href="#faults", data_filter="group", data_value=name) if linked else box)
    summary = ", ".join(f"{name} has {counted(faults.get(name, 0), 'fault')}" for name in shown)
    width = max(depths.values()) * _COLUMN + _WIDTH + 4
    return Figure(f"Services: {summary}", width, height, Markup().join(parts), "img" if passing is None else "group")


def _depths(names: Sequence[str], calls: Sequence[Call]) -> dict[str, int]:
    """Each service stands right of all its callers, but for a call that closes a cycle."""
    finished: dict[str, None] = {}
    entered: set[str] = set()

    def visit(name: str) -> None:
        if name not in entered:
            entered.add(name)
            for call in calls:
                if call.caller == name:
                    visit(call.callee)
            finished[name] = None

    for name in names:
        visit(name)
    depths: dict[str, int] = {}
    for name in reversed(finished):
        depths[name] = max(
            (depths[call.caller] + 1 for call in calls if call.callee == name and call.caller in depths), default=0
        )
    return depths


def _route(call: Call, depths: Mapping[str, int]) -> list[_Node]:
    left, right = sorted((call.caller, call.callee), key=depths.__getitem__)
    return [left, *((call, depth) for depth in range(depths[left] + 1, depths[right])), right]


def _layout(
    depths: Mapping[str, int], routes: Sequence[Sequence[_Node]]
) -> tuple[dict[_Node, tuple[float, float]], float]:
    """Sweeps to and fro, putting each node near its neighbours in the column before, so that few calls cross."""
    columns: list[list[_Node]] = [[] for _ in range(max(depths.values()) + 1)]
    for node in (*depths, *(node for route in routes for node in route[1:-1])):
        columns[depths[node] if isinstance(node, str) else node[1]].append(node)
    height = max(sum(map(_extent, column)) for column in columns)
    links = [pair for route in routes for pair in pairwise(route)]
    ys: dict[_Node, float] = {}
    for sweep in range(5):
        before: dict[_Node, list[_Node]] = {}
        for left, right in links:
            before.setdefault(left if sweep % 2 else right, []).append(right if sweep % 2 else left)
        for column in reversed(columns) if sweep % 2 else columns:
            wanted = {node: fmean(ys.get(other, 0) for other in before.get(node, [node])) for node in column}
            column.sort(key=wanted.__getitem__)
            top = (height - sum(map(_extent, column))) / 2
            for node in column:
                ys[node] = top + _extent(node) / 2
                top += _extent(node)
    return {
        node: (2 + depth * _COLUMN + _WIDTH / 2, ys[node]) for depth, column in enumerate(columns) for node in column
    }, height


def _extent(node: _Node) -> float:
    return _HEIGHT + _GAP if isinstance(node, str) else _LANE


def _call(call: Call, centres: Sequence[tuple[float, float]], *, backwards: bool) -> Markup:
    half = _WIDTH / 2
    path = f"M{centres[0][0] + half:g},{centres[0][1]:g}"
    for (x1, y1), (x2, y2) in pairwise(centres):
        middle = (x1 + x2) / 2
        path += f"H{x1 + half:g}C{points([(middle, y1), (middle, y2), (x2 - half - 5, y2)])}"
    x, y = centres[0 if backwards else -1]
    tip, base = (x + half, x + half + 7) if backwards else (x - half, x - half - 7)
    return element(
        "g",
        element("title", f"{call.caller} to {call.callee}: {counted(call.requests, 'call')}, {call.errors:,} failed"),
        element(
            "path",
            d=path,
            fill="none",
            stroke="currentColor",
            stroke_width=1.3,
            stroke_dasharray=None if call.errors else "4 3",
        ),
        element("polygon", points=points([(tip, y), (base, y - 4), (base, y + 4)]), fill="currentColor"),
        color=BAD if call.errors else _QUIET,
        kind="call failing" if call.errors else "call",
    )


def _box(service: Service, x: float, y: float, faults: int, passing: int, is_target: bool) -> Markup:
    left, top = x - _WIDTH / 2, y - _HEIGHT / 2
    traffic = counted(service.requests, "request") if service.traced else "not traced"
    parts = [
        element("title", f"{service.name}: {traffic}, {service.errors:,} failed"),
        element(
            "rect",
            x=left,
            y=top,
            width=_WIDTH,
            height=_HEIGHT,
            rx=8,
            fill="#fff",
            stroke=INK if is_target else RULE,
            kind="box target" if is_target else "box",
        ),
        element(
            "text",
            one_line(service.name or "unnamed", 21),
            x=left + 12,
            y=top + 23,
            fill=INK,
            font_size=13,
            font_weight=600,
            kind="ink",
        ),
        element(
            "text",
            f"{faults} failing, {passing} not" if passing else counted(faults, "fault"),
            x=left + 12,
            y=top + 39,
            fill=BAD,
            font_weight=600,
            kind="bad",
        )
        if faults
        else label(f"{counted(passing, 'fault')}, not failing" if passing else "no faults", left + 12, top + 39),
        label(("target, " if is_target else "") + traffic, left + 12, top + 53, limit=25),
    ]
    return element("g", *parts)
