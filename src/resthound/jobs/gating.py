"""Wires `--since` and `--against` into a run."""

import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

from resthound.cases.against import Against
from resthound.cases.plans import HELD_BACK, FailureIndex, Plan
from resthound.cases.since import Since
from resthound.jobs.proving import Gate, Run, needs_traces
from resthound.jobs.resending import Resender
from resthound.jobs.sessions import Session
from resthound.model.api import Api, SpecSource
from resthound.model.errors import UsageError
from resthound.model.hints import Hints
from resthound.model.http import NoResponse, Request, Silence
from resthound.model.runs import Comparison
from resthound.net.urls import BaseUrl
from resthound.settings.testing import TestSettings
from resthound.settings.tracing import TraceSettings
from resthound.store.reader import Recording
from resthound.summary.recording import summarise
from resthound.tester.brief import Brief
from resthound.tester.driver import drive
from resthound.tester.explorer import Explorer
from resthound.tester.scheduler import Scheduler
from resthound.tester.strategies.cleaning import Cleaning
from resthound.tester.strategies.drawing import Drawing
from resthound.tester.strategies.strategy import Entry
from resthound.tester.strategies.trials import Trials

_REPEATED, _REPEATED_IF_CHANGED = 0.7, 0.55  # of the run
_FOR_THE_CHANGED = 0.8  # of the search's turns
_AT_A_TIME = 100  # requests that are read from a recording


def check_gate(settings: TestSettings, out: Path) -> None:
    if settings.since and settings.against:
        raise UsageError("--since and --against each name the earlier build", hint="give one of them")
    if settings.since and settings.since.resolve() == out.resolve():
        raise UsageError(f"{out} would be replaced while it is read for --since", hint="give --out another name")
    if settings.against and BaseUrl.parse(settings.against) == BaseUrl.parse(settings.connection.url):
        raise UsageError("--against is the same as --url", hint="give it the URL of the earlier build")


@asynccontextmanager
async def gate_of(
    settings: TestSettings, briefing: Callable[[], Brief], source: SpecSource, hints: Hints, sees_behind: bool
) -> AsyncIterator[Gate | None]:
    """Entered before the run's recording is made, so that a mistake in either flag costs nothing."""
    async with AsyncExitStack() as stack:
        if settings.since:
            recording, brief = stack.enter_context(Recording(settings.since)), briefing()
            selected = brief.api.operations if brief.selected is None else brief.selected
            yield _SinceGate(_since(recording, settings, brief.api, selected, sees_behind))
        elif settings.against:
            yield _AgainstGate(await _earlier_build(stack, settings, briefing(), source, hints), settings.against)
        else:
            yield None


def _since(
    recording: Recording, settings: TestSettings, api: Api, selected: Collection[str], sees_behind: bool
) -> Since:
    hint = "give --since a recording that `resthound test` made of the earlier build"
    if recording.spec is None or next(recording.purposes(), None) is None:
        raise UsageError(f"{recording.path} has no requests of Resthound's own tester", hint=hint)
    summary = summarise(recording, replace(settings.analysis, measure_coverage=False, spec=None, url=None))
    since = Since(recording, summary, api, selected, sees_behind=sees_behind)
    if not since.changes.keys:
        raise UsageError(f"{recording.path} is of an API that has no operation in common with this one", hint=hint)
    if not summary.operations_2xx:
        raise UsageError(f"no request in {recording.path} got a 2xx, so there is nothing to compare", hint=hint)
    return since


async def _earlier_build(
    stack: AsyncExitStack, settings: TestSettings, brief: Brief, source: SpecSource, hints: Hints
) -> Resender:
    connection = replace(settings.connection, url=str(settings.against), tracing=TraceSettings(), probes={}, logs=())
    session = Session(connection, brief.api, source)
    out = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="resthound-")), "against.rec")
    sender, writer = await stack.enter_async_context(session.open(out, {"source": "test"}, force=False))
    outcome = await sender.send(Request("GET", (session.url.base_path or "/").encode()))
    if isinstance(outcome, NoResponse) and outcome.reason is Silence.UNREACHABLE:
        raise UsageError(f"cannot reach the earlier build at {session.url}: {outcome.detail}")
    table = [Entry(Trials), Entry(Drawing), Entry(Cleaning)]  # the first two take the hints
    explorer = Explorer(session.briefed(brief, settings.protect_existing), table)
    explorer.advise(Hints(pinned=hints.pinned))
    analysis = replace(settings.analysis, url=None)
    return stack.enter_context(closing(Resender(session, explorer, sender, writer, analysis)))


