import asyncio
from datetime import UTC, datetime

from resthound.advice.user_values import read_hints
from resthound.net.context import Stamper
from resthound.net.pacing import Pacer
from resthound.tester.brief import Brief
from resthound.tester.driver import drive
from resthound.tester.explorer import Explorer
from resthound.tester.sending import Sender
from tests.support.specs import api_of

TODAY = datetime(2030, 5, 17, tzinfo=UTC)


def explorer_of(document, seed=1, **settings):
    return Explorer(Brief(api_of(document), seed, TODAY, 1000, **settings))


def form_of(document):
    explorer = explorer_of(document)
    return explorer.composer.form(next(iter(explorer.world.routes.values())))


def explore(handler, document, *, seed=1, budget=300, workers=1, values=(), **settings):
    """Runs the tester with no network and no recording. Returns it, and each exchange with its step."""
    api, traffic = api_of(document), []
    explorer = Explorer(Brief(api, seed, TODAY, budget, **settings))
    explorer.advise(read_hints(api, values, (), ()))

    class Direct:
        async def send(self, request):
            await asyncio.sleep(0)
            return handler(request)

    pace = {"pacer": Pacer(None), "stamper": Stamper(seed), "budget": budget}
    sender = Sender(api, "", Direct(), [], lambda *pair: traffic.append(pair), **pace)
    asyncio.run(drive(explorer, sender, workers=workers))
    return explorer, traffic
