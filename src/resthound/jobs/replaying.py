"""Sends the cases of recorded faults to a server, to see which of them still fail."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from resthound.cases.shortest import case_of, case_with_data
from resthound.checks.definition import Severity
from resthound.checks.table import CHECKS
from resthound.jobs.analysis import analyse
from resthound.jobs.sessions import Session
from resthound.model.api import Api
from resthound.model.errors import UsageError, nearest
from resthound.model.faults import Check, Failure, Fault
from resthound.model.http import REDIRECTS, Exchange, NoResponse, Silence
from resthound.model.steps import Step
from resthound.net import loop
from resthound.net.urls import BaseUrl
from resthound.settings.replaying import ReplaySettings
from resthound.settings.values import checked
from resthound.spec.schemas import schemas_of
from resthound.store.reader import Recording
from resthound.store.writer import check_free
from resthound.summary.recording import summarise
from resthound.summary.results import Summary
from resthound.tester.replaying import had_credentials, replay_case

__all__ = ["ReplaySettings", "Replayed", "replay"]

_Case = list[tuple[Exchange, Step | None]]
_NOT_THE_API = {*REDIRECTS, 403, 404, 405}  # what a wrong base path, or a gate before the API, answers


@dataclass(frozen=True, slots=True)
class Replayed:
    fault: Fault
    exchanges: tuple[Exchange, ...]  # as sent now
    reproduced: bool
    doubt: str | None = None  # why a case that passes now may not mean that the fault is gone


@dataclass(slots=True, eq=False)
class _Trial:
    fault: Fault
    case: _Case
    case_with_data: _Case  # tried if the first one gets a 2xx; empty where there is none
    sent: tuple[Exchange, ...] = ()
    sent_with_data: tuple[Exchange, ...] = ()

    @property
    def status_changed(self) -> bool:
        return self.sent[-1].status != self.case[-1][0].status


def replay(settings: ReplaySettings) -> list[Replayed]:
    settings = checked(settings)
    analysis = replace(settings.analysis, measure_coverage=False)
    with Recording(settings.recording) as recording:
        summary = summarise(recording, analysis)
        faults = _chosen(summary, settings)
        trials = [_trial(recording, fault, summary.failures) for fault in faults]
        session = Session(settings.connection, summary.api or Api({}), recording.spec)
        old_base = _old_base(recording, summary.api, trials, session.url.base_path)
        control = _control(recording, summary.api, old_base)
    with tempfile.TemporaryDirectory() as scratch:
        out = settings.out or Path(scratch, "replay.rec")
        check_free(out, settings.force)
        loop.run(_send(session, summary.api or Api({}), trials, control, old_base, out, settings.force))
        failed = {(each.exchange, each.check, each.kind) for each in analyse(out, analysis).failures}
    doubt = partial(_doubt, settings=settings, logged_in=bool(session.authenticators), controlled=bool(control))
    return [_reproduced(trial, failed) or Replayed(trial.fault, trial.sent, False, doubt(trial)) for trial in trials]


def _trial(recording: Recording, fault: Fault, failures: Sequence[Failure]) -> _Trial:
    def with_steps(exchanges: Iterable[Exchange]) -> _Case:
        return [(each, recording.step(each.id)) for each in exchanges]

    return _Trial(fault, with_steps(case_of(recording, fault, failures)), with_steps(case_with_data(recording, fault)))


def _old_base(recording: Recording, api: Api | None, trials: list[_Trial], new_base: str) -> str:
    """A recording of another tool's traffic may name no base path, though its requests start with one."""
    stored = BaseUrl.parse(url).base_path if (url := recording.settings.get("url")) else ""
    if stored or not new_base:
        return stored
    paths = [f"{exchange.request.path}/" for trial in trials for exchange, step in trial.case if step is None]
    bases = filter(None, (new_base, *(api.base_paths if api else ())))
    return next((base for base in bases if any(path.startswith(f"{base}/") for path in paths)), "")


def _control(recording: Recording, api: Api | None, base_path: str) -> _Case:
    """A read that worked and rests on no data, to tell an API that has lost a fault from one that is not there."""
    fixed = {base_path + each.path for each in api.operations.values() if each.method == "GET"} if api else ()
    for exchange in recording.exchanges():
        request = exchange.request
        if exchange.succeeded and request.method == "GET" and request.path in fixed:
            step = recording.step(exchange.id)
            if step is None or not step.refs:
                return [(exchange, step)]
    return []


