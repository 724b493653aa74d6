"""Wires the system under test to a run: starts its command or serves its application, and finds its description."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from resthound.capture.logs.intake import LogIntake
from resthound.jobs.specs import open_spec
from resthound.launch.command import ServerCommand
from resthound.launch.environment import directs_spans, server_environment
from resthound.launch.supervisor import Supervisor
from resthound.model.api import Api, SpecSource
from resthound.model.errors import UsageError
from resthound.net.discovery import find_spec
from resthound.net.loop import Worker
from resthound.net.urls import BaseUrl, is_url
from resthound.settings.connection import Connection
from resthound.settings.testing import TestSettings
from resthound.settings.tracing import CountingSpanSource
from resthound.tester.explorer import Explorer
from resthound.tester.strategies.recovery import Recovery

Say = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class System:
    """A server that is up. The last three are there only if we started it."""

    connection: Connection
    api: Api
    spec: SpecSource
    logs: LogIntake | None = None
    spans: CountingSpanSource | None = None
    supervisor: Supervisor | None = None


@asynccontextmanager
async def launched(settings: TestSettings, say: Say) -> AsyncIterator[System]:
    if settings.app is not None and settings.command:
        raise UsageError("give either app or a command, not both")
    start = _application if settings.app is not None else _command if settings.command else None
    if start is None:
        yield System(settings.connection, *await _describe(settings, settings.connection, say))
    else:
        async with start(settings, say) as system:
            yield system


@asynccontextmanager
async def supervised(supervisor: Supervisor | None, explorer: Explorer) -> AsyncIterator[None]:
    """Tells the tester of each death of the server."""
    if supervisor:
        supervisor.on_death = explorer.strategy(Recovery).on_death
    yield
    if (task := asyncio.current_task()) and task.cancelling():  # an early Ctrl-C, which the run took for its end
        raise asyncio.CancelledError
    if supervisor:
        await supervisor.finish()


@asynccontextmanager
async def _application(settings: TestSettings, say: Say) -> AsyncIterator[System]:
    from resthound.launch.application import served

    path, logs = settings.connection.url, LogIntake()
    if path and not path.startswith("/"):
        raise UsageError("app is served on a port of its own", hint="leave url out, or give only a base path: /v1")
    async with served(settings.app, logs.add) as origin:
        api, spec = await _describe(settings, replace(settings.connection, url=origin + path), say)
        url = origin + (path or next(iter(api.base_paths), ""))
        yield System(replace(settings.connection, url=url), api, spec, logs)


@asynccontextmanager
async def _command(settings: TestSettings, say: Say) -> AsyncIterator[System]:
    """The receiver listens for as long as the server lives, since an exporter that is refused retries and complains."""
    from resthound.capture.traces.receiver import SpanReceiver

    connection, logs = settings.connection, LogIntake()
    tracing, access = connection.tracing, connection.access
    on_disk = await _describe(settings, connection, say) if settings.spec and not is_url(settings.spec) else None
    spans = tracing.source(logs.add)
    if spans is None and not directs_spans(os.environ):
        spans = SpanReceiver(otlp_port=0, host=tracing.listen_host, drain=tracing.drain, on_logs=logs.add, offered=True)
    async with spans.listening() if isinstance(spans, SpanReceiver) else nullcontext(dict[str, str]()) as receivers:
        server = ServerCommand(
            settings.command,
            BaseUrl.parse(connection.url),
            environment=server_environment(os.environ, receivers),
            output=logs.writer(),
            tls=access.tls(),
            timeout=settings.start_timeout,
            say=say,
            redact=access.redactor(None).output,
        )
        try:
            await server.start()
            described = on_disk or await _describe(settings, connection, say)
            yield System(connection, *described, logs, spans, Supervisor(server))
        finally:
            await server.close()


async def _describe(settings: TestSettings, connection: Connection, say: Say) -> tuple[Api, SpecSource]:
    access, url, location = connection.access, BaseUrl.parse(connection.url), settings.spec
    if location is None:
        headers = access.spec_headers(str(url), url)
        location = await find_spec(url, headers=headers, tls=access.tls(), timeout=connection.timeout)
        say(f"Found the spec at {location}.")
    headers = access.spec_headers(location, url)
    read = partial(
        open_spec,
        location,
        headers=headers,
        tls=access.tls(),
        allowed_origins=settings.allowed_origins,
        overlays=settings.overlays,
    )
    return await Worker(read).awaited() if is_url(location) else read()
