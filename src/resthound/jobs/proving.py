"""Drives a run that pauses now and then, to prove its faults' cases and to compare them with an earlier build."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import msgspec

from resthound.cases.history import History
from resthound.cases.plans import FailureIndex, Inquiry
from resthound.cases.proving import Prover
from resthound.checks.definition import Severity
from resthound.jobs.resending import Resender
from resthound.model.errors import UsageError
from resthound.model.faults import Fault
from resthound.model.runs import Comparison
from resthound.plugins.hooks import HookError
from resthound.settings.testing import TestSettings
from resthound.summary.verdicts import COMPARISON
from resthound.tester.concurrency import Concurrency
from resthound.tester.driver import drive
from resthound.tester.strategies.cleaning import Cleaning
from resthound.tester.tuning import Mechanism

_PAUSES = (0.45, 0.78)  # shares of the run; the second comes just before what was there at the start may be deleted
# Shares of the budget, each with a few requests more, that proofs may take: of faults that matter, and of all others.
_FOR_GRAVE, _FOR_OTHERS = (0.08, 30), (0.03, 10)
_AT_THE_END, _AT_THE_END_OF_A_GATE = (0.01, 6), (0.03, 20)  # kept back from the search
_AT_MOST = 0.25
_LONGEST_STRETCH = 10_000  # requests between two pauses, since judging a stretch takes memory in step with its length


class Gate(Protocol):
    """A comparison with an earlier build. Each method is called with the search paused."""

    async def begin(self, run: "Run") -> None: ...

    async def compare(self, run: "Run", index: FailureIndex) -> None:
        """`index` has the failures since the last call."""

    async def finish(self, run: "Run") -> None:
        """The search is over, and nothing is cleaned up yet."""

    async def clean_up(self) -> None: ...

    def comparison(self, run: "Run") -> Comparison: ...


class Run:
    def __init__(self, resender: Resender, settings: TestSettings, gate: Gate | None) -> None:
        self.resender, self._settings, self._gate = resender, settings, gate
        self._explorer, self._sender = resender.explorer, resender.sender
        self._began, self._budget = time.monotonic(), self._sender.count + self._sender.remaining
        self.history = History(resender.recording)
        self.prover = Prover(self.history, self._explorer.brief.api)
        self.found: list[Fault] = []  # as each pause saw them
        self._judged = 0
        self._spent = {True: 0, False: 0}
        self._tried: set[str] = set()
        self._proving = self._explorer.brief.tuning.uses(Mechanism.SHRINKING)
        self._cleaning = self._explorer.strategy(Cleaning)
        self.comparison: Comparison | None = None
        self.interrupted = False
        self._workers = Concurrency() if settings.workers == "auto" else settings.workers

    @property
    def progress(self) -> float:
        seconds = self._settings.time
        return max(self._sender.count / self._budget, (time.monotonic() - self._began) / seconds if seconds else 0)

    async def run(self) -> None:
        try:
            await self._search()
        except HookError:  # most likely over a spoiled request, so it may well serve those that clean up
            self._explorer.abandon()
            with suppress(HookError):
                await self._drive(None, 0)
            raise

    async def _search(self) -> None:
        gate, finished = self._gate, False
        try:
            if gate:
                await gate.begin(self)
            keep = self._share(_AT_THE_END_OF_A_GATE if gate else _AT_THE_END, _AT_MOST / 2)
            for pause_at in (*_PAUSES, 0.97 if self._settings.time else 1) if gate or self._proving else ():
                cut_short = True
                while cut_short and not self.interrupted:
                    cut_short = await self._drive(pause_at, keep)
                    await self.pause()
            if gate and not self.interrupted:
                await gate.finish(self)
                self._explorer.wind_down()
            await self._drive(None, 0)
            if gate:
                await self.pause()
                finished = not self.interrupted
                await gate.clean_up()
        finally:
            if gate:
                self.comparison = gate.comparison(self)
                if not finished:
                    self.comparison = replace(
                        self.comparison, doubt="the run was stopped before the builds were compared"
                    )
                self.resender.writer.set(COMPARISON, msgspec.to_builtins(self.comparison))

    async def _drive(self, pause_at: float | None, keep: int) -> bool:
        """True if it stopped for the length of the stretch."""
        self._explorer.clock.progress = self.progress
        last = self._sender.count + _LONGEST_STRETCH
        await drive(
            self._explorer,
            self._sender,
            workers=self._workers,
            seconds=self._settings.time,
            pause_at=pause_at,
            due=lambda left: left <= self._cleaning.reserve + keep or self._sender.count >= last,
        )
        return self._sender.count >= last

    async def pause(self) -> None:
        if self.interrupted or self._sender.count == self._judged or not (self._gate or self._proving):
            return
        writer, notes = self.resender.writer, self._explorer.notes
        writer.set("casualties", notes.casualties)
        writer.set("crashes", notes.crashes)
        after, self._judged = self._judged, self._sender.count
        try:
            index = await self.resender.judge(after, settle=True, patiently=self._gate is not None and not after)
            if self._gate or any(fault.id not in self._tried for fault in index.summary.faults):
                self.history.catch_up()
            self.found += index.summary.faults
            if self._gate:
                await self._gate.compare(self, index)
            for grave in (True, False) if self._proving else ():
                await self._prove(index, grave)
        except HookError:
            raise
        except UsageError:  # such as a user's check that raises: the run still cleans up, and the analysis then says so
            self._proving = False
            if self._gate:
                self.interrupted = True
                self._explorer.wind_down()
        finally:
            writer.add_cases(self.prover.cases)
            self.prover.cases.clear()

    def is_gating(self, fault: Fault) -> bool:
        return fault.is_among(self._settings.fail_on) and not fault.accepted

    def may_send(self, steps: int) -> bool:
        """Cleaning up keeps its part of the budget."""
        in_time = self._settings.time is None or self.progress < 1
        return in_time and not self.interrupted and steps <= self._sender.remaining - self._cleaning.reserve

    async def inquire(self, inquiries: list[tuple[Fault, Inquiry[None]]], index: FailureIndex, grave: bool) -> None:
        """Within the share of the budget for such faults."""
        last = self._sender.count + self._share(_FOR_GRAVE if grave else _FOR_OTHERS, _AT_MOST) - self._spent[grave]
        before = self._sender.count
        await self.resender.inquire(
            [inquiry for _, inquiry in inquiries],
            lambda steps: self.may_send(steps) and self._sender.count + steps <= last,
            settle=needs_traces(inquiries, index),
        )
        self._spent[grave] += self._sender.count - before

    async def _prove(self, index: FailureIndex, grave: bool) -> None:
        await self.inquire(list(self._proofs(index, grave)), index, grave)

    def _proofs(self, index: FailureIndex, grave: bool) -> Iterator[tuple[Fault, Inquiry[None]]]:
        severities, crashes = list(Severity), set(self._explorer.notes.crashes)
        proved = {case.exchange for case in self.prover.cases}
        ranked = [
            (severities.index(index.summary.definition(each.check, each.kind).severity), each)
            for each in index.summary.faults
        ]
        for rank, fault in sorted(ranked, key=lambda each: (not self.is_gating(each[1]), each[0])):
            matters = self.is_gating(fault) or severities[rank] in (Severity.CRASH, Severity.WRONG)
            if matters == grave and fault.id not in self._tried and crashes.isdisjoint(fault.exchanges):
                self._tried.add(fault.id)
                if not fault.proved and index.summary.definition(fault.check).by_experiment:
                    self.prover.accept(index.of(fault)[0])
                elif not fault.proved and proved.isdisjoint(fault.exchanges):
                    yield fault, self.prover.prove_fault(index.of(fault), index, 2 if grave else 1)

    def _share(self, share: tuple[float, int], at_most: float) -> int:
        expected = self._explorer.brief.expected_requests
        return int(min(share[0] * expected + share[1], at_most * expected))


def needs_traces(inquiries: list[tuple[Fault, Inquiry[None]]], index: FailureIndex) -> bool:
    return any(index.summary.definition(fault.check).needs_traces for fault, _ in inquiries)
