"""What grouping needs to know of a failure. Bodies and spans are read once and not kept."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from resthound.model.api import Api, Match
from resthound.model.faults import Check, Failure
from resthound.model.http import Exchange
from resthound.model.text import one_line
from resthound.triage.attribution import Blame, blame, masked
from resthound.triage.bodies import Said, read_body
from resthound.triage.callpaths import CallPaths, call_paths
from resthound.triage.fingerprints import Basis, Cause, cause_of, operation_or_path
from resthound.triage.payload import words_of
from resthound.triage.provocations import Inspector, Provocation, sent_values
from resthound.triage.rules import apply_rules
from resthound.triage.settings import TriageSettings
from resthound.triage.templates import template_of
from resthound.triage.trees import Tree

_Shared = TypeVar("_Shared")


@dataclass(frozen=True, slots=True)
class Evidence:
    failure: Failure
    status: int
    operation: str  # the failure's, or a stand-in made from the path
    cause: Cause
    service: str | None
    because: str  # why that service
    span_id: str | None = None
    provocations: frozenset[Provocation] = frozenset()  # only where nothing better is known
    words: bytes = b""  # for the paper's strategies, as are the paths
    paths: CallPaths = CallPaths()  # noqa: RUF009


class Examiner:
    """Turns failures into evidence. Equal parts are stored once, since most failures repeat an earlier one."""

    def __init__(self, api: Api | None, settings: TriageSettings, aliases: Mapping[str, str]) -> None:
        """`aliases` name the services behind addresses, for the user's rules."""
        self.inspector = Inspector(api)
        self._settings = settings
        self._aliases = aliases
        self._shared: dict[Any, Any] = {}

    def examine(
        self, failure: Failure, exchange: Exchange, match: Match | None, tree: Tree, *, victim: str | None = None
    ) -> Evidence:
        """`victim` is the service that died of the request, empty if its name is unknown."""
        if failure.check not in (Check.SERVER_ERROR, Check.NO_RESPONSE):
            title = one_line(f"{failure.operation or exchange.request.method}: {failure.message}")
            cause = Cause(Basis.CHECK, failure.detail, title, "the same check failed in the same way on one operation")
            return self._evidence(failure, exchange, cause, Blame(self._settings.target, "it gave this response"))
        paths = call_paths(tree, self._settings.target or tree.first_service)
        blamed = blame(exchange, tree, self._settings.target)
        cause = cause_of(exchange, blamed)
        if victim is not None:
            blamed = Blame(victim, "its process ended during this request") if victim else blamed
            cause = Cause(Basis.REQUEST, "crash", "kills a service", "a service died of each request")
        evidence = self._evidence(failure, exchange, cause, blamed)
        if evidence.cause.basis is Basis.REQUEST:
            evidence = replace(evidence, provocations=self._once(self.inspector.provocations(exchange.request, match)))
        words = words_of(exchange.response.text, self._settings.payload) if exchange.response else b""
        return replace(evidence, words=self._once(words), paths=self._once(paths))

    def masked_failures(self, exchange: Exchange, match: Match | None, tree: Tree) -> Iterator[Evidence]:
        """The failures of services behind an answer that was no 5xx."""
        seen = set()
        for blamed in masked(tree):
            cause = cause_of(exchange, blamed)
            if (blamed.service, cause.key) not in seen:
                seen.add((blamed.service, cause.key))
                message = f"{blamed.service or 'a service'} failed behind a {exchange.status}"
                failure = Failure(Check.MASKED_ERROR, exchange.id, match.operation.key if match else None, message)
                yield self._evidence(failure, exchange, cause, blamed)

    def _evidence(self, failure: Failure, exchange: Exchange, cause: Cause, blamed: Blame) -> Evidence:
        operation = self._once(operation_or_path(exchange.request, failure.operation))
        if self._settings.rules:
            named = replace(blamed, service=self._aliases.get(blamed.service or "", blamed.service))
            cause = apply_rules(self._settings.rules, cause, _facts(failure, exchange, operation, named))
        identity = (failure.check, cause.basis, cause.key, cause.variants, cause.title, blamed.service)
        cause = self._shared.setdefault(identity, cause)
        because = self._once(blamed.because)
        return Evidence(failure, exchange.status, operation, cause, blamed.service, because, blamed.span_id)

    def _once(self, value: _Shared) -> _Shared:
        kept: _Shared = self._shared.setdefault(value, value)
        return kept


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
