"""Sends plans to one server while its recording is being written, and judges the replies by the usual analysis."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from resthound.cases.doubts import had_credentials
from resthound.cases.plans import HELD_BACK, Attempt, FailureIndex, Inquiry, Plan, Recorded, Resent
from resthound.jobs.sessions import Session
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter
from resthound.summary.recording import summarise
from resthound.summary.settings import AnalysisSettings
from resthound.tester.driver import run_script
from resthound.tester.explorer import Explorer
from resthound.tester.replaying import Replayer, moved
from resthound.tester.sending import BudgetSpent, Sender


class Resender:
    def __init__(
        self,
        session: Session,
        explorer: Explorer,
        sender: Sender,
        writer: RecordingWriter,
        analysis: AnalysisSettings,
        old_base: str = "",
    ) -> None:
        """`old_base` is the base path under which another tool's requests were recorded."""
        self._base_paths = old_base, session.url.base_path
        self.explorer, self.sender, self.writer, self._session = explorer, sender, writer, session
        self._analysis = replace(analysis, measure_coverage=False)
        self._replayer = Replayer(explorer, Random(f"{explorer.brief.seed}/names"))
        writer.flush()
        self.recording = Recording(writer.path)

    def close(self) -> None:
        """Before the writer, which only then can leave one self-contained file."""
        self.recording.close()

    async def send(self, plan: Plan) -> list[Resent]:
        if all(each.step is None for each in plan.steps):
            return [await self._send_as_is(each) for each in plan.steps]
        results: list[Resent] = []
        with suppress(BudgetSpent):
            await run_script(self.explorer, self.sender, self._replayer.script(plan, results))
        why = self.explorer.notes.stopped or "its set-up failed, or the requests ran out"
        return results + [Resent(each, None, why) for each in plan.steps[len(results) :]]

    async def _send_as_is(self, recorded: Recorded) -> Resent:
        request = moved(recorded.exchange.request, *self._base_paths)
        if self.sender.remaining <= 0 or not self._replayer.admits(request, self._base_paths[1]):
            return Resent(recorded, None, HELD_BACK)
        masked = had_credentials(recorded.exchange.request)
        return Resent(recorded, await self.sender.send_as_is(request, with_credentials=masked))

    async def judge(self, after: int, *, settle: bool = False, patiently: bool = False) -> FailureIndex:
        """The failures since that exchange. With `settle`, spans and logs that are on their way are waited for."""
        if settle:
            await self._session.settle(patiently=patiently)
        self.writer.flush()
        return FailureIndex(summarise(self.recording.after(after), self._analysis))

    async def inquire(
        self, inquiries: Iterable[Inquiry[None]], affords: Callable[[int], bool], *, settle: bool = False
    ) -> None:
        """In rounds, each with the next plan of every inquiry, since judging has a cost of its own."""
        answers: Sequence[tuple[Inquiry[None], Attempt | None]] = [(inquiry, None) for inquiry in inquiries]
        while answers:
            before, sent = self.sender.count, list[tuple[Inquiry[None], list[Resent]]]()
            for inquiry, attempt in answers:
                with suppress(StopIteration):
                    plan = inquiry.send(attempt)
                    while self.explorer.notes.stopped or not affords(len(plan.steps)):
                        plan = inquiry.send(None)
                    sent.append((inquiry, await self.send(plan)))
            index = await self.judge(before, settle=settle, patiently=True) if sent else None
            answers = [(inquiry, Attempt(resent, index)) for inquiry, resent in sent if index]
