"""Decides what to ask an advisor, and when, while the tester works on. It sends nothing to the API."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from resthound.model.advice import Refusal, Subject
from resthound.model.seams import Advisor
from resthound.store.redaction import Redactor
from resthound.summary.descriptions import describe
from resthound.tester.advice import Desk
from resthound.tester.explorer import Explorer
from resthound.tester.strategies.trials import Trials
from resthound.tester.world.operations import OperationState

SOURCE = "model"
# The share of the run that must be over before each refinement: AutoRestTest's three, and one for what stays stuck.
_REFINEMENTS = (0, 0, 0, 0.6)
_NOT_ABOUT_VALUES = frozenset({0, 401, 403, 405, 429, 501, 503})
_LOOK_EVERY = 0.05  # seconds


@dataclass(slots=True, eq=False)
class _Case:
    desk: Desk
    subject: Subject
    state: OperationState
    refined: int = 0
    heard_up_to: int = 0  # requests sent to the operation when advice last came


class Consultation:
    def __init__(self, explorer: Explorer, desks: Mapping[str, Desk], redactor: Redactor, parallel: int) -> None:
        self._explorer = explorer
        self._desks = desks
        self._redactor = redactor
        self._parallel = parallel
        cases = (_Case(desk, desk.subject(), explorer.world.operations[key]) for key, desk in desks.items())
        self._cases = [case for case in cases if case.subject.inputs and not case.state.avoided]
        self._unasked = list(self._cases)
        self._idle: list[_Case] = []  # asked about, and perhaps to be refined
        self._opening = len(self._cases) + 1
        self.opened = asyncio.Event()  # set once all is asked that needs no reply from the API

    async def recall(self, memory: Advisor) -> None:
        """Takes all that earlier runs were told, in a fixed order, so that a repeated run sends the same requests."""
        await self._ask_dependencies(memory)
        for case in self._cases:
            await self._open(memory, case)
            while case.refined < len(_REFINEMENTS) and (
                advice := await memory.refine(case.subject, case.refined + 1, ())
            ):
                case.desk.take(advice, SOURCE)
                case.refined += 1

    async def run(self, advisor: Advisor) -> None:
        """Goes on until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._ask_dependencies(advisor)).add_done_callback(lambda _: self._count_down())
            for _ in range(self._parallel):
                tasks.create_task(self._work(advisor))

    def _count_down(self) -> None:
        self._opening -= 1
        if not self._opening:
            self.opened.set()

    async def _ask_dependencies(self, advisor: Advisor) -> None:
        async for found in advisor.dependencies([case.subject for case in self._cases]):
            for key, advice in found.items():
                self._desks[key].take(advice, SOURCE)

    async def _work(self, advisor: Advisor) -> None:
        """Operations that have not worked yet come first."""
        while True:
            self._idle = [each for each in self._idle if not each.state.recipes]
            case = min(self._unasked, key=lambda each: bool(each.state.recipes), default=None)
            stuck = next(filter(self._is_stuck, self._idle), None)
            if stuck and (case is None or case.state.recipes):
                self._idle.remove(stuck)
                await self._refine(advisor, stuck)
                self._idle.append(stuck)
            elif case:
                self._unasked.remove(case)
                await self._open(advisor, case)
                self._idle.append(case)
                self._count_down()
            else:
                await asyncio.sleep(_LOOK_EVERY)

    async def _open(self, advisor: Advisor, case: _Case) -> None:
        stated = await advisor.rules(case.subject)
        if stated:
            case.desk.take(stated, SOURCE)
        rules = [rule for rule in stated.rules if rule in case.desk.kept.rules] if stated else []
        if data := await advisor.data(case.subject, rules):
            case.desk.take(data, SOURCE)
        case.heard_up_to = case.state.sent

    def _is_stuck(self, case: _Case) -> bool:
        """Whether the server has had all of the latest advice, and still refuses."""
        state, explorer = case.state, self._explorer
        return (
            case.refined < len(_REFINEMENTS)
            and explorer.clock.progress >= _REFINEMENTS[case.refined]
            and not (state.avoided or state.starved)
            and not explorer.strategy(Trials).awaits_valid(state.route)
            and state.stale > 0
            and state.sent > case.heard_up_to
            and state.nearest is not None
            and state.nearest.exchange.status not in _NOT_ABOUT_VALUES
        )

    async def _refine(self, advisor: Advisor, case: _Case) -> None:
        """Shows the replies to the advisor's latest items, and to the tester's own latest attempt."""
        state, mismatches = case.state, self._explorer.notes.mismatches
        assert state.nearest is not None
        refused = [each.exchange for each in mismatches if each.was_valid and each.operation == state.route.key]
        shown = {each.id: each for each in (state.nearest.exchange, *refused[-2:])}
        refusals = [Refusal(*describe(self._redactor.exchange(each), ())[:2]) for each in shown.values()]
        case.refined += 1
        if advice := await advisor.refine(case.subject, case.refined, refusals):
            case.desk.take(advice, SOURCE)
        case.heard_up_to = case.state.sent
