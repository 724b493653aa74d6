"""Starts a server again when it has died, and says which requests can have killed it."""

import asyncio
from collections.abc import Callable, Sequence

from resthound.launch.command import ServerCommand, ending
from resthound.model.errors import UsageError
from resthound.model.http import Exchange, NoResponse, Outcome, Silence
from resthound.model.steps import Step
from resthound.model.text import one_line

# How long a command that still runs may be silent: it may be busy, or have a supervisor of its own.
_PATIENCE_SECONDS = 10.0

Sent = tuple[Exchange, Step | None]


class Supervisor:
    """A `Lifeline` for the sender. It acts only between requests, so that none is lost while the server starts."""

    def __init__(self, server: ServerCommand) -> None:
        self._server = server
        self._looking = asyncio.Lock()
        self._unanswered: list[Sent] = []
        self._answered: list[Sent] = []
        self._in_doubt = False
        self._given_up = False
        # Gets the requests that it had not answered, else the last that it did, and a sentence for the report.
        self.on_death: Callable[[Sequence[Sent], str], None] = lambda *_: None

    def saw(self, exchange: Exchange, step: Step | None, outcome: Outcome) -> None:
        if not isinstance(outcome, NoResponse):
            self._answered = [(exchange, step)]
        elif outcome.reason is not Silence.ABANDONED:
            self._in_doubt = True
            if outcome.reason is not Silence.UNREACHABLE:
                self._unanswered.append((exchange, step))

    async def ready(self) -> None:
        if self._in_doubt or self._server.exit_code is not None or self._looking.locked():
            await self._look(restart=True)

    async def finish(self) -> None:
        """The last request may have been the fatal one."""
        await self._look(restart=False)

    async def _look(self, *, restart: bool) -> None:
        async with self._looking:
            if self._given_up or not (self._in_doubt or self._server.exit_code is not None):
                return
            if not await self._server.answers_within(_PATIENCE_SECONDS):
                self._given_up = True  # until it answers again
                await self._replace(restart)
            self._in_doubt, self._unanswered = False, []

    async def _replace(self, restart: bool) -> None:
        code = self._server.exit_code
        await self._server.stop()
        suspects, self._answered = tuple(self._unanswered or self._answered), []
        remark = f"The server {'stopped answering' if code is None else ending(code)}{_after(suspects)}."
        try:
            if restart:
                await self._server.start()
                self._given_up, remark = False, f"{remark} It was started again."
        except UsageError as error:
            self.on_death(
                (), f"The server could not be started again: {': '.join((error.message, *error.output[-1:]))}"
            )
        finally:
            self.on_death(suspects, remark)


def _after(suspects: tuple[Sent, ...]) -> str:
    if len(suspects) > 1:
        return f" during requests {', '.join(str(exchange.id) for exchange, _ in suspects)}"
    names = (f"{it.id}, {it.request.method} {one_line(it.request.path, 120)}" for it, _ in suspects)
    return "".join(f" after request {name}" for name in names)
