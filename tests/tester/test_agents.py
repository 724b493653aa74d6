from random import Random

import pytest

from resthound.model.errors import UsageError
from resthound.tester.agents import Choice, Team, shared_reward, source_rewards
from resthound.tester.settings import tuning_of
from resthound.tester.tuning import PRESETS
from tests.support.explorers import explore
from tests.support.library import document
from tests.support.servers import reply


def test_the_papers_update_shares_one_error_among_all_choices():
    team = Team(PRESETS["autoresttest"], Random(1))
    team.source.q["op"] = {"a": 1.0, "b": 3.0}
    team.combination.q["op"] = {"c": 2.0}
    team.reward([Choice(team.source, "op", "a"), Choice(team.combination, "op", "c")], 2)
    error = 2 + 0.9 * (3 + 2) - (1 + 2)
    assert team.source.q["op"] == pytest.approx({"a": 1 + 0.1 * error, "b": 3})
    assert team.combination.q["op"] == pytest.approx({"c": 2 + 0.1 * error})


def test_the_rewards_of_the_tools_source_are_opposed():
    assert [source_rewards(status) for status in (200, 401, 404, 405, 500, 302)] == [
        (-1, 2), (-3, -1), (1, -1), (-10, -3), (2, -1), (-5, -5),
    ]  # fmt: skip


def test_the_papers_reward_puts_a_2xx_first_pays_for_a_5xx_and_punishes_the_rest():
    assert shared_reward(201) > shared_reward(500) > 0 > max(map(shared_reward, (302, 400, 401, 404, 405)))


@pytest.mark.parametrize(
    ("preset", "favourite"), [("autoresttest", "GET /refuses"), ("autoresttest-paper", "GET /works")]
)
def test_the_operation_agent_learns_from_the_presets_rewards(preset, favourite):
    spec = document({path: {"get": {"responses": {"200": {"description": ""}}}} for path in ("/works", "/refuses")})
    explorer, _ = explore(
        lambda request: reply(200 if request.path == "/works" else 400, {}), spec, budget=80, tuning=PRESETS[preset]
    )
    values = explorer.composer.supplies.team.operation.q[None]
    assert max(values, key=values.get) == favourite


def test_epsilon_decays_to_its_floor():
    team, seen = Team(PRESETS["autoresttest"], Random(1)), []
    for progress in (0, 0.35, 0.7, 1):
        team.decay(progress)
        seen.append(team.epsilon)
    assert seen == pytest.approx([1, 0.6, 0.2, 0.2])


@pytest.mark.parametrize(("without", "favourite"), [((), "works"), (("learning",), "looks good")])
def test_experience_overrules_a_prior(without, favourite):
    team = Team(tuning_of(without=without), Random(1))
    chosen = []
    for _ in range(60):
        choice = team.source.choose("slot", {"looks good": 0.9, "works": 0.4})
        team.judge([choice], 0.6 if choice.action == "works" else -1)
        chosen.append(choice.action)
    assert chosen.count(favourite) > 45


def test_a_misspelt_switch_suggests_the_right_one():
    with pytest.raises(UsageError, match="did you mean 'mutation'"):
        tuning_of(without=["graph,mutations"])
