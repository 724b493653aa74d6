"""What `test` and `replay` both need around their requests: a client, logins, span intake and a recording."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from resthound.capture.logs.following import following, log_files
from resthound.capture.logs.intake import LogIntake
from resthound.capture.logs.keeping import awaiting_last_lines, keeping
from resthound.capture.proxy.injecting import Injector
from resthound.capture.traces.queues import Unconsumed
from resthound.model.api import Api, SpecSource
from resthound.model.errors import UsageError
from resthound.model.http import Exchange
from resthound.model.runs import Identity
from resthound.model.seams import Lifeline, SpanSink
from resthound.model.steps import Step
from resthound.model.traces import Span
from resthound.net.auth import Authenticator
from resthound.net.client import HttpClient
from resthound.net.context import Stamper
from resthound.net.pacing import Pacer
from resthound.net.urls import BaseUrl
from resthound.plugins.hooks import Hooks
from resthound.settings.connection import Connection
from resthound.settings.tracing import CountingSpanSource
from resthound.store.writer import RecordingWriter
from resthound.tester.brief import Brief
from resthound.tester.log_watch import LogWatch
from resthound.tester.sending import Sender

__all__ = ["Connection", "Session"]

_MOMENT = 0.3  # seconds for the other services' spans, and for log lines, to follow


def injector_of(connection: Connection) -> Injector | None:
    return Injector(connection.inject, connection.inject_host, connection.timeout) if connection.inject else None


class Session:
    def __init__(
        self,
        connection: Connection,
        api: Api,
        spec: SpecSource | None,
        logs: LogIntake | None = None,
        spans: CountingSpanSource | None = None,
        lifeline: Lifeline | None = None,
        injector: Injector | None = None,
    ) -> None:
        """`logs`, `spans` and `lifeline` are for a caller that has started the server."""
        self._injector = injector
        self._unconsumed = Unconsumed()
        self._lifeline = lifeline
        self._connection = connection
        self._api = api
        self._spec = spec
        self.url = BaseUrl.parse(connection.url)
        self.redactor = connection.access.redactor(api)
        self._hooks = Hooks(connection.plugins, api, self.redactor)
        self._tls = connection.access.tls()
        credentials = connection.access.credentials(api)
        self._identities = [Identity(credential.name, credential.role) for credential in credentials]
        self.authenticators = [
            Authenticator(credential, self.url, tls=self._tls, on_secret=self.redactor.add_secret)
            for credential in credentials
        ]
        self.logs = logs or LogIntake()
        self.log_watch = LogWatch(self.logs)
        self._spans = spans or connection.tracing.source(self.logs.add)
        self._reads_logs = bool(logs or connection.logs)
        self._untraced: str | None = None  # the last request's trace, until a span of it has come
        self._spans_came = False
        self.on_exchange: Callable[[Exchange, Step | None], None] = lambda *_: None
        self.on_spans: SpanSink = lambda _: None

    @property
    def sees_behind(self) -> bool:
        """Whether spans or logs are read."""
        return self._spans is not None or self._reads_logs

    def briefed(self, brief: Brief, protect_existing: bool | None) -> Brief:
        """With who we are on this server, and whether its data is protected: by default on any host but loopback."""
        return replace(
            brief,
            interceptor=self._injector,
            identities=tuple(each.name for each in self.authenticators),
            roles={each.name: each.role for each in self._identities if each.role},
            taken=frozenset(slot for each in self.authenticators for slot in each.slots),
            signed=self._hooks.exist,
            own_names=frozenset(name for each in self.authenticators for name in each.names),
            protect_existing=not self.url.is_loopback if protect_existing is None else protect_existing,
        )

    async def settle(self, *, patiently: bool) -> None:
        """Waits for the last request's spans and log lines. Unless `patiently`, only if spans have been coming."""
        deadline = time.monotonic() + self._connection.tracing.drain
        expected = self._spans is not None and (self._spans_came or (patiently and bool(self._spans.statistics())))
        while expected and self._untraced and time.monotonic() < deadline:
            await asyncio.sleep(_MOMENT / 5)
        self._spans_came &= self._untraced is None
        if expected or self._reads_logs:
            await asyncio.sleep(_MOMENT)
        while expected and self._unconsumed.since(time.monotonic() - self._connection.tracing.drain):
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(_MOMENT / 5)

    @asynccontextmanager
    async def open(
        self, out: Path, settings: Mapping[str, Any], *, force: bool, budget: int | None = None, seed: int | None = None
    ) -> AsyncIterator[tuple[Sender, RecordingWriter]]:
        """The file is made only once the ports and the logins have worked, so that a mistake does not replace one."""
        connection, early = self._connection, list[tuple[Exchange, Step | None]]()
        writer: RecordingWriter | None = None

        def keep(exchange: Exchange, step: Step | None) -> None:
            if writer is None:
                early.append((exchange, step))
                return
            writer.add_exchange(exchange, step)
            for failure in self._injector.take_injected() if self._injector else ():
                writer.add_injected(failure)
            if self._spans:
                self._untraced = exchange.trace_id
                self._spans.expect(exchange)
            self.on_exchange(exchange, step)

        def keep_spans(spans: Sequence[Span]) -> None:
            if writer is not None:
                with suppress(UsageError):  # the writer keeps its failure, and the next exchange raises it
                    writer.add_spans(spans)
            self._spans_came = True
            self._unconsumed.observe(spans, time.monotonic())
            if any(span.trace_id == self._untraced for span in spans):
                self._untraced = None
            self.on_spans(spans)

        async with AsyncExitStack() as closing_last, AsyncExitStack() as stack:
            if self._spans:
                await stack.enter_async_context(self._spans.delivering(keep_spans))
            stack.enter_context(following(log_files(connection.logs), self.logs))
            await stack.enter_async_context(awaiting_last_lines(self.logs))
            client = await stack.enter_async_context(HttpClient(self.url, tls=self._tls, timeout=connection.timeout))
            # A back end that we query keeps the traces of earlier runs, so there the ids must not repeat with the seed.
            stamper = Stamper(None if connection.tracing.traces_url else seed)
            sender = Sender(
                self._api,
                self.url.base_path,
                client,
                self.authenticators,
                keep,
                pacer=Pacer(connection.rate),
                stamper=stamper,
                budget=budget,
                logs=self.log_watch,
                lifeline=self._lifeline,
                interceptor=self._injector,
                hooks=self._hooks,
            )
            if connection.probes:
                from resthound.capture.probes import live

                sampler = await stack.enter_async_context(live.opened(connection.probes))
            await sender.log_in()
            known = {**settings, "url": str(self.url), "target": connection.tracing.target}
            stored = {key: value for key, value in known.items() if value is not None}
            writer = closing_last.enter_context(
                RecordingWriter(out, overwrite=force, settings=stored, redactor=self.redactor)
            )
            closing_last.callback(self._keep_statistics, writer)
            writer.add_identities(self._identities)
            if self._spec:
                writer.set_spec(self._spec)
            for exchange, step in early:
                keep(exchange, step)
            closing_last.enter_context(keeping(self.logs, writer))
            if connection.probes:
                await stack.enter_async_context(live.sampling(sampler, writer))
            yield sender, writer

    def _keep_statistics(self, writer: RecordingWriter) -> None:
        if self._spans and (statistics := self._spans.statistics()):
            writer.set("span_intake", statistics)
