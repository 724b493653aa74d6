"""What grouping needs to know of a failure. Bodies and spans are read once and not kept."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from resthound.model.api import Api, Match
from resthound.model.faults import Check, Failure
from resthound.model.grounds import Source
from resthound.model.http import Exchange
from resthound.model.logs import LogRecord
from resthound.model.text import one_line
from resthound.model.traces import Thrown
from resthound.model.trees import Tree, footprint
from resthound.triage.attribution import RELAYED, UNREACHABLE, UNTRACED, Blame, blame, masked
from resthound.triage.bodies import Said, read_body
from resthound.triage.callpaths import CallPaths, call_paths, own_trace
from resthound.triage.fingerprints import Basis, Cause, StackReader, cause_of, operation_or_path
from resthound.triage.former import former_blame, former_reader, former_tree
from resthound.triage.logs.errors import cause_among, thrown_of
from resthound.triage.payload import words_of
from resthound.triage.provocations import Inspector, Provocation, own_headers, sent_values
from resthound.triage.rules import apply_rules
from resthound.triage.settings import TriageSettings
from resthound.triage.stacks import parse_stack
from resthound.triage.templates import template_of

_Shared = TypeVar("_Shared")
_CRASH = Cause(Basis.REQUEST, "crash", "kills a service", "a service died of each request")


@dataclass(frozen=True, slots=True)
class Evidence:
    failure: Failure
    status: int
    operation: str  # the failure's, or a stand-in made from the path
    cause: Cause
    service: str | None
    because: str  # why that service
    span_id: str | None = None
    provocations: frozenset[Provocation] = frozenset()  # of a 5xx or a missing response, as are `valid` and `reply`
    words: bytes = b""  # for the paper's strategies, as are the paths
    paths: CallPaths = CallPaths()  # noqa: RUF009
    valid: bool = False  # the spec allows the request
    envelope: frozenset[Provocation] = frozenset()  # how the message as a whole is broken, harmless or not
    reply: Cause | None = None  # the cause by the reply alone
    former: tuple[Cause, str | None, Cause] | None = None  # see `former`: cause, service if another, and `reply`
    wording: str = ""  # the message, nothing masked
    request: int = 0  # equal for equal requests
    source: Source = Source.REPLY  # of the cause
    footprint: frozenset[tuple[str, ...]] = frozenset()  # what its spans show; empty without any
    unseen: bool = False  # see `Blame`
    silent: bool = False  # see `Blame`
    joined: bool = False  # its cause is that of failures with better evidence

    @property
    def hazards(self) -> frozenset[Provocation]:
        return frozenset(one for one in self.provocations if not one.mild)


class Examiner:
    """Turns failures into evidence. Equal parts are stored once, since most failures repeat an earlier one."""

    def __init__(self, api: Api | None, settings: TriageSettings, aliases: Mapping[str, str]) -> None:
        """`aliases` name the services behind addresses, for the user's rules."""
        self.inspector = Inspector(api)
        self._settings = settings
        self._aliases = aliases
        self._shared: dict[Any, Any] = {}

    def examine(
        self,
        failure: Failure,
        exchange: Exchange,
        match: Match | None,
        tree: Tree,
        *,
        victim: str | None = None,
        logged: Thrown | None = None,
        logged_by: str | None = None,
    ) -> Evidence:
        """`victim` is the service that died of the request, empty if its name is unknown.

        `logged` is the error that the service `logged_by` wrote to its log during the request.
        """
        if failure.check is Check.MASKED_ERROR and logged:
            blamed = replace(_with_log(UNTRACED, logged, logged_by), deep=True)
            return replace(self._evidence(failure, exchange, cause_of(exchange, blamed), blamed), source=Source.LOGS)
        if failure.check not in (Check.SERVER_ERROR, Check.NO_RESPONSE):
            return self._breach(failure, exchange, tree)
        paths = call_paths(own_trace(tree, exchange.trace_id), self._settings.target or tree.first_service)
        if victim is None:
            evidence = self._fatal(failure, exchange, tree, logged, logged_by)
        else:
            died = Blame(victim, "its process ended during this request")
            blamed = died if victim else blame(exchange, tree, self._settings.target)
            evidence = self._evidence(failure, exchange, _CRASH, replace(blamed, unseen=False))
            evidence = replace(evidence, reply=evidence.cause)
            if logged and logged.stack and (not victim or logged_by in (None, victim)):
                evidence = self._last_words(evidence, exchange, logged, blamed.service or logged_by)
        inspection = self.inspector.inspect(exchange.request, match)
        words = words_of(exchange.response.text, self._settings.payload) if exchange.response else b""
        return replace(
            evidence,
            provocations=self._once(inspection.provocations),
            valid=inspection.valid,
            envelope=self._once(frozenset(one for one in inspection.provocations if not one.where and not one.mild)),
            words=self._once(words),
            paths=self._once(paths),
        )

    def masked_failures(
        self, exchange: Exchange, match: Match | None, tree: Tree, logs: Sequence[LogRecord] = ()
    ) -> Iterator[Evidence]:
        """The failures of services behind an answer that was no 5xx."""
        seen = set()
        for traced in masked(tree):
            record = cause_among([record for record in logs if record.service == traced.service], exchange)
            blamed = _with_log(traced, thrown_of(record), traced.service) if record and record.exception else traced
            cause = cause_of(exchange, blamed)
            if (blamed.service, cause.key) not in seen:
                seen.add((blamed.service, cause.key))
                message = f"{blamed.service or 'a service'} failed behind a {exchange.status}"
                operation = match.operation.key if match else None
                failure = Failure(Check.MASKED_ERROR, exchange.id, operation, message, kind=blamed.kind)
                evidence = self._evidence(failure, exchange, cause, blamed)
                if (former := former_blame(traced)) is not blamed:
                    cause = self._ruled(failure, exchange, cause_of(exchange, former), former)
                    evidence = replace(evidence, former=(cause, None, cause))
                yield replace(evidence, source=Source.TRACES, footprint=self._once(footprint(tree)))

    def _breach(self, failure: Failure, exchange: Exchange, tree: Tree) -> Evidence:
        title, because = failure.message, "the same check failed in the same way"
        if not failure.across_operations:
            title, because = f"{failure.operation or exchange.request.method}: {title}", f"{because} on one operation"
        key = failure.detail if failure.kind is None else f"{failure.kind}|{failure.detail}"
        blamed = Blame(self._settings.target, "it gave this response")
        if failure.service:
            blamed = Blame(failure.service, "its spans show it", failure.span_id)
        elif failure.related and len(involved := sorted({span.service for span in tree.spans})) > 1:
            blamed = Blame(None, f"no span shows an error, so it may be in any of {', '.join(involved)}")
        return self._evidence(failure, exchange, Cause(Basis.CHECK, key, one_line(title), because), blamed)

    def _last_words(self, crash: Evidence, exchange: Exchange, logged: Thrown, service: str | None) -> Evidence:
        """A crash is known by the stack that the dying process printed."""
        blamed = Blame(service, "its process ended during this request", thrown=logged)
        cause = cause_of(exchange, blamed)
        if cause.basis is not Basis.STACK:
            return crash
        cause = replace(
            cause, key=f"crash|{cause.key}", title=f"A service dies of {cause.title}", variants=frozenset(), site=""
        )
        told = self._evidence(crash.failure, exchange, cause, blamed)
        former = (crash.cause, None if service == crash.service else crash.service or "", crash.cause)
        return replace(told, reply=crash.cause, former=former, source=Source.LOGS)

    def _fatal(
        self, failure: Failure, exchange: Exchange, tree: Tree, logged: Thrown | None, logged_by: str | None
    ) -> Evidence:
        """Reads the failure with all its evidence, by its reply alone, and as old baselines know it."""

        @cache
        def reading(blamed: Blame, read_stack: StackReader) -> Cause:
            return self._ruled(failure, exchange, cause_of(exchange, blamed, read_stack), blamed)

        traced = blame(exchange, tree, self._settings.target)
        blamed = _with_log(traced, logged, logged_by) if logged else traced
        cause, reply = reading(blamed, parse_stack), reading(UNTRACED, parse_stack)
        source = Source.REPLY if cause.key == reply.key else Source.TRACES if blamed is traced else Source.LOGS
        was = former_blame(
            traced if (old := former_tree(tree)) is tree else blame(exchange, old, self._settings.target)
        )
        reader = former_reader(exchange, traced)
        former = (
            self._once(reading(was, reader)),
            None if was.service == blamed.service else was.service or "",
            self._once(reading(UNTRACED, reader)),
        )
        return replace(
            self._built(failure, exchange, cause, blamed),
            reply=self._once(reply),
            former=self._once(former),
            source=source,
            footprint=self._once(footprint(tree)),
        )

    def _evidence(self, failure: Failure, exchange: Exchange, cause: Cause, blamed: Blame) -> Evidence:
        return self._built(failure, exchange, self._ruled(failure, exchange, cause, blamed), blamed)

    def _built(self, failure: Failure, exchange: Exchange, cause: Cause, blamed: Blame) -> Evidence:
        request = exchange.request
        return Evidence(
            failure,
            exchange.status,
            self._once(operation_or_path(request, failure.operation)),
            self._once(cause),
            blamed.service,
            self._once(blamed.because),
            blamed.span_id,
            wording=self._once(cause.wording),
            request=hash((request.method, request.target, request.body, own_headers(request))),
            unseen=blamed.unseen,
            silent=blamed.silent,
        )

    def _ruled(self, failure: Failure, exchange: Exchange, cause: Cause, blamed: Blame) -> Cause:
        if not self._settings.rules:
            return cause
        named = replace(blamed, service=self._aliases.get(blamed.service or "", blamed.service))
        operation = operation_or_path(exchange.request, failure.operation)
        return apply_rules(self._settings.rules, cause, _facts(failure, exchange, operation, named))

    def _once(self, value: _Shared) -> _Shared:
        kept: _Shared = self._shared.setdefault(value, value)
        return kept


def _with_log(blamed: Blame, logged: Thrown, service: str | None) -> Blame:
    """A logged stack counts as a span's does, unless the spans have one or show that the call never arrived."""
    if (blamed.thrown and (blamed.thrown.stack or not logged.stack)) or blamed.symptom == UNREACHABLE:
        return blamed
    if blamed.deep and service != blamed.service and RELAYED.search(logged.type):
        return blamed  # a caller's account of the failed call
    if blamed.service and (service is None or not blamed.unseen):
        return replace(blamed, thrown=logged, silent=False)
    return Blame(service, "its log has this error during the request", thrown=logged)


def _facts(failure: Failure, exchange: Exchange, operation: str, blamed: Blame) -> dict[str, str]:
    said = read_body(exchange.response) if exchange.response else Said()
    thrown = f"{blamed.thrown.type}: {blamed.thrown.message}" if blamed.thrown else ""
    raw = exchange.response.text if exchange.response else ""
    return {
        "check": failure.check,
        "operation": operation,
        "service": blamed.service or "",
        "status": str(exchange.status),
        "message": template_of(thrown or said.message, sent_values(exchange.request)).key,
        "text": "\n".join((thrown, blamed.thrown.stack if blamed.thrown else "", said.text, raw, failure.message)),
    }