async def _inquire(run: Run, comparer: Since | Against, index: FailureIndex) -> None:
    """Whatever may fail the build can have all that is left of the budget."""
    new = {(verdict.exchange, verdict.check) for verdict in comparer.verdicts if verdict.new}
    known_new = {fault.id for fault in run.found if any((number, fault.check) in new for number in fault.exchanges)}
    for gating in (True, False):
        faults = [fault for fault in index.summary.faults if run.is_gating(fault) == gating]
        inquiries = [
            (fault, inquiry)
            for fault in faults
            if fault.id not in known_new
            for inquiry in comparer.inquiries(fault, index, run.prover, gating=gating)
        ]
        if gating:
            settle = needs_traces(inquiries, index)
            await run.resender.inquire([inquiry for _, inquiry in inquiries], run.may_send, settle=settle)
        else:
            await run.inquire(inquiries, index, False)


class _SinceGate:
    def __init__(self, since: Since) -> None:
        self._since = since
        self._held_back: list[int] = []

    async def begin(self, run: Run) -> None:
        explorer, changes = run.resender.explorer, self._since.changes
        news = changes.added | changes.changed
        share = _REPEATED_IF_CHANGED * self._since.searched if news else _REPEATED
        await self._repeat(run, self._since.choose(int(share * explorer.brief.expected_requests)), share + 0.05)
        await run.pause()
        explorer.parts.get(Scheduler).favour(news, _FOR_THE_CHANGED)

    async def _repeat(self, run: Run, numbers: Sequence[int], until: float) -> None:
        history, start = self._since.history, 0
        while start < len(numbers) and run.progress < until and not run.interrupted:
            end = min(start + max(min(_AT_A_TIME, len(numbers) // 20), 1), len(numbers))
            while end < len(numbers) and (step := history.step(numbers[end])) and step.batch:
                end += 1
            run.resender.explorer.clock.progress = run.progress
            resent = await run.resender.send(Plan(list(map(history.recorded, numbers[start:end])), as_recorded=True))
            self._since.note(resent)
            self._held_back += [each.then.id for each in resent if each.obstacle == HELD_BACK]
            start = end

    async def compare(self, run: Run, index: FailureIndex) -> None:
        await _inquire(run, self._since, index)

    async def finish(self, run: Run) -> None:
        """What deletes whole collections had to wait until now."""
        run.resender.explorer.clock.late = True
        late = self._since.choose_late(self._held_back)
        await self._repeat(run, late, 1)
        await run.pause()

    async def clean_up(self) -> None:
        return

    def comparison(self, run: Run) -> Comparison:
        return self._since.comparison({fault.id for fault in run.found}, run.resender.explorer.world.reached)


class _AgainstGate:
    def __init__(self, earlier: Resender, url: str) -> None:
        self._earlier, self._url = earlier, str(BaseUrl.parse(url))

    async def begin(self, run: Run) -> None:
        self._against = Against(self._url, run.history)

    async def compare(self, run: Run, index: FailureIndex) -> None:
        self._earlier.explorer.clock.late = run.resender.explorer.clock.late
        await self._mirror(run, self._against.choose(index))
        await _inquire(run, self._against, index)
        run.history.catch_up()
        await self._mirror(run, self._against.choose_proofs())
        self._against.conclude()

    async def _mirror(self, run: Run, numbers: Sequence[int]) -> None:
        if numbers:
            before = self._earlier.sender.count
            resent = await self._earlier.send(Plan(list(map(run.history.recorded, numbers)), as_recorded=True))
            self._against.note(resent, await self._earlier.judge(before))

    async def finish(self, run: Run) -> None:
        return

    async def clean_up(self) -> None:
        self._earlier.explorer.wind_down()
        await drive(self._earlier.explorer, self._earlier.sender)

    def comparison(self, run: Run) -> Comparison:
        return self._against.comparison()
