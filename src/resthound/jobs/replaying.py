"""Sends the cases of recorded faults to a server, to see which of them still fail."""

import secrets
import string
import tempfile
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from resthound.capture.proxy.injecting import Injector
from resthound.cases.history import History
from resthound.cases.plans import Plan, Recorded
from resthound.cases.replays import Replay, Trial
from resthound.checks.definition import Severity
from resthound.jobs.resending import Resender
from resthound.jobs.sessions import Session, injector_of
from resthound.model.api import Api
from resthound.model.errors import UsageError, nearest
from resthound.model.faults import Check, Fault
from resthound.model.http import REDIRECTS, Exchange, NoResponse, Silence
from resthound.net import loop
from resthound.net.urls import BaseUrl
from resthound.settings.replaying import ReplaySettings
from resthound.settings.values import checked
from resthound.store.reader import Recording
from resthound.store.writer import check_free
from resthound.summary.recording import summarise
from resthound.summary.results import Summary
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer

__all__ = ["ReplaySettings", "Replayed", "replay"]

_NOT_THE_API = {*REDIRECTS, 403, 404, 405}  # what a wrong base path, or a gate before the API, answers


@dataclass(frozen=True, slots=True)
class Replayed:
    fault: Fault
    exchanges: tuple[Exchange, ...]  # as sent now
    reproduced: bool
    doubt: str | None = None  # why a case that passes now may not mean that the fault is gone


def replay(settings: ReplaySettings) -> list[Replayed]:
    settings = checked(settings)
    with Recording(settings.recording) as recording, tempfile.TemporaryDirectory() as scratch:
        summary = summarise(recording, replace(settings.analysis, measure_coverage=False))
        faults, history = _chosen(summary, settings), History(recording)
        out = settings.out or Path(scratch, "replay.rec")
        if out.resolve() == recording.path.resolve():
            raise UsageError(f"{out} would be replaced while it is replayed", hint="give --out another name")
        check_free(out, settings.force)
        injector = injector_of(settings.connection)
        session = Session(settings.connection, summary.api or Api({}), recording.spec, injector=injector)
        replaying = Replay(history, summary, recording.cases(), faults)
        old_base = _old_base(recording, summary.api, replaying.trials, session.url.base_path)
        control = _control(recording, history, summary.api, old_base)
        loop.run(_send(session, injector, settings, replaying, control, old_base, out))
    doubts = replaying.doubts(
        logged_in=bool(session.authenticators), controlled=bool(control), sees_behind=session.sees_behind
    )
    return [
        Replayed(trial.fault, trial.attempt.sent if trial.attempt else (), trial.reproduced, doubt)
        for trial, doubt in zip(replaying.trials, doubts, strict=True)
    ]


def _old_base(recording: Recording, api: Api | None, trials: Sequence[Trial], new_base: str) -> str:
    """A recording of another tool's traffic may name no base path, though its requests start with one."""
    stored = BaseUrl.parse(url).base_path if (url := recording.settings.get("url")) else ""
    if stored or not new_base:
        return stored
    paths = [f"{each.exchange.request.path}/" for trial in trials for each in trial.plans[0].steps if each.step is None]
    bases = filter(None, (new_base, *(api.base_paths if api else ())))
    return next((base for base in bases if any(path.startswith(f"{base}/") for path in paths)), "")


def _control(recording: Recording, history: History, api: Api | None, base_path: str) -> list[Recorded]:
    """A read that worked and rests on no data, to tell an API that has lost a fault from one that is not there."""
    fixed = {base_path + each.path for each in api.operations.values() if each.method == "GET"} if api else ()
    for exchange in recording.exchanges():
        request = exchange.request
        if exchange.succeeded and request.method == "GET" and request.path in fixed:
            step = history.step(exchange.id)
            if step is None or not step.refs:
                return [Recorded(exchange, step)]
    return []


def _chosen(summary: Summary, settings: ReplaySettings) -> list[Fault]:
    faults = summary.faults
    if not settings.faults:
        checks = settings.fail_on or {
            fault.check
            for fault in faults
            if summary.definition(fault.check, fault.kind).severity is not Severity.ADVISORY
        }
        chosen = [fault for fault in faults if fault.is_among(checks) and not fault.accepted]
        return sorted(chosen, key=lambda fault: fault.check is Check.NO_RESPONSE)  # these may take the server down
    chosen = []
    for wanted in settings.faults:
        found = [fault for fault in faults if fault.id.startswith(wanted.lower())]
        if len(found) != 1:
            hint = nearest(wanted, (fault.id for fault in found or faults[:8])) if faults else "it has no faults"
            if not found and not set(wanted) <= set(string.hexdigits):
                hint = "give ids from `resthound faults`; replay starts no server, so start yours first"
            raise UsageError(
                f"{settings.recording}: {wanted!r} names {'several faults' if found else 'no fault'}", hint=hint
            )
        chosen += found
    return chosen


def _explorer(session: Session, settings: ReplaySettings, replaying: Replay) -> Explorer:
    """With no strategy: it is there for its policy, and for the world that the policy consults."""
    named = {key for trial in replaying.trials for key in trial.fault.operations} if settings.faults else ()
    seed, today = secrets.randbelow(10**9), datetime.now(UTC)
    brief = Brief(replaying.api, seed, today, 1, protect_login=settings.protect_login, named=named)
    return Explorer(session.briefed(brief, settings.protect_existing), ())


async def _send(
    session: Session,
    injector: Injector | None,
    settings: ReplaySettings,
    replaying: Replay,
    control: list[Recorded],
    old_base: str,
    out: Path,
) -> None:
    async with (
        injector or nullcontext(),
        session.open(out, {"source": "replay"}, force=settings.force) as (sender, writer),
    ):
        explorer = _explorer(session, settings, replaying)
        analysis = replace(settings.analysis, url=None)
        with closing(Resender(session, explorer, sender, writer, analysis, old_base)) as resender:
            for stage, may_delete in replaying.stages():
                explorer.clock.late = may_delete
                await resender.inquire(stage, lambda _: True, settle=replaying.needs_traces)
                if may_delete:
                    await _check_server(resender, session, replaying.trials, control, old_base)


async def _check_server(
    resender: Resender, session: Session, trials: Sequence[Trial], control: list[Recorded], old_base: str
) -> None:
    """Raises if it is not the API that answers, or not to us."""
    attempts = [(trial.fault, trial.attempt) for trial in trials if trial.attempt and trial.attempt.sent]
    sent = [exchange for _, attempt in attempts for exchange in attempt.sent]
    outcomes = [exchange.outcome for exchange in sent]
    if outcomes and all(isinstance(each, NoResponse) and each.reason is Silence.UNREACHABLE for each in outcomes):
        raise UsageError(f"cannot reach {session.url}: {getattr(outcomes[0], 'detail', '')}")
    lasts = [(fault, next(each for each in reversed(attempt.resent) if each.now)) for fault, attempt in attempts]
    changed = [(fault, last.now.status if last.now and not last.alike else None) for fault, last in lasts]
    strays = {status for _, status in changed} & _NOT_THE_API
    if strays and not any(exchange.succeeded for exchange in sent):
        for reply in (each.now for each in await resender.send(Plan(control))):
            if reply and reply.status in strays:
                raise UsageError(
                    f"the server answers {reply.status} even to GET {reply.request.path}, which worked before",
                    hint=f"check --url, whose base path was {old_base or '/'}, and the credentials",
                )
    if {status for fault, status in changed if fault.check is not Check.IGNORED_AUTH} == {401}:
        raise UsageError(
            "the server answered 401 to every case", hint="a recording keeps no credentials: give them again"
        )
