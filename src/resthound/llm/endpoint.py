"""One OpenAI-compatible server: its dialect of the protocol, its pauses and its failures."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from resthound.model.api import Schema
from resthound.model.http import ABSENT, NoResponse, Outcome, Request, Response, Silence
from resthound.model.slots import follow
from resthound.model.text import one_line
from resthound.net.client import HttpClient
from resthound.net.fields import checked_header
from resthound.net.pacing import retry_after
from resthound.net.urls import split_url

_PATH = b"/chat/completions"
_ATTEMPTS = 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 300  # seconds; a server that asks for more is given up
_PASSING = frozenset({408, 429, 500, 502, 503, 504, 529})
_FOR_GOOD = frozenset({401, 402, 403, 404, 405})
_LARGEST_REPLY = 1 << 20
# What a server may refuse, by the words that its refusal would hold. Each is given up once, in this order.
_CONCESSIONS = {
    "max_tokens": ("max_completion_tokens",),
    "temperature": ("temperature",),
    "json_schema": ("response_format", "schema", "grammar"),
    "json_object": ("response_format", "json_object"),
}
# Where Ollama, llama.cpp and vLLM, and OpenAI show that a model thought.
_THOUGHTS = (
    ("choices", "0", "message", "reasoning"),
    ("choices", "0", "message", "reasoning_content"),
    ("usage", "completion_tokens_details", "reasoning_tokens"),
)
_NONE = (ABSENT, None, "", 0)


class ModelError(Exception):
    """`lasting` says that asking something else will not help, and `billed` that the model may have done the work."""

    def __init__(self, message: str, *, lasting: bool = False, billed: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
        self.billed = billed


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tokens: tuple[int, int] | None  # in and out, if the server says
    cut_off: bool = False  # at the cap on its tokens
    thought: bool = False  # some of them went on thinking


class Endpoint:
    def __init__(
        self,
        url: str,
        model: str,
        key: str | None,
        timeout: float,
        *,
        effort: str | None = None,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self.origin, target = split_url(url)
        path, mark, query = target.partition(b"?")
        self.path = (path.rstrip(b"/").removesuffix(_PATH) or b"/v1") + _PATH
        self.model = model
        self._target = self.path + mark + query
        self._key, self._effort = key, effort
        self._headers = ((b"Content-Type", b"application/json"),) + (
            (checked_header("Authorization", f"Bearer {key}"),) if key else ()
        )
        self._client = HttpClient(self.origin, timeout=timeout, body_limit=_LARGEST_REPLY)
        self._conceded: frozenset[str] = frozenset()
        self._clock, self._sleep = clock, sleep
        self._resume = clock()  # a pause that the server asks for holds for all questions

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with self._client:
            yield

    async def complete(
        self, messages: Sequence[Mapping[str, str]], schema: Schema, longest: int, temperature: float = 0
    ) -> Completion:
        attempts = 0
        while True:
            while (pause := self._resume - self._clock()) > 0:
                await self._sleep(pause)
            conceded = self._conceded
            body = json.dumps(self._body(messages, schema, longest, temperature)).encode()
            outcome = await self._client.send(Request("POST", self._target, self._headers, body))
            if isinstance(outcome, Response) and outcome.status == 200:
                return _completion(outcome)
            if isinstance(outcome, Response) and (concession := _concession(outcome, conceded)):
                self._conceded |= {concession}
                continue
            attempts += 1
            asked = retry_after(outcome) if isinstance(outcome, Response) else None
            if asked is not None and asked > _LONGEST_PAUSE:
                raise ModelError(f"the server asks for a pause of {asked:.0f} s", lasting=True)
            if _may_pass(outcome):
                pause = _FIRST_PAUSE * 2 ** (attempts - 1) if asked is None else asked
                self._resume = max(self._resume, self._clock() + pause)
            if attempts == _ATTEMPTS or not _may_pass(outcome):
                raise self._error(outcome)

    def _body(
        self, messages: Sequence[Mapping[str, str]], schema: Schema, longest: int, temperature: float
    ) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": messages}
        body["max_completion_tokens" if "max_tokens" in self._conceded else "max_tokens"] = longest
        if "temperature" not in self._conceded:
            body["temperature"] = temperature
        if self._effort:
            body["reasoning_effort"] = self._effort
        if "json_schema" not in self._conceded:
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        elif "json_object" not in self._conceded:
            body["response_format"] = {"type": "json_object"}
        return body

    def _error(self, outcome: Outcome) -> ModelError:
        if isinstance(outcome, NoResponse):
            late = outcome.reason is Silence.TIMEOUT
            return ModelError(outcome.detail, lasting=outcome.reason is Silence.UNREACHABLE, billed=late)
        message = follow(outcome.json(), ("error", "message"))
        said = message if isinstance(message, str) else outcome.text
        said = one_line(said.replace(self._key, "REDACTED") if self._key else said, 160)
        lasting = outcome.status in _FOR_GOOD or 300 <= outcome.status < 400
        return ModelError(f"the server answered {outcome.status} {said}".strip(), lasting=lasting)


def _may_pass(outcome: Outcome) -> bool:
    return outcome.status in _PASSING if isinstance(outcome, Response) else outcome.reason is Silence.DROPPED


def _concession(response: Response, conceded: frozenset[str]) -> str | None:
    said = response.text.lower() if response.status in (400, 422) else ""
    named = (name for name, words in _CONCESSIONS.items() if any(word in said for word in words))
    return next((name for name in named if name not in conceded), None)


def _completion(response: Response) -> Completion:
    body = response.json()
    text = follow(body, ("choices", "0", "message", "content"))
    tokens_in, tokens_out = (follow(body, ("usage", name)) for name in ("prompt_tokens", "completion_tokens"))
    counted = all(type(count) is int and 0 <= count < 10**9 for count in (tokens_in, tokens_out)) and tokens_in
    text = text if isinstance(text, str) else ""
    cut_off = follow(body, ("choices", "0", "finish_reason")) == "length"
    # Some servers hide the thought, and then a reply that is cut off has no text at all.
    thought = "<think>" in text or not text.strip() or any(follow(body, place) not in _NONE for place in _THOUGHTS)
    return Completion(text, (tokens_in, tokens_out) if counted else None, cut_off, thought)
