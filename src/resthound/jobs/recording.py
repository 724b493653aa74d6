"""Records another tool's traffic: wires the proxy, the login, span intake and the recording together."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any

from resthound.capture.logs.following import following, log_files
from resthound.capture.logs.intake import LogIntake
from resthound.capture.logs.keeping import awaiting_last_lines, keeping
from resthound.capture.proxy.command import require_program, running
from resthound.capture.proxy.login import Login
from resthound.capture.proxy.server import Proxy
from resthound.capture.proxy.watching import Ending, Watch
from resthound.jobs.specs import open_spec
from resthound.model.api import Api, SpecSource
from resthound.model.errors import UsageError
from resthound.model.http import Exchange, NoResponse
from resthound.model.traces import Span
from resthound.net import loop
from resthound.net.urls import BaseUrl
from resthound.settings.recording import RecordSettings
from resthound.settings.values import checked
from resthound.store.redaction import Redactor
from resthound.store.writer import RecordingWriter, check_free

__all__ = ["RecordSettings", "Recorded", "record"]


@dataclass(frozen=True, slots=True)
class Recorded:
    ending: Ending
    outcomes: Mapping[str, int]  # by status class, such as "2xx", or by reason for silence
    span_intake: Mapping[str, Any] | None
    command_status: int | None  # None unless the command ended by itself

    @property
    def requests(self) -> int:
        return sum(self.outcomes.values())


def record(settings: RecordSettings, say: Callable[[str], None] = lambda _: None) -> Recorded:
    """Runs until the budget or the time is spent, the command ends, or SIGINT or SIGTERM arrives."""
    settings = checked(settings)
    _check(settings)
    api = source = None
    if settings.spec:
        headers = settings.access.spec_headers(settings.spec, BaseUrl.parse(settings.url)) if settings.access else ()
        api, source = open_spec(settings.spec, headers=headers, tls=settings.tls())
    return loop.run(_Recorder(settings, api, source, say).run())


def _check(settings: RecordSettings) -> None:
    BaseUrl.parse(settings.url)
    if not 0 <= settings.listen <= 65535:
        raise UsageError(f"--listen {settings.listen} is not a port", hint="give up to 65535, or 0 for a free one")
    if settings.status_file and settings.status_file.resolve() == settings.out.resolve():
        raise UsageError("--status-file and --out name the same file")
    if settings.status_file and os.path.isdir(settings.status_file):  # noqa: PTH112 - unlike Path's, it does not raise
        raise UsageError(f"--status-file {settings.status_file} is a folder", hint="give it a file name")
    check_free(settings.out, settings.force)
    require_program(settings.command)


class _Recorder:
    def __init__(
        self, settings: RecordSettings, api: Api | None, spec: SpecSource | None, say: Callable[[str], None]
    ) -> None:
        self._settings, self._api, self._spec = settings, api, spec
        self._url = BaseUrl.parse(settings.url)
        self._redactor = settings.access.redactor(api) if settings.access else Redactor()
        self._say: Callable[[str], None] = lambda text: say(self._redactor.text(text))
        self._logs = LogIntake()
        self._spans = settings.tracing.source(self._logs.add)
        self._outcomes: Counter[int | str] = Counter()

    async def run(self) -> Recorded:
        """All that can be refused comes before the file is made, so that a mistake neither leaves nor replaces one."""
        settings = self._settings
        async with AsyncExitStack() as resources:
            tls = settings.tls().context() if self._url.scheme == "https" else None
            login = await self._log_in(resources)
            self._proxy = Proxy(
                self._url, self._keep, timeout=settings.timeout, budget=settings.budget, tls=tls, login=login
            )
            resources.callback(self._proxy.close)
            self._watch = watch = Watch(self._proxy, settings.time, settings.status_file)
            own_url = await self._proxy.bind(settings.listen_host, settings.listen)
            self._watch.publish(listening=False)
            if settings.probes:
                from resthound.capture.probes import live

                sampler = await resources.enter_async_context(live.opened(settings.probes))
            resources.enter_context(watch.handling_signals(lambda: hasattr(self, "_writer")))
            with suppress(asyncio.CancelledError):  # a second signal: stop waiting
                async with AsyncExitStack() as intake:
                    if self._spans:
                        await intake.enter_async_context(self._spans.delivering(self._keep_spans))
                    intake.enter_context(following(log_files(settings.logs), self._logs))
                    await intake.enter_async_context(awaiting_last_lines(self._logs))
                    self._writer = resources.enter_context(self._open_writer())
                    resources.enter_context(keeping(self._logs, self._writer))
                    if settings.probes:
                        await intake.enter_async_context(live.sampling(sampler, self._writer, self._say))
                    await self._relay(own_url)
            intake_statistics = self._spans.statistics() if self._spans else None
            if intake_statistics:
                self._writer.set("span_intake", intake_statistics)
        outcomes = {f"{key}xx" if isinstance(key, int) else key: count for key, count in self._outcomes.items()}
        return Recorded(watch.signalled or self._ending, outcomes, intake_statistics, watch.command_status)

    async def _log_in(self, resources: AsyncExitStack) -> Login | None:
        credentials = self._settings.access.credentials(self._api) if self._settings.access else ()
        if not credentials:
            return None
        # Without credentials the recorder needs no HTTP client, and starts sooner.
        from resthound.net.auth import Authenticator
        from resthound.net.client import HttpClient

        tls = self._settings.tls()
        authenticator = Authenticator(credentials[0], self._url, tls=tls, on_secret=self._redactor.add_secret)
        client = await resources.enter_async_context(HttpClient(self._url, tls=tls, timeout=self._settings.timeout))
        login = Login(authenticator, client, self._say)
        await login.first()
        return login

    def _open_writer(self) -> RecordingWriter:
        settings = self._settings
        known = {
            "source": "record",
            "url": str(self._url),
            "budget": settings.budget,
            "target": settings.tracing.target,
        }
        stored = {key: value for key, value in known.items() if value is not None} | dict(settings.notes)
        writer = RecordingWriter(settings.out, overwrite=settings.force, settings=stored, redactor=self._redactor)
        if self._spec:
            writer.set_spec(self._spec)
        return writer

    async def _relay(self, own_url: BaseUrl) -> None:
        async with AsyncExitStack() as stack:
            stack.callback(self._proxy.close)
            await self._proxy.serve()
            self._say(f"listening on {own_url.origin}")
            process = None
            if self._settings.command:
                variables = {"TARGET_URL": str(own_url)}
                process = await stack.enter_async_context(running(self._settings.command, variables))
            self._ending = await self._watch.until_the_end(self._writer, process)
            self._proxy.close()
            self._writer.flush()
            self._watch.publish(listening=False)

    def _keep(self, exchange: Exchange) -> None:
        outcome = exchange.outcome
        self._outcomes[outcome.reason.value if isinstance(outcome, NoResponse) else outcome.status // 100] += 1
        try:  # noqa: SIM105 - this runs for every request, and `suppress` is slower
            self._writer.add_exchange(exchange)
        except UsageError:
            pass  # the writer keeps its failure, which ends the run
        if self._spans:
            self._spans.expect(exchange)

    def _keep_spans(self, spans: Sequence[Span]) -> None:
        with suppress(UsageError):
            self._writer.add_spans(spans)
