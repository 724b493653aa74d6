"""Tests an API from its description: wires the tester to a server and a recording."""

import asyncio
import gc
import secrets
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from resthound.advice.user_values import read_files, read_hints, unused
from resthound.capture.proxy.injecting import Injector
from resthound.jobs.advising import Advising
from resthound.jobs.analysis import analyse
from resthound.jobs.gating import check_gate, gate_of
from resthound.jobs.launching import System, launched, supervised
from resthound.jobs.proving import Run
from resthound.jobs.resending import Resender
from resthound.jobs.sessions import Session, injector_of
from resthound.model.errors import UsageError
from resthound.model.faults import Fault
from resthound.model.http import Exchange
from resthound.model.steps import SOUND_TRIALS, Step
from resthound.model.text import one_line
from resthound.net import loop
from resthound.settings.testing import TestSettings
from resthound.settings.values import checked
from resthound.spec.accounts import find_entrances
from resthound.store.writer import RecordingWriter, check_free
from resthound.summary.results import Summary
from resthound.summary.troubles import Symptoms
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from resthound.tester.graph.embeddings import load_ranker
from resthound.tester.selection import named, select, suppliers
from resthound.tester.sending import BudgetSpent
from resthound.tester.settings import tuning_of
from resthound.tester.strategies.cleaning import Cleaning

__all__ = ["Progress", "TestSettings", "Tested", "run_tests"]

# The budget when none is given: enough to reach each operation and try some forty things on it.
_PER_OPERATION, _SMALLEST, _LARGEST = 50, 500, 20_000
_TO_COMPARE = 120  # seconds past --time, for a verdict on what was found by then
_CLAIMS: dict[Path, object] = {}
_GUESSED_PACE = 100  # requests a second, to plan a run that has only a time limit
_PROTECTED = (
    "Writes will add new data, or name only what this run provably created or you pinned. "
    "What the server does besides is not covered (--no-protect-existing lifts this)."
)


@dataclass(frozen=True, slots=True)
class Progress:
    share: float  # of the budget or the time
    requests: int
    reached: int
    operations: int
    causes: int  # a first guess at the number of faults


@dataclass(frozen=True, slots=True)
class Tested:
    recording: Path
    summary: Summary
    failing: tuple[Fault, ...]  # those of a `fail_on` check that no baseline accepts; with an earlier build, the new
    interrupted: bool = False
    trouble: str | None = None  # why the run says nothing about the API, if so


def run_tests(
    settings: TestSettings,
    say: Callable[[str], None] = lambda _: None,
    show: Callable[[Progress], None] = lambda _: None,
) -> Tested:
    """`say` gets remarks as the run starts, and `show` its progress."""
    settings = checked(settings)
    with _recording_name(settings.out) as out:
        check_free(out, settings.force)
        check_gate(settings, out)
        symptoms, interrupted = loop.run(_run(settings, out, say, show))
    gc.collect()  # so that the analysis can have the tester's memory
    summary = analyse(out, settings.analysis)
    failing = summary.failing(settings.fail_on)
    trouble = symptoms.trouble(bool(failing))
    doubt = summary.comparison.doubt if summary.comparison and not failing else None
    return Tested(out, summary, failing, interrupted, None if interrupted else trouble or doubt)


@contextmanager
def _recording_name(wanted: Path | None) -> Iterator[Path]:
    """By default the first free one of resthound.rec, resthound-2.rec, ..., also among runs that have no file yet."""
    names = (Path(f"resthound{f'-{n}' * (n > 1)}.rec") for n in count(1))
    claim = object()
    out = wanted or next(path for path in names if not path.exists() and _CLAIMS.setdefault(path, claim) is claim)
    try:
        yield out
    finally:
        if not wanted:
            del _CLAIMS[out]


def _constants(settings: TestSettings) -> dict[str, tuple[object, ...]]:
    if not settings.constants:
        return {}
    from resthound.advice.constants import read_constants  # loads zipfile, which most runs do not need

    return read_constants(settings.constants)


