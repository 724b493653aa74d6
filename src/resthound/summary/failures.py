"""Gathers the evidence on a recording's failures as its exchanges go by."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from urllib.parse import urlsplit

from resthound.checks.calls.injected import by_exchange, without_injected
from resthound.checks.checker import Checker
from resthound.checks.seen import Traffic
from resthound.checks.table import CHECKS
from resthound.model.api import Api, Match
from resthound.model.faults import Check, Failure
from resthound.model.http import Exchange, Request
from resthound.model.steps import Step
from resthound.model.trees import Tree
from resthound.spec.loading import reload
from resthound.spec.routing import Router
from resthound.store.reader import Recording
from resthound.summary.logs import JoinedLogs
from resthound.summary.services import ServiceMapper
from resthound.summary.settings import AnalysisSettings
from resthound.triage.attribution import masked
from resthound.triage.evidence import Evidence, Examiner
from resthound.triage.grouping import NOT_IMPLEMENTED
from resthound.triage.logs.errors import cause_among, masked_among, thrown_of
from resthound.triage.payload import parse_payload
from resthound.triage.provocations import Provocation
from resthound.triage.settings import TriageSettings

_TRACES_TO_FIND_TARGET = 50
_SUCCESSES_TO_COMPARE = 200  # of one operation
_NO_SPANS = Tree(())


class FailureFinder:
    def __init__(self, recording: Recording, settings: AnalysisSettings) -> None:
        self._recording = recording
        facts = recording.settings
        source = settings.spec or recording.spec
        self.api: Api | None = reload(source) if source else None
        url = settings.url or facts.get("url")
        base_path = urlsplit(url).path.rstrip("/") if url else None
        self._router = Router(self.api, base_path) if self.api else None
        # Traffic of other tools may carry the spec's base path even though the recorder's URL had none.
        self._other_router = Router(self.api) if self.api and base_path == "" else None
        self.traced = recording.traced_ids()
        self.logs = JoinedLogs(recording, self._match)
        self.settings = TriageSettings(
            settings.target or facts.get("target") or self._first_service(),
            settings.payload or parse_payload(facts.get("payload") or {}, str(recording.path)),
            settings.rules,
            with_logs=self.logs.exist,
        )
        self.mapper = ServiceMapper()
        traffic = Traffic(self.api, recording, self._match, self.logs.of)
        self._checker = Checker(traffic, [*CHECKS.values(), *settings.checks])
        self._injected = traffic.state(by_exchange)
        by_service = any(rule.service for rule in settings.rules)
        self._examiner = Examiner(self.api, self.settings, self._aliases_ahead() if by_service else {})
        self._crashes = set(facts.get("crashes") or ())
        self._crashed_services: Mapping[str, str] = facts.get("crashed_services") or {}
        self._casualties = set(facts.get("casualties") or ()) - self._crashes
        self._steps = recording.purposes()
        self._step: tuple[int, Step] | None = next(self._steps, None)
        self._evidence: list[Evidence] = []
        self._successes: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))

    def exchanges(self) -> Iterable[Exchange]:
        return self._checker.reading_ahead(self._recording.exchanges())

    def observe(self, exchange: Exchange) -> Match | None:
        """Takes the exchanges in the order that `exchanges` gives them."""
        match = self._match(exchange.request)
        tree = whole = _NO_SPANS
        if exchange.id in self.traced:
            tree = whole = Tree(self._recording.trace(exchange))
            self.mapper.observe(tree)
        if exchange.id in self._injected:
            tree = without_injected(tree, self._injected[exchange.id])
        failures = self._checker.observe(exchange, match, self._step_of(exchange.id), whole if whole.spans else None)
        if any(failure.exchange != exchange.id for failure in failures):
            self._examine_earlier(failure for failure in failures if failure.exchange != exchange.id)
            failures = [failure for failure in failures if failure.exchange == exchange.id]
        eventful = failures or tree.has_error or exchange.status == NOT_IMPLEMENTED or exchange.id in self._crashes
        if eventful and exchange.id not in self._casualties:
            self._examine(exchange, match, tree, failures)
        if (
            self.logs.exist
            and exchange.succeeded
            and exchange.id not in self._injected
            and exchange.id not in self._crashes
        ):
            self._examine_logged(exchange, match, tree)
        if match and exchange.succeeded:
            self._successes[match.operation.key].append(exchange.id)
        return match

    def evidence(self) -> list[Evidence]:
        """With what only the whole recording can tell: who is at an address, and which oddities do no harm."""
        self._examine_earlier(self._checker.finish())
        self._evidence.sort(key=lambda one: one.failure.exchange)
        aliases = self.mapper.aliases()
        harmless = {key: self._harmless(key) for key in {one.operation for one in self._evidence if one.provocations}}
        for position, one in enumerate(self._evidence):
            if one.service in aliases:
                one = replace(one, service=aliases[one.service])
            if one.provocations and one.provocations & harmless[one.operation]:
                one = replace(one, provocations=one.provocations - harmless[one.operation])
            self._evidence[position] = one
        return self._evidence

    def _examine(self, exchange: Exchange, match: Match | None, tree: Tree, failures: list[Failure]) -> None:
        key = match.operation.key if match else None
        crashed = exchange.id in self._crashes
        if exchange.status == NOT_IMPLEMENTED and not crashed:
            failures = [*failures, Failure(Check.SERVER_ERROR, exchange.id, key, "answered 501", "501")]
        fatal = [failure for failure in failures if failure.check in (Check.SERVER_ERROR, Check.NO_RESPONSE)]
        if crashed and not fatal:
            failures = [*failures, Failure(Check.NO_RESPONSE, exchange.id, key, "a service died of this request")]
        victim = self._crashed_services.get(str(exchange.id), "") if crashed else None
        record = cause_among(self.logs.of(exchange), exchange) if fatal or crashed else None
        logged, logged_by = (thrown_of(record), record.service or None) if record else (None, None)
        self._evidence += [
            self._examiner.examine(failure, exchange, match, tree, victim=victim, logged=logged, logged_by=logged_by)
            for failure in failures
        ]
        if 0 < exchange.status < 500 and not crashed and tree.has_error and exchange.id not in self._injected:
            self._evidence += self._examiner.masked_failures(exchange, match, tree, self.logs.of(exchange))

    def _examine_logged(self, exchange: Exchange, match: Match | None, tree: Tree) -> None:
        records = masked_among(self.logs.of(exchange))
        if not records or masked(tree):  # then the spans report it, with the way in which it was hidden
            return
        key = match.operation.key if match else None
        for record in records:
            message = f"{record.service or 'the server'} logged an error behind a {exchange.status}"
            failure = Failure(Check.MASKED_ERROR, exchange.id, key, message, kind="logged")
            logged, service = thrown_of(record), record.service or None
            self._evidence.append(
                self._examiner.examine(failure, exchange, match, tree, logged=logged, logged_by=service)
            )

    def _examine_earlier(self, failures: Iterable[Failure]) -> None:
        for failure in failures:
            if failure.exchange not in self._casualties:
                exchange = self._recording.exchange(failure.exchange)
                tree = Tree(self._recording.trace(exchange))
                self._evidence.append(self._examiner.examine(failure, exchange, self._match(exchange.request), tree))

    def _harmless(self, operation: str) -> frozenset[Provocation]:
        """The oddities of requests that the operation served well."""
        successes = self._successes[operation]
        requests = [
            self._recording.exchange(number).request
            for number in successes[:: len(successes) // _SUCCESSES_TO_COMPARE + 1]
        ]
        inspector = self._examiner.inspector
        return frozenset(odd for request in requests for odd in inspector.provocations(request, self._match(request)))

    def _match(self, request: Request) -> Match | None:
        match = self._router.match(request) if self._router else None
        return match or (self._other_router.match(request) if self._other_router else None)

    def _step_of(self, number: int) -> Step | None:
        while self._step and self._step[0] < number:
            self._step = next(self._steps, None)
        return self._step[1] if self._step and self._step[0] == number else None

    def _aliases_ahead(self) -> dict[str, str]:
        """A pass of its own: a rule is applied before later traces have shown who answers at an address."""
        mapper = ServiceMapper()
        for number in self.traced:
            mapper.observe(self._tree(number))
        return mapper.aliases()

    def _tree(self, number: int) -> Tree:
        return Tree(self._recording.trace(self._recording.exchange(number)))

    def _first_service(self) -> str | None:
        """By a vote, since any one trace may have lost its first span."""
        ordered = sorted(self.traced)
        voters = islice(ordered, 0, None, len(ordered) // _TRACES_TO_FIND_TARGET + 1)
        votes = Counter(self._tree(one).first_service for one in voters)
        return next((service for service, _ in votes.most_common() if service), None)
