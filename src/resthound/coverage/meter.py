"""Measures API coverage, an exchange at a time. An operation costs nothing until it is met or asked about."""

from collections import Counter
from collections.abc import Collection

from resthound.coverage.criteria import CORRECT, CoverageSettings, Criterion, Item
from resthound.coverage.flows import Flows
from resthound.coverage.operation import OperationMeter
from resthound.coverage.properties import Properties
from resthound.coverage.results import ApiCoverage
from resthound.model.api import Api, Match
from resthound.model.http import Exchange, NoResponse, Silence
from resthound.spec.schemas import schemas_of

__all__ = ["ApiCoverage", "CoverageMeter"]

# Distinct unmatched requests that are listed; the rest are only counted.
_LISTED = 200


class CoverageMeter:
    def __init__(self, api: Api, settings: CoverageSettings | None = None) -> None:
        self._api = api
        self._settings = settings or CoverageSettings()
        self._correct = {status for status in range(400) if self._settings.class_of(str(status)) == CORRECT}
        self._schemas = schemas_of(api)
        self._properties = Properties(self._schemas)
        self._flows = Flows(api)
        self._meters: dict[str, OperationMeter] = {}
        self._paths: set[str] = set()
        self._unmatched: Counter[str] = Counter()
        self._unmatched_count = 0

    def observe(self, exchange: Exchange, match: Match | None) -> int:
        """The number of items that the exchange is the first to cover."""
        outcome = exchange.outcome
        if isinstance(outcome, NoResponse) and outcome.reason in (Silence.UNREACHABLE, Silence.ABANDONED):
            return 0
        if match is None:
            self._unmatched_count += 1
            line = f"{exchange.request.method} {exchange.request.path}"[:300]
            if line in self._unmatched or len(self._unmatched) < _LISTED:
                self._unmatched[line] += 1
            return 0
        covered = int(match.operation.path not in self._paths)
        self._paths.add(match.operation.path)
        covered += self._meter(match.operation.key).observe(exchange, match)
        if exchange.status in self._correct:
            covered += self._flows.observe(exchange, match)
        return covered

    def missing(self, operation_key: str, criteria: Collection[Criterion] = tuple(Criterion)) -> list[Item]:
        """What a request to this operation could still cover."""
        flows = self._flows.missing(operation_key) if Criterion.OPERATION_FLOW in criteria else []
        return self._meter(operation_key).missing(criteria) + flows

    def result(self) -> ApiCoverage:
        return ApiCoverage(
            tallies={key: self._meter(key).tally() for key in self._api.operations},
            flows=self._flows.items,
            open_flows=frozenset(self._flows.missing()),
            unmatched=dict(self._unmatched.most_common()),
            unmatched_count=self._unmatched_count,
        )

    def _meter(self, key: str) -> OperationMeter:
        if key not in self._meters:
            operation = self._api.operations[key]
            self._meters[key] = OperationMeter(self._api, operation, self._schemas, self._properties, self._settings)
        return self._meters[key]
