"""Interfaces with several implementations, each with a contract test that all of them pass."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeAlias

from resthound.model.advice import Advice, Refusal, Subject
from resthound.model.code import CodeSample
from resthound.model.http import Exchange, Outcome, Request
from resthound.model.steps import Step
from resthound.model.traces import Span

SpanSink: TypeAlias = Callable[[Sequence[Span]], None]


class Transport(Protocol):
    async def send(self, request: Request) -> Outcome:
        """Sends once, to the one origin that the transport was made for. Never raises for what a server does."""


class Lifeline(Protocol):
    """Keeps a server alive between requests."""

    async def ready(self) -> None:
        """Returns when the next request may go."""

    def saw(self, exchange: Exchange, step: Step | None, outcome: Outcome) -> None:
        """`outcome` is the transport's own."""


class SpanSource(Protocol):
    """Delivers the spans of our requests, by receiving them or by querying for them."""

    def delivering(self, sink: SpanSink) -> AbstractAsyncContextManager[None]:
        """Delivers while entered. Leaving waits, for a bounded time, for late spans."""

    def expect(self, exchange: Exchange) -> None:
        """Names a finished exchange as ours. Its spans may have come already; others' spans are dropped."""


class Advisor(Protocol):
    """Knows what a description leaves unsaid. It returns data, never code, and None rather than raising."""

    def dependencies(self, subjects: Sequence[Subject]) -> AsyncIterator[Mapping[str, Advice]]:
        """What it has found so far, by consumer, each time that it has looked at more of the API."""

    async def rules(self, subject: Subject) -> Advice | None: ...

    async def data(self, subject: Subject, rules: Sequence[str]) -> Advice | None:
        """Items that keep the rules, and items that do not."""

    async def refine(self, subject: Subject, attempt: int, refusals: Sequence[Refusal]) -> Advice | None:
        """Rules and valid items in the light of what the server said. Attempts count from 1."""


class CodeProbe(Protocol):
    def sample(self) -> CodeSample | None:
        """Coverage so far, over restarts of the service too; None when it cannot be read just now."""
