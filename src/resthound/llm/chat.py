"""Puts questions to one model: from the cache if it can, within the caps, and with every reply validated."""

import asyncio
import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from resthound.files import replace_file
from resthound.llm.endpoint import Completion, Endpoint, ModelError
from resthound.llm.ledger import Ledger
from resthound.model.api import Schema
from resthound.model.text import one_line

Answer = TypeVar("Answer")

_FAILURES_IN_A_ROW = 5  # before the model is left alone
_BYTES_A_TOKEN = 2  # at worst; prose has about four
_TOKENS_A_MESSAGE = 16
_OPENINGS_TRIED = 20
_ROOM_TO_THINK = (2048, 8192)  # tokens beyond the answer's own, given step by step to a model that runs out


@dataclass(frozen=True, slots=True)
class Question(Generic[Answer]):
    instructions: str
    text: str
    schema: Schema  # steers the model
    answer: type[Answer]  # judges its reply, since not every server keeps to the schema
    longest: int  # tokens
    examples: tuple[tuple[str, str], ...] = ()
    passing: str = ""  # what changes from run to run, such as the date; the cache disregards it
    temperature: float = 0
    shorter: "Question[Answer] | None" = None  # for a model that cannot finish this one


class _UnfinishedError(ModelError):
    """The answer itself ran out of tokens."""


class Chat:
    def __init__(
        self, endpoint: Endpoint, ledger: Ledger, cache: Path, parallel: int, redact: Callable[[str], str]
    ) -> None:
        self.endpoint = endpoint
        self.given_up = False
        self.keeps_short = False  # it has failed to finish a question that has a shorter form
        self._ledger = ledger
        self._cache = cache
        self._turns = asyncio.Semaphore(parallel)
        self._redact = redact
        self._failures = 0
        self._room_to_think = 0
        self._fresh: set[str] = set()

    def recall(self, question: Question[Answer]) -> Answer | None:
        path = self._path(question)
        try:
            answer = _read(path.read_text(encoding="utf-8"), question.answer)
        except (OSError, ValueError):
            return self.recall(question.shorter) if question.shorter else None
        if answer is not None and path.name not in self._fresh:
            self._ledger.remembered.add(path.name)
        return answer

    async def ask(self, question: Question[Answer]) -> Answer | None:
        """None when there is no usable answer, whatever the reason; the ledger has heard it."""
        async with self._turns:
            if (answer := self.recall(question)) is not None or self.given_up:
                return answer
            try:
                answer = await self._ask_either(question)
            except ModelError as error:
                self._ledger.failed += 1
                self._failures += 1
                self.given_up |= error.lasting or self._failures >= _FAILURES_IN_A_ROW
                self._ledger.complain(f"{self.endpoint.model}: {error}")
            return answer

    async def _ask_either(self, question: Question[Answer]) -> Answer | None:
        if question.shorter and not self.keeps_short:
            try:
                return await self._ask(question)
            except ModelError as error:
                if not (isinstance(error, _UnfinishedError) or error.billed):  # billed: it ran out of time
                    raise
                self.keeps_short = True
        return await self._ask(question.shorter or question)

    async def _ask(self, question: Question[Answer]) -> Answer | None:
        turns = [("system", question.instructions)]
        for shown, answered in question.examples:
            turns += [("user", shown), ("assistant", answered)]
        turns.append(("user", f"{question.text}\n{question.passing}".strip()))
        messages = [{"role": role, "content": self._redact(text)} for role, text in turns]
        while True:
            room = self._room_to_think
            if (reply := await self._complete(messages, question, question.longest + room)) is None:
                return None
            if (answer := _read(reply.text, question.answer)) is not None:
                break
            if not (reply.cut_off and reply.thought) or room >= _ROOM_TO_THINK[-1]:
                kind = _UnfinishedError if reply.cut_off and not reply.thought else ModelError
                raise kind(_flaw_of(reply, question.longest + room))
            self._room_to_think = max(self._room_to_think, next(more for more in _ROOM_TO_THINK if more > room))
        self._failures = 0
        self._ledger.answered += 1
        self._keep(self._path(question), answer)
        return answer

    async def _complete(
        self, messages: list[dict[str, str]], question: Question[Any], longest: int
    ) -> Completion | None:
        """None if the caps leave no room for it."""
        most = (sum(_most_tokens(each["content"]) + _TOKENS_A_MESSAGE for each in messages), longest)
        if not await self._ledger.hold(most):
            self.given_up = True
            return None
        used = (most[0], 0)  # stands if the question is abandoned, as the server may bill it even so
        try:
            reply = await self.endpoint.complete(messages, self._masked(question.schema), longest, question.temperature)
            used = reply.tokens or (most[0], longest if reply.cut_off else min(_most_tokens(reply.text), longest))
        except ModelError as error:
            used = most if error.billed else (0, 0)
            raise
        finally:
            self._ledger.settle(most, used)
        return reply

    def _masked(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: self._masked(part) for name, part in value.items()}
        if isinstance(value, list):
            return [self._masked(part) for part in value]
        return self._redact(value) if isinstance(value, str) else value

    def _path(self, question: Question[Any]) -> Path:
        asked: list[object] = [question.instructions, question.examples, question.text, question.schema]
        asked += [question.temperature] if question.temperature else []
        endpoint = (self.endpoint.origin.origin, self.endpoint.path.decode(), self.endpoint.model)
        return self._cache / f"{hashlib.sha256(json.dumps([endpoint, asked]).encode()).hexdigest()[:40]}.json"

    def _keep(self, path: Path, answer: object) -> None:
        self._fresh.add(path.name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, msgspec.json.encode(answer))
        except OSError as error:
            self._ledger.complain(f"replies cannot be cached in {self._cache}: {error.strerror}")


def _flaw_of(reply: Completion, longest: int) -> str:
    if reply.cut_off and reply.thought:
        return f"it spent all {longest} tokens of a reply on thought; try --llm-effort low or none"
    if reply.cut_off:
        return f"a reply was cut off at {longest} tokens"
    return f"a reply is not the JSON that was asked for: {one_line(reply.text, 60)!r}"


def _most_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_A_TOKEN


def _read(text: str, kind: type[Answer]) -> Answer | None:
    """The first JSON object of the right shape. Unconstrained models wrap it in thoughts, prose and code fences."""
    text, start = text.rpartition("</think>")[2].partition("<think>")[0], -1  # a draft in a thought is no answer
    for _ in range(_OPENINGS_TRIED):
        if (start := text.find("{", start + 1)) < 0:
            break
        with suppress(ValueError, RecursionError, msgspec.MsgspecError):
            end = json.JSONDecoder().raw_decode(text, start)[1]
            return msgspec.json.decode(text[start:end], type=kind)  # strict: no NaN, no lone surrogate
    return None