async def _run(
    settings: TestSettings, out: Path, say: Callable[[str], None], show: Callable[[Progress], None]
) -> tuple[Symptoms, bool]:
    injector = injector_of(settings.connection)  # first, as a system that we start may call through it at once
    async with injector or nullcontext(), launched(settings, say) as system:
        run = _Run(replace(settings, connection=system.connection), system, injector, say, show)
        return await run.run(out), run.interrupted


class _Run:
    def __init__(
        self,
        settings: TestSettings,
        system: System,
        injector: Injector | None,
        say: Callable[[str], None],
        show: Callable[[Progress], None],
    ) -> None:
        api, self._source, self._supervisor = system.api, system.spec, system.supervisor
        session = Session(system.connection, api, system.spec, system.logs, system.spans, system.supervisor, injector)
        self._injector = injector
        self._settings, self._api, self._session, self._say, self._show = settings, api, session, say, show
        self._tuning = tuning_of(settings.preset, settings.without)
        self._selected = select(api, settings.include, settings.exclude, read_only=settings.read_only)
        self._suppliers = suppliers(api, settings.include, settings.exclude, read_only=settings.read_only)
        hints = read_hints(api, settings.values, settings.dictionaries, settings.learn_from)
        self._hints = replace(hints, files=read_files(api, settings.files), constants=_constants(settings))
        self._advising = Advising(settings.advice, session.redactor, say)
        self._seed = secrets.randbelow(10**6) if settings.seed is None else settings.seed
        self._budget = settings.budget
        self._protect = not session.url.is_loopback if settings.protect_existing is None else settings.protect_existing
        names, chosen = [each.name for each in session.authenticators], [api.operations[key] for key in self._selected]
        self._symptoms = Symptoms(session.url, api.base_paths, names, chosen, session.redactor.text)
        self._explorer: Explorer | None = None
        self.interrupted = False
        self._announce()

    def _announce(self) -> None:
        settings, chosen = self._settings, len(self._selected)
        self._say(f"Testing {chosen} operation{'s' * (chosen != 1)} at {self._session.url} with seed {self._seed}.")
        if self._budget is None and settings.time is None:
            self._budget = min(max(_PER_OPERATION * chosen, _SMALLEST), _LARGEST)
            self._say(f"No --budget or --time was given, so the budget is {self._budget} requests, to suit the spec.")
        if self._suppliers and not settings.read_only:
            self._say("Other operations may make what these need, and clean it up (--exclude forbids that).")
        if self._protect and not settings.read_only:
            self._say(_PROTECTED)
        if users := settings.connection.access.sign_up:
            sign_up, log_in = (each.operation.key for each in find_entrances(self._api))
            if settings.read_only or (
                settings.exclude and sign_up not in select(self._api, (), settings.exclude, read_only=False)
            ):
                raise UsageError(f"--sign-up needs {sign_up}, which --read-only or --exclude leaves out")
            self._say(f"Creating {users} user{'s' * (users != 1)} by {sign_up}, to log in by {log_in}. They will stay.")
        if warnings := len(self._api.warnings):
            self._say(f"The spec has {warnings} warning{'s' * (warnings != 1)}: see resthound inspect.")

    def _brief(self) -> Brief:
        settings = self._settings
        by_time = int(settings.time * (settings.connection.rate or _GUESSED_PACE)) + 1 if settings.time else None
        brief = Brief(
            self._api,
            self._seed,
            datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0),
            self._budget or by_time or _SMALLEST,
            self._tuning,
            self._selected,
            protect_login=settings.protect_login,
            clean_up=settings.clean_up,
            logs=self._session.log_watch,
            suppliers=self._suppliers,
            named=named(self._api, settings.include),
            ranker=load_ranker() if settings.embeddings else None,
        )
        return self._session.briefed(brief, self._protect)

    async def run(self, out: Path) -> Symptoms:
        settings, session = self._settings, self._session
        stored = {"source": "test", "seed": self._seed, "budget": self._budget, "preset": settings.preset}
        stored |= {"without": sorted(self._tuning.off), "time": settings.time}
        session.on_exchange = self._count
        try:
            async with (
                gate_of(settings, self._brief, self._source, self._hints, session.sees_behind) as gate,
                session.open(out, stored, force=settings.force, budget=self._budget, seed=self._seed) as (
                    sender,
                    writer,
                ),
            ):
                explorer = Explorer(self._brief())
                self._explorer = explorer
                self._advise(explorer)
                session.on_spans = explorer.observe_spans
                with closing(Resender(session, explorer, sender, writer, settings.analysis)) as resender:
                    run = Run(resender, settings, gate)
                    async with self._advising.alongside(explorer), supervised(self._supervisor, explorer):
                        await self._until_done(run, explorer)
                if sender.login_trouble:
                    explorer.notes.remarks.append(f"Logging in again failed: {sender.login_trouble}")
                self._keep_notes(writer, explorer)
                trouble = self._symptoms.trouble(found_faults=False) or (run.comparison and run.comparison.doubt)
                writer.set("trouble", None if self.interrupted else trouble)
        except BudgetSpent:
            raise UsageError("logging in took the whole budget") from None
        return self._symptoms

    def _advise(self, explorer: Explorer) -> None:
        hints = self._hints
        explorer.advise(hints)
        for key, reason in explorer.policy.kept_back.items():
            self._say(f"Keeping back {one_line(key)}: {reason}. To send it, name it in --include.")
        typed = hints.pinned if self._settings.learn_from else (*hints.pinned, *hints.suggested)
        if remark := unused((*typed, *hints.files), map(explorer.composer.form, explorer.world.routes.values())):
            self._say(remark)

    async def _until_done(self, run: Run, explorer: Explorer) -> None:
        """The first signal ends the search and cleans up; a second one, or SIGTERM, stops at once."""
        event_loop, driving = asyncio.get_running_loop(), asyncio.create_task(run.run())
        if self._settings.time is not None:  # the last reply is awaited, but not a long Retry-After or a slow --rate
            comparing = _TO_COMPARE if self._settings.since or self._settings.against else 0
            event_loop.call_later(self._settings.time + self._settings.connection.timeout + comparing, driving.cancel)

        def handle(number: int, _: object) -> None:
            at_once = self.interrupted or number != signal.SIGINT
            self.interrupted = run.interrupted = True
            event_loop.call_soon_threadsafe(driving.cancel if at_once else explorer.wind_down)
            event_loop.call_soon_threadsafe(lambda: event_loop.call_later(5, driving.cancel))

        in_main = threading.current_thread() is threading.main_thread()
        previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM) if in_main}
        try:
            with suppress(asyncio.CancelledError):
                await driving
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _count(self, exchange: Exchange, step: Step | None) -> None:
        if not (step and step.injection):
            self._symptoms.observe(exchange, step)
        if self._explorer and exchange.id % 10 == 0:
            explorer = self._explorer
            self._show(
                Progress(
                    explorer.clock.progress,
                    exchange.id,
                    len(explorer.world.reached),
                    len(self._selected),
                    len(explorer.world.causes),
                )
            )

    def _keep_notes(self, writer: RecordingWriter, explorer: Explorer) -> None:
        notes = explorer.notes
        failed, crashed = bool(explorer.world.causes), bool(notes.crashes)
        remarks = self._symptoms.finish(notes.stopped, self._settings.time, any_failure=failed, crashed=crashed)
        remarks += notes.remarks
        remarks += self._injector.remarks() if self._injector else ()
        if notes.stopped:
            remarks.append(f"The run ended early: {notes.stopped}.")
        if self._settings.clean_up and (left := len(explorer.strategy(Cleaning).leftovers())):
            remarks.append(f"{left} of the resources that this run created could not be deleted.")
        writer.set("notes", remarks)
        writer.add_cases(())
        writer.set("casualties", notes.casualties)
        writer.set(SOUND_TRIALS, [trial for trial, sound in notes.sound.items() if sound])
        writer.set("crashes", notes.crashes)
        avoided = {key: each.avoided for key, each in explorer.world.operations.items() if each.avoided}
        writer.set("skipped", explorer.policy.obstacles() | avoided)
