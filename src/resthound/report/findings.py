"""What every format of one recording starts from: its summary, and each fault with its case."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from urllib.parse import urlsplit

from resthound.cases.shortest import case_of
from resthound.checks.definition import Definition
from resthound.model.faults import DEFAULT_FAIL_ON, Beat, Check, Failure, Fault
from resthound.model.http import Exchange, Request
from resthound.model.text import one_line
from resthound.report import comparison, wording
from resthound.report.curl import curl
from resthound.report.families import Family, families_of
from resthound.store.reader import Recording
from resthound.summary.results import Summary


@dataclass(frozen=True)
class Findings:
    recording: Recording
    summary: Summary
    fail_on: Collection[Check] = DEFAULT_FAIL_ON

    @property
    def title(self) -> str:
        return one_line((self.summary.api and self.summary.api.title) or self.url or self.recording.path.name, 120)

    @property
    def url(self) -> str:
        """The base URL, or nothing when the recording has none."""
        return str(self.summary.settings.get("url") or "")

    @property
    def verdict(self) -> str:
        return wording.verdict(self.summary, self.fail_on)

    @property
    def trouble(self) -> str | None:
        return wording.trouble(self.summary, self.fail_on)

    @property
    def standing(self) -> Literal["failed", "passed", "unsure"]:
        """Finding nothing means little when no request worked."""
        if self.summary.failing(self.fail_on):
            return "failed"
        return "passed" if wording.anything_worked(self.summary) and not self.trouble else "unsure"

    @property
    def sentences(self) -> list[str]:
        return wording.findings(self.summary, self.fail_on)

    @cached_property
    def families(self) -> list[Family]:
        """The worst first."""
        return families_of(self.summary, self.fail_on)

    @cached_property
    def faults(self) -> list[Fault]:
        """The gravest first."""
        return [fault for family in self.families for fault in family.faults]

    @cached_property
    def has_one_service(self) -> bool:
        return wording.has_one_service(self.summary)

    def place(self, *faults: Fault) -> str:
        """Where they arose; nothing if there is nowhere else."""
        if self.has_one_service:
            return ""
        places = list(dict.fromkeys(map(wording.place, faults)))
        services = list(dict.fromkeys(fault.origin.service for fault in faults if fault.origin.service))
        return f"in {wording.listed(services)}" if places[1:] and services else places[0]

    def placed(self, text: str, *faults: Fault) -> str:
        return ", ".join(filter(None, (text, self.place(*faults))))

    @cached_property
    def grave(self) -> list[Fault]:
        return wording.grave(self.summary, self.fail_on)

    def definition(self, fault: Fault) -> Definition:
        return self.summary.definition(fault.check, fault.kind)

    def check_title(self, fault: Fault) -> str:
        return wording.check_title(self.summary, fault)

    def severity(self, fault: Fault) -> str:
        return wording.severity(fault, self.fail_on)

    def origin(self, request: Request) -> str | None:
        """Scheme, host and port: those of the base URL, else the request's own Host."""
        if self.url:
            parts = urlsplit(self.url)
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        host = request.header("host")
        return f"http://{host}" if host else None

    def case(self, fault: Fault) -> tuple[Exchange, ...]:
        return case_of(self.recording, fault, self.failures(fault))

    def curl(self, exchange: Exchange) -> str:
        return curl(exchange.request, self.origin(exchange.request), self.user(exchange))

    def user(self, exchange: Exchange) -> str:
        """Who sent it, if that was one of the identities after the first. Each has variables of its own."""
        step = self.recording.step(exchange.id) if self._later_identities else None
        return step.identity if step and step.identity and step.identity in self._later_identities else ""

    @cached_property
    def _later_identities(self) -> set[str]:
        return {each.name for each in self.recording.identities()[1:]}

    def failures(self, fault: Fault) -> list[Failure]:
        of_check = (failure for number in fault.exchanges for failure in self._failures[fault.check, number])
        return [failure for failure in of_check if _is_of_kind(failure, fault)]

    def evidence(self, fault: Fault) -> str:
        """The check's own words on the fault's first failure."""
        failure = self.failure(fault, fault.exchanges[0])
        return failure.message if failure else fault.title

    def failure(self, fault: Fault, exchange: int) -> Failure | None:
        failures = [failure for failure in self._failures[fault.check, exchange] if _is_of_kind(failure, fault)]
        fitting = (failure for failure in failures if failure.detail and failure.detail in fault.title)
        return next(fitting, failures[0]) if failures else None

    def story(self, fault: Fault) -> tuple[Beat, ...]:
        """That of the failure which the fault's case shows, if its check tells one."""
        first = self.failure(fault, fault.exchanges[0])
        if first is None or not first.story:
            return ()
        return (self.failure(fault, self.case(fault)[-1].id) or first).story

    def account(self, fault: Fault) -> str:
        """A fault in a few lines of plain text, its reproduction included."""
        lines = [
            f"{fault.title} ({self.placed(self.check_title(fault).lower(), fault)})",
            self.evidence(fault),
            *map(wording.told, self.story(fault)),
            *(f"{label.capitalize()}: {text}" for label, text in comparison.remarks(fault)),
            *([] if self.has_one_service else [f"Origin: {fault.origin.because}"]),
            f"Fault {fault.id}: {wording.counted(len(fault.exchanges), 'failure')}. To reproduce:",
        ]
        return "\n".join([*(one_line(line, 1000) for line in lines), *map(self.curl, self.case(fault))])

    @cached_property
    def _failures(self) -> defaultdict[tuple[Check, int], list[Failure]]:
        failures = defaultdict(list)
        for failure in self.summary.failures:
            failures[failure.check, failure.exchange].append(failure)
        return failures


def _is_of_kind(failure: Failure, fault: Fault) -> bool:
    """Triage may have given the fault a kind that its failures lack."""
    return None in (failure.kind, fault.kind) or failure.kind == fault.kind
