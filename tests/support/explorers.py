from datetime import UTC, datetime

from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from tests.support.specs import api_of

TODAY = datetime(2030, 5, 17, tzinfo=UTC)


def explorer_of(document, seed=1, **settings):
    return Explorer(Brief(api_of(document), seed, TODAY, 1000, **settings))


def form_of(document):
    explorer = explorer_of(document)
    return explorer.composer.form(next(iter(explorer.world.routes.values())))