def _reproduced(trial: _Trial, failed: set[tuple[int, Check, str | None]]) -> Replayed | None:
    fault = trial.fault
    for sent in filter(None, (trial.sent, trial.sent_with_data)):
        if not failed.isdisjoint((sent[-1].id, fault.check, kind) for kind in (fault.kind, None)):
            return Replayed(trial.fault, sent, True)
    return None


def _chosen(summary: Summary, settings: ReplaySettings) -> list[Fault]:
    faults = summary.faults
    if not settings.faults:
        checks = settings.fail_on or {
            fault.check for fault in faults if summary.definition(fault.check).severity is not Severity.ADVISORY
        }
        chosen = [fault for fault in faults if fault.is_among(checks) and not fault.accepted]
        return sorted(chosen, key=lambda fault: fault.check is Check.NO_RESPONSE)  # these may take the server down
    chosen = []
    for wanted in settings.faults:
        found = [fault for fault in faults if fault.id.startswith(wanted.lower())]
        if len(found) != 1:
            hint = nearest(wanted, (fault.id for fault in found or faults[:8])) if faults else "it has no faults"
            raise UsageError(
                f"{settings.recording}: {wanted!r} names {'several faults' if found else 'no fault'}", hint=hint
            )
        chosen += found
    return chosen


async def _send(
    session: Session, api: Api, trials: list[_Trial], control: _Case, old_base: str, out: Path, force: bool
) -> None:
    async with session.open(out, {"source": "replay"}, force=force) as (sender, _):
        send = partial(
            replay_case, sender=sender, schemas=schemas_of(api), base_paths=(old_base, session.url.base_path)
        )
        for trial in trials:
            trial.sent = await send(trial.case)
            outcome = trial.sent[0].outcome
            if trial is trials[0] and isinstance(outcome, NoResponse) and outcome.reason is Silence.UNREACHABLE:
                raise UsageError(f"cannot reach {session.url}: {outcome.detail}")
            if trial.sent[-1].succeeded:
                trial.sent_with_data = await send(trial.case_with_data)
        strays = {trial.sent[-1].status for trial in trials if trial.status_changed} & _NOT_THE_API
        if strays and not any(each.succeeded for trial in trials for each in trial.sent):
            for reply in await send(control):
                if reply.status in strays:
                    raise UsageError(
                        f"the server answers {reply.status} even to GET {reply.request.path}, which worked before",
                        hint=f"check --url, whose base path was {old_base or '/'}, and the credentials",
                    )
    judged = [trial for trial in trials if trial.fault.check is not Check.IGNORED_AUTH]
    if judged and all(trial.status_changed and trial.sent[-1].status == 401 for trial in judged):
        raise UsageError(
            "the server answered 401 to every case", hint="a recording keeps no credentials: give them again"
        )


def _doubt(trial: _Trial, settings: ReplaySettings, *, logged_in: bool, controlled: bool) -> str | None:
    """`controlled`: the recording has a read that tells a redirect of the API's own from one in front of it."""
    fault, case, sent = trial.fault, trial.case, trial.sent
    for position, ((before, _), now) in enumerate(zip(case[:-1], sent, strict=False), 1):
        if before.succeeded and not now.succeeded:
            return f"step {position} of its set-up now answers {now.status or 'nothing'}"
    outcome = sent[-1].outcome
    if isinstance(outcome, NoResponse) and outcome.reason is Silence.UNREACHABLE:
        return "the server could not be reached"
    if isinstance(outcome, NoResponse):
        return f"the request now gets no response: {outcome.reason}"
    if trial.status_changed and outcome.status >= 500 and fault.check is not Check.MASKED_ERROR:  # that one's cure
        return f"the request now fails with {outcome.status}"
    turned_away = {429}
    if fault.check is not Check.IGNORED_AUTH:  # there, being turned away is the cure
        turned_away |= {401} if controlled else {401, *REDIRECTS}
        if not logged_in and had_credentials(case[-1][0].request):
            turned_away |= {403, *REDIRECTS}
    if trial.status_changed and sent[-1].status in turned_away:
        return f"the request was turned away with {sent[-1].status}"
    if fault.check in CHECKS and CHECKS[fault.check].needs_traces and settings.connection.tracing.source() is None:
        return "it shows only in traces, and none were read"
    return None
