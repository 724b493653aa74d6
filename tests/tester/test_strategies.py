"""The seam, tried with strategies of the test's own against a real server."""

import asyncio
import threading
from collections import Counter
from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from resthound.model.slots import Location, Slot
from resthound.model.steps import Intent
from resthound.net.client import HttpClient
from resthound.net.context import Stamper
from resthound.net.pacing import Pacer
from resthound.net.urls import BaseUrl
from resthound.tester.brief import Brief
from resthound.tester.compose.composer import Composer
from resthound.tester.compose.filling import Wish
from resthound.tester.driver import drive, run_script
from resthound.tester.explorer import Explorer
from resthound.tester.scripts.rerun import Rerun
from resthound.tester.scripts.script import at_once
from resthound.tester.scripts.walking import Walker
from resthound.tester.sending import Sender
from resthound.tester.strategies.strategy import Entry, Strategy
from resthound.tester.strategies.table import STRATEGIES
from resthound.tester.tuning import Tuning
from resthound.tester.world.world import World
from tests.support.explorers import TODAY
from tests.support.library import library
from tests.support.servers import reply, serving
from tests.support.shelves import Shelves
from tests.support.specs import api_of

API = api_of(library())
ONE_BY_ONE = [entry for entry in STRATEGIES if entry.without != "races"]  # so that every batch is the test's own
MARK = Slot.of(Location.HEADER, "X-Mark")


def run(handler, entry, *, budget=120, workers=1, work=None, **settings):
    explorer = Explorer(Brief(API, 1, TODAY, budget, **settings), (*filter(None, [entry]), *ONE_BY_ONE))
    traffic = []

    async def main(url):
        async with HttpClient(BaseUrl.parse(url), tls=None, timeout=60) as client:
            keep = lambda *pair: traffic.append(pair)  # noqa: E731
            sender = Sender(API, "", client, [], keep, pacer=Pacer(None), stamper=Stamper(1), budget=budget)
            await (work(explorer, sender) if work else drive(explorer, sender, workers=workers))

    with serving(handler) as url:
        asyncio.run(main(url))
    return explorer, traffic


@dataclass
class Racing(Strategy):
    composer: Composer
    world: World

    def __post_init__(self):
        self.results = []

    def on_turn(self, state):
        return self._race()

    def _race(self):
        draft = self.composer.compose(self.world.routes["GET /shelves"], Wish(combination="required"))
        marked = replace(draft.with_literal(MARK, "1"), intent=Intent.SEQUENCE)  # so that no other strategy reuses it
        self.results.append((yield from at_once([marked] * 3)))


def test_one_worker_sends_a_batch_at_once_and_the_strategy_keeps_to_its_share():
    server, all_here = Shelves(), threading.Barrier(3, timeout=30)

    def handler(request):
        if request.header("x-mark"):
            all_here.wait()
            return reply(200, [])
        return server(request)

    explorer, traffic = run(handler, Entry(Racing, share=0.1))
    results = explorer.strategy(Racing).results
    assert 2 <= len(results) <= 4
    assert all([done.exchange.status for done in batch] == [200] * 3 for batch in results)
    assert Counter(step.batch for _, step in traffic if step.batch) == {batch[0].id: 3 for batch in results}


def test_a_batch_that_the_budget_has_no_room_for_is_not_sent():
    explorer, traffic = run(Shelves(), Entry(Racing), budget=29, clean_up=False)
    assert set(Counter(step.batch for _, step in traffic if step.batch).values()) == {3}
    assert len(traffic) <= 29 and explorer.strategy(Racing).results


def test_a_strategy_is_switched_off_by_its_name():
    _, traffic = run(Shelves(), Entry(Racing, "race"), budget=40, tuning=Tuning(off=frozenset({"race"})))
    assert not any(step.batch for _, step in traffic)


@dataclass
class Owning(Strategy):
    world: World
    composer: Composer
    walker: Walker

    def __post_init__(self):
        self.stories = []

    def on_turn(self, state):
        return self._experiment(state.recipes[0]) if state.recipes and state.recipes[0].made else None

    def _experiment(self, recipe):
        rerun = Rerun(self.composer, Intent.SEQUENCE, identity="bob")
        if (yield from rerun.steps(self.world.history.case(recipe, changes=False, after=False))):
            made = rerun.sent[-1].made
            own = yield from self.walker.read(made, Intent.SEQUENCE)
            other = yield from self.walker.read(made, Intent.SEQUENCE, "ann")
            self.stories.append((made, [*rerun.sent, own, other]))


@pytest.mark.parametrize("workers", [1, 4])
def test_an_experiment_runs_alone_on_fresh_resources_of_a_chosen_owner(workers):
    entry = Entry(Owning, share=0.3, alone=True)
    explorer, traffic = run(Shelves(), entry, workers=workers, budget=200, identities=("ann", "bob"))
    stories, finished = explorer.strategy(Owning).stories, [exchange.id for exchange, _ in traffic]
    assert any(len(made.lineage) == 2 for made, _ in stories)
    for made, sent in stories:
        assert {each.owner for each in made.lineage if each.birth} == {"bob"}
        assert [(done.draft.identity, done.ok) for done in sent[-2:]] == [("bob", True), ("ann", True)]
        ids = [done.id for done in sent]
        assert finished[ids[0] - 1 : ids[-1]] == ids


def test_a_run_can_pause_for_one_script_and_go_on():
    server, seen = Shelves(), []

    async def work(explorer, sender):
        def script():
            seen.append((yield explorer.composer.compose(explorer.world.routes["GET /shelves"])).id)

        await drive(explorer, sender, pause_at=0.5)
        seen.append(len(server.shelves))
        await run_script(explorer, sender, script())
        seen.append(sender.count)
        await drive(explorer, sender)

    run(server, None, work=work, protect_existing=True)
    assert seen[0] > 1 and seen[1:] == [61, 61]
    assert list(server.shelves) == ["500"]


def test_requests_sent_at_once_keep_to_the_rate_in_every_second():
    now, sent = [0.0], []

    async def sleep(seconds):
        now[0] += seconds

    async def main():
        pacer = Pacer(8, clock=lambda: now[0], sleep=sleep)
        for count in [4, 1, 1, 3, 4, *[1] * 9, 4, *[1] * 9]:
            await pacer.turn(count)
            sent.extend(now * count)

    asyncio.run(main())
    assert max(sum(start <= each < start + 1 for each in sent) for start in sent) == 8
