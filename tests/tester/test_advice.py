from datetime import UTC, datetime

import pytest

from resthound.model.advice import Advice, Sample
from resthound.tester.advice import Desk
from resthound.tester.brief import Brief
from resthound.tester.explorer import Explorer
from tests.support.specs import api_of


def parameter(name, kind, place="query", required=False):
    return {"name": name, "in": place, "required": required, "schema": {"type": kind}}


@pytest.fixture
def explorer():
    parameters = [parameter("kind", "string", required=True), parameter("low", "integer"), parameter("high", "integer")]
    parameters += [parameter("high", "integer", "header"), parameter("X-HTTP-Method-Override", "string", "header")]
    api = api_of({"paths": {"/a": {"get": {"parameters": parameters, "responses": {}}}}})
    return Explorer(Brief(api, 1, datetime(2030, 1, 1, tzinfo=UTC), 100))


@pytest.fixture
def desk(explorer):
    return Desk(explorer.world.routes["GET /a"], explorer.world.routes, explorer.composer, explorer.advise)


def test_inputs_get_their_shortest_names_and_overrides_get_none(desk):
    assert [each.name for each in desk.subject().inputs] == ["kind", "low", "query.high", "header.high"]


@pytest.mark.parametrize("rule", ["low < query.high", "IF kind == 'range' THEN low", "low > 0", "kind == 'a'|'b'"])
def test_a_sound_rule_reaches_the_rulebook(explorer, desk, rule):
    desk.take(Advice(rules=(rule,)), "hints")
    assert len(explorer.composer.rulebook(explorer.composer.form(explorer.world.routes["GET /a"])).rules()) == 1


@pytest.mark.parametrize("rule", ["NOT kind", "kind", "low < low", "1 > 2", "Or(kind, low)", "nobody > 1", "low >", ""])
def test_a_rule_that_cannot_be_both_kept_and_broken_is_dropped(desk, rule):
    desk.take(Advice(rules=(rule,)), "hints")
    assert desk.kept == Advice() and len(desk.dropped) == 1


def test_a_later_rule_removes_the_items_that_break_it(desk):
    items = Sample({"kind": "a", "low": 1}), Sample({"kind": "a", "low": 9})
    desk.take(Advice(valid=items), "model")
    desk.take(Advice(rules=("low > 5",)), "model")
    assert desk.kept.valid == items[1:]
