"""The service map: who served what, and who called whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from resthound.model.traces import Span
from resthound.model.trees import Tree, callee, endpoint, failed, is_call, is_served, refused
from resthound.summary.results import Call, Service, ServiceMap, Traffic

# A proxy gives paths, not templates, and a tester makes up paths without end.
_MOST_OPERATIONS = 500
_MOST_REACTIONS = 5_000
_OTHERS = "(others)"
_UNAVAILABLE = 14  # what a gRPC client reports of a callee that it cannot reach


class ServiceMapper:
    def __init__(self) -> None:
        self._traced: set[str] = set()
        self._served: defaultdict[str, Counter[tuple[str, bool]]] = defaultdict(Counter)
        self._calls: Counter[tuple[str, str, bool]] = Counter()
        self._unanswered: defaultdict[str, Counter[tuple[str, bool]]] = defaultdict(Counter)
        self._answerers: defaultdict[str, set[str]] = defaultdict(set)
        self._reactions: Counter[tuple[str, str, str, str]] = Counter()  # by caller, callee, operation and reaction
        self._gaps: Counter[tuple[frozenset[str], str | None]] = (
            Counter()
        )  # traces, by missing callees and first service

    def observe(self, tree: Tree) -> None:
        missing = set()
        for span in tree.spans:
            self._traced.add(span.service)
            children, innermost = tree.children(span), is_served(span)
            for child in children:
                if is_served(child) and child.service == span.service:
                    innermost = False  # behind a sidecar a request has two server spans; the inner knows the template
                elif is_served(child):
                    self._calls[span.service, child.service, failed(child) or (failed(span) and is_call(span))] += 1
                    if span.peer:
                        self._answerers[span.peer].add(child.service)
            if innermost:
                _count(self._served[span.service], endpoint(span), failed(span))
            elif not children and is_call(span) and (peer := callee(span)):
                self._calls[span.service, peer, failed(span)] += 1
                _count(self._unanswered[peer], endpoint(span), failed(span))
                if span.status or span.rpc_status not in (None, _UNAVAILABLE):
                    missing.add(peer)
        self._gaps[frozenset(missing), tree.first_service] += 1
        if tree.has_error and len(self._reactions) < _MOST_REACTIONS:
            self._reactions.update(_reactions(tree))

    def partial(self) -> int:
        """The traces that lack the span of a service that sends some: a callee's, or that of the usual first one."""
        aliases, firsts = self.aliases(), Counter[str | None]()
        for (_, first), count in self._gaps.items():
            firsts[first] += count
        usual = max(firsts, key=firsts.__getitem__, default=None)
        called = {callee for _, callee, _ in self._calls}
        return sum(
            count
            for (missing, first), count in self._gaps.items()
            if (first != usual and first in called) or any(aliases.get(peer, peer) in self._traced for peer in missing)
        )

    def aliases(self) -> dict[str, str]:
        """The services behind host names and addresses, where other traces show who answers there."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        for peer, services in self._answerers.items():
            names[peer] |= services
            names[peer.rpartition(":")[0]] |= services
        return {peer: min(found) for peer, found in names.items() if len(found) == 1 and peer not in self._traced}

    def result(self) -> ServiceMap:
        aliases = self.aliases()
        served = {name: Counter(self._served.get(name, ())) for name in self._traced}
        for peer, operations in self._unanswered.items():
            if aliases.get(peer, peer) not in self._traced:
                served[peer] = operations
        calls: Counter[tuple[str, str, bool]] = Counter()
        for (caller, peer, error), count in self._calls.items():
            calls[caller, aliases.get(peer, peer), error] += count
        reactions = defaultdict[tuple[str, str], dict[str, Counter[str]]](dict)
        for (caller, peer, operation, reaction), count in sorted(self._reactions.items()):
            reactions[caller, aliases.get(peer, peer)].setdefault(operation, Counter())[reaction] += count
        return ServiceMap(
            tuple(_service(name, served[name], name in self._traced) for name in sorted(served) if name),
            tuple(
                Call(
                    caller,
                    peer,
                    calls[caller, peer, False] + calls[caller, peer, True],
                    calls[caller, peer, True],
                    {name: dict(each) for name, each in reactions[caller, peer].items()},
                )
                for caller, peer in sorted({key[:2] for key in calls})
                if caller and peer
            ),
            tuple(sorted({peer for missing, _ in self._gaps for peer in missing} & served.keys() - self._traced)),
        )


def _reactions(tree: Tree) -> Iterator[tuple[str, str, str, str]]:
    """For each call whose first attempt failed, what its caller did next."""
    for served in filter(is_served, tree.spans):
        attempts = defaultdict[tuple[object, ...], list[Span]](list)
        for call in sorted(filter(is_call, tree.inside(served)), key=lambda span: span.start):
            attempts[callee(call), call.method, call.path or call.route].append(call)
        for first, *later in (each for each in attempts.values() if failed(each[0])):
            answer = next(filter(is_served, tree.children(first)), None)
            ending = "fails" if failed(served) else "refuses" if refused(served) else "carries on"
            if later:
                ending = f"retries, then {ending}" if failed(later[-1]) else "retries, and recovers"
            if peer := answer.service if answer else callee(first):
                yield served.service, peer, re.sub(r"\{[^/]*\}", "{}", endpoint(answer or first)), ending


def _count(counts: Counter[tuple[str, bool]], operation: str, error: bool) -> None:
    counts[operation if (operation, error) in counts or len(counts) < _MOST_OPERATIONS else _OTHERS, error] += 1


def _service(name: str, counts: Counter[tuple[str, bool]], traced: bool) -> Service:
    operations = {
        operation: Traffic(counts[operation, False] + counts[operation, True], counts[operation, True])
        for operation in sorted({operation for operation, _ in counts})
    }
    return Service(name, counts.total(), sum(traffic.errors for traffic in operations.values()), operations, traced)
