"""The one loop that does I/O for the tester: it keeps some requests in flight until the budget or the time is spent."""

import asyncio
import time
from collections.abc import Callable, Sequence

from resthound.model.http import Exchange
from resthound.tester.concurrency import Concurrency
from resthound.tester.explorer import Explorer, Turn
from resthound.tester.scripts.script import Script
from resthound.tester.sending import BudgetSpent, Sender
from resthound.tester.world.drafts import Draft


async def drive(
    explorer: Explorer,
    sender: Sender,
    *,
    workers: int | Concurrency = 1,
    seconds: float | None = None,
    pause_at: float | None = None,
    due: Callable[[float], bool] = lambda _: False,
) -> None:
    """`pause_at` is a share of the run at which to return with nothing cleaned up. A later call goes on from there.

    The pause comes sooner if the search ends, or if it is `due`, given about how many requests are left.
    """
    began, budget = time.monotonic() - explorer.clock.progress * (seconds or 0), sender.count + sender.remaining
    flying: dict[asyncio.Task[list[Exchange]], Turn] = {}

    def propose() -> Turn | None:
        left, elapsed = sender.remaining - sum(len(turn.drafts) for turn in flying.values()), time.monotonic() - began
        progress = sender.count / budget
        if seconds is not None:
            progress = max(progress, elapsed / seconds)
            if progress > 0.5:  # by now the pace is known; cleaning up is slower than searching
                left = min(left, (seconds - elapsed) * sender.count / elapsed / 2 + (elapsed < seconds))
        if pause_at is not None and (progress >= pause_at or due(left) or explorer.clock.closing):
            return None
        return explorer.propose(progress, left) if left > 0 else None

    try:
        while True:
            while len(flying) < (workers if isinstance(workers, int) else workers.workers) and (turn := propose()):
                if workers == 1:  # no task, as this is the usual case and a task costs a tenth of a request
                    explorer.observe(turn, *await _send(explorer, sender, turn.drafts))
                else:
                    flying[asyncio.create_task(_send(explorer, sender, turn.drafts))] = turn
            if not flying:
                return
            finished, _ = await asyncio.wait(flying, return_when=asyncio.FIRST_COMPLETED)
            for task in finished:
                turn = flying.pop(task)
                if not isinstance(task.exception(), BudgetSpent):
                    if isinstance(workers, Concurrency) and len(turn.drafts) == 1:
                        workers.observe(turn.drafts[0].route.key, task.result()[0])
                    explorer.observe(turn, *task.result())
    except BudgetSpent:  # a login took the last request
        return
    finally:
        for task in flying:
            task.cancel()
        await asyncio.gather(*flying, return_exceptions=True)


async def run_script(explorer: Explorer, sender: Sender, script: Script[None]) -> None:
    """Runs one script to its end, with no search. It passes the policy and teaches the world like any other."""
    own = explorer.insert(script)
    while sender.remaining > 0 and (turn := explorer.propose(explorer.clock.progress, sender.remaining, until=own)):
        explorer.observe(turn, *await _send(explorer, sender, turn.drafts))


async def _send(explorer: Explorer, sender: Sender, drafts: Sequence[Draft]) -> list[Exchange]:
    if drafts[0].pause:
        await asyncio.sleep(drafts[0].pause)
    if len(drafts) == 1:
        return [await sender.send_step(drafts[0].step())]
    results = await sender.send_at_once([draft.step() for draft in drafts])
    sent = [(draft, each) for draft, each in zip(drafts, results, strict=True) if isinstance(each, Exchange)]
    if error := next((each for each in results if isinstance(each, BaseException)), None):
        for draft, exchange in sent:
            explorer.salvage(draft, exchange)
        raise error
    return [exchange for _, exchange in sent]
