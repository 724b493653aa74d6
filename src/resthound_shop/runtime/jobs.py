"""A queue in memory and its worker, traced by OpenTelemetry's conventions for messaging."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from uuid import uuid4

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Link, Span, SpanKind

from resthound_shop.runtime.peers import CALL_FAILED

Job = Callable[..., Awaitable[None]]

# The wait before each attempt. Only a failed call to a peer earns another one.
PAUSES = (0.1, 0.4, 2.0)
DRAIN_SECONDS = 3.0

_log = logging.getLogger("shop")
_tracer = trace.get_tracer(__name__)


@dataclass(frozen=True, slots=True)
class _Message:
    id: str
    job: Job
    arguments: tuple[object, ...]
    producer: Span
    own_trace: bool


def _attributes(job: Job, message_id: str, operation: str) -> dict[str, str]:
    return {
        "messaging.system": "shop",
        "messaging.destination.name": job.__name__,
        "messaging.message.id": message_id,
        "messaging.operation.name": operation,
        "messaging.operation.type": operation,
    }


class Queue:
    def __init__(self) -> None:
        self._messages: asyncio.Queue[_Message] = asyncio.Queue()

    def publish(self, job: Job, *arguments: object, own_trace: bool = True) -> None:
        """The consumer's span starts a trace that links to the producer's span, or else is its child."""
        message_id = uuid4().hex
        attributes = _attributes(job, message_id, "send")
        with _tracer.start_as_current_span(
            f"send {job.__name__}", kind=SpanKind.PRODUCER, attributes=attributes
        ) as span:
            self._messages.put_nowait(_Message(message_id, job, arguments, span, own_trace))

    async def now_or_later(self, job: Job, *arguments: object) -> None:
        """Runs a job that is safe to repeat, and leaves it to the worker if a peer fails."""
        try:
            await job(*arguments)
        except CALL_FAILED:
            self.publish(job, *arguments)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        worker = asyncio.create_task(self._work())
        try:
            yield
            with suppress(TimeoutError):
                await asyncio.wait_for(self._messages.join(), DRAIN_SECONDS)
        finally:
            worker.cancel()

    async def _work(self) -> None:
        async with asyncio.TaskGroup() as running:
            while True:
                running.create_task(self._deliver(await self._messages.get()))

    async def _deliver(self, message: _Message) -> None:
        for pause in PAUSES:
            await asyncio.sleep(pause)
            try:
                await _process(message)
            except Exception as error:
                _log.error("job %s failed: %s: %a", message.job.__name__, type(error).__name__, str(error))
                if isinstance(error, CALL_FAILED):
                    continue
            break
        self._messages.task_done()


async def _process(message: _Message) -> None:
    with _tracer.start_as_current_span(
        f"process {message.job.__name__}",
        context=Context() if message.own_trace else trace.set_span_in_context(message.producer),
        kind=SpanKind.CONSUMER,
        attributes=_attributes(message.job, message.id, "process"),
        links=[Link(message.producer.get_span_context())] if message.own_trace else [],
    ):
        await message.job(*message.arguments)


queue = Queue()
