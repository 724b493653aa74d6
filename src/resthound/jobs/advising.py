"""Gives the tester the advice of hints files and of a language model, and says what came of it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from resthound.advice.consultation import Consultation
from resthound.advice.hint_files import read_hint_file, write_hint_file
from resthound.model.advice import Advice, AdviceSettings, ModelAccess
from resthound.model.errors import UsageError, nearest
from resthound.model.hints import Mismatch
from resthound.model.text import one_line
from resthound.net import loop
from resthound.store.cache import cache_folder
from resthound.store.redaction import Redactor
from resthound.tester.advice import Desk
from resthound.tester.explorer import Explorer
from resthound.tester.strategies.trials import Trials

if TYPE_CHECKING:
    from resthound.llm.models import Models

_MOST_LISTED = 20


def open_models(access: ModelAccess, redactor: Redactor, warn: Callable[[str], None]) -> "Models":
    from resthound.llm.models import Models  # only a command that names a model loads this

    return Models(access, cache_folder() / "replies", redactor.text, warn)


class Advising:
    """Making one checks the settings and reads the files, so that a mistake shows before anything is sent."""

    def __init__(self, settings: AdviceSettings, redactor: Redactor, say: Callable[[str], None]) -> None:
        _check(settings)
        self._settings, self._redactor, self._say = settings, redactor, say
        self._files = {path: read_hint_file(path) for path in settings.hints}
        self._desks: dict[str, Desk] = {}
        if settings.model:
            self._models = open_models(settings.access, redactor, self._warn)
            self._chat = self._models.chat(settings.model)

    @asynccontextmanager
    async def alongside(self, explorer: Explorer, *, patient: bool = False) -> AsyncIterator[None]:
        """Advice comes in while the block runs. If `patient`, the block starts once the model has had its say."""
        settings = self._settings
        if not (settings.model or settings.hints):
            yield
            return
        self._desks = {
            key: Desk(route, explorer.world.routes, explorer.composer, explorer.advise)
            for key, route in explorer.world.routes.items()
        }
        self._take_files(explorer)
        try:
            async with (
                self._consulting(explorer, None if patient else settings.wait) if settings.model else nullcontext()
            ):
                yield
        finally:
            explorer.notes.remarks += [*self._account(explorer), *_mismatches(explorer.notes.mismatches)]
            self._save()

    def give(self, explorer: Explorer) -> None:
        """All advice that needs no reply from the API, however long it takes."""

        async def wait() -> None:
            async with self.alongside(explorer, patient=True):
                pass

        if self._settings.model or self._settings.hints:
            loop.run(wait())
        for remark in explorer.notes.remarks:
            self._say(remark)

    def _warn(self, trouble: str) -> None:
        self._say(f"Warning (language model): {trouble}.")

    def _take_files(self, explorer: Explorer) -> None:
        api, problems = explorer.brief.api, list[str]()
        keys = {name: key for key, each in api.operations.items() for name in (each.operation_id, key) if name}
        for path, entries in self._files.items():
            for name, advice in entries.items():
                if name not in keys:
                    problems.append(f"{path}: no operation is named {name!r}; {nearest(name, keys)}")
                    continue
                desk = self._desks[keys[name]]
                known = len(desk.dropped)
                desk.take(advice, "hints")
                problems += [f"{path}: {reason}" for reason in desk.dropped[known:]]
        for problem in problems[:_MOST_LISTED]:
            self._say(f"Warning: {one_line(problem, 300)}")

    @asynccontextmanager
    async def _consulting(self, explorer: Explorer, wait: float | None) -> AsyncIterator[None]:
        from resthound.llm.advisor import ModelAdvisor

        settings, ledger = self._settings, self._models.ledger
        brief = explorer.brief
        advisor = ModelAdvisor(
            self._chat, brief.api, brief.today.date(), settings.context, temperature=brief.tuning.temperature
        )
        consultation = Consultation(explorer, self._desks, self._redactor, settings.access.parallel)
        await consultation.recall(replace(advisor, cached_only=True))
        async with self._chat.endpoint.connected():
            asking = asyncio.create_task(consultation.run(advisor))
            asking.add_done_callback(lambda _: consultation.opened.set())
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(consultation.opened.wait(), wait)
                yield
            finally:
                if not consultation.opened.is_set():
                    advice = "give it a start with --llm-wait, or fill the cache with `resthound inspect`"
                    ledger.complain(f"the run ended before {settings.model} had answered everything; {advice}")
                asking.cancel()
                ended = (await asyncio.gather(asking, return_exceptions=True))[0]
                if isinstance(ended, ExceptionGroup):  # whatever advice does to us, the run's results stand
                    ledger.complain(f"advice could not be used: {ended.exceptions[0]!r}")

    def _account(self, explorer: Explorer) -> Iterator[str]:
        if self._settings.model:
            yield f"Questions to {self._settings.model}: {self._models.ledger.statement()}."
            if self._chat.keeps_short:
                yield f"{self._settings.model} did not finish a data set of ten items, so it was asked for three."
        kept = [desk.kept for desk in self._desks.values()]
        counts = {name: sum(len(getattr(each, name)) for each in kept) for name in ("dependencies", "rules")}
        counts |= {f"{name} items": sum(len(getattr(each, name)) for each in kept) for name in ("valid", "invalid")}
        counts["dropped as unsound"] = sum(len(desk.dropped) for desk in self._desks.values())
        counts |= {"items sent": explorer.strategy(Trials).sent} if explorer.brief.expected_requests else {}
        yield f"Advice: {', '.join(f'{name} {count}' for name, count in counts.items())}."

    def _save(self) -> None:
        if path := self._settings.save_hints:
            kept = {key: desk.kept for key, desk in self._desks.items()}
            if path.is_file() and all(advice == Advice() for advice in kept.values()):
                self._say(f"Warning: there is no advice to save, so {path} is left as it was.")
                return
            try:
                write_hint_file(path, kept)
            except OSError as error:
                self._say(f"Warning: cannot write {path}: {error.strerror}. The model's replies are in the cache.")


def _check(settings: AdviceSettings) -> None:
    if settings.access.url and not settings.model:
        raise UsageError("--llm-url needs a model's name", hint="add --llm-model NAME")
    if settings.context < 1024:
        raise UsageError(f"--llm-context must be at least 1024, not {settings.context}")
    if path := settings.save_hints:
        if not (settings.model or settings.hints):
            raise UsageError("--save-hints has nothing to save", hint="add --llm-url and --llm-model")
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"cannot write {path}", hint="name a file in a folder that exists")
        if path.exists() and not settings.overwrite:
            raise UsageError(f"{path} exists, and may hold edits", hint="choose another name, or add --force")


def _mismatches(found: Sequence[Mismatch]) -> Iterator[str]:
    """A status of the wrong class first: 422 in place of 400 matters less."""
    ordered = sorted(found, key=lambda each: each.expected[0] == str(each.exchange.status)[0])
    for each in ordered[:_MOST_LISTED]:
        what = f"{'valid' if each.was_valid else 'invalid'} data" + (f" ({each.reason})" if each.reason else "")
        answered = f"{each.operation} answered {each.exchange.status}"
        yield f"{answered}, not the expected {each.expected}, to {what}: exchange {each.exchange.id}."
    if rest := ordered[_MOST_LISTED:]:
        yield f"These exchanges did not get the expected status either: {', '.join(str(x.exchange.id) for x in rest)}."
