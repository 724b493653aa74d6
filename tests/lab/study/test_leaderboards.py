import pytest

from resthound.lab.study.leaderboards import across_systems, within_system


def marks(leaderboard):
    return {tool: score.mark for tool, score in leaderboard.scores.items()}


def systems(count, **tools):
    """Each tool is a function from the system's number to its one run."""
    return {f"s{at}": within_system(f"s{at}", {tool: [of(at)] for tool, of in tools.items()}) for at in range(count)}


def test_marks_within_a_system():
    leaderboard = within_system(
        "s", {"low": [1, 2, 3, 4, 5], "top": [11, 13, 15, 17, 19], "near": [10, 12, 14, 16, 18]}
    )
    assert list(marks(leaderboard).items()) == [("top", "best"), ("near", "level"), ("low", "behind")]
    against_low = leaderboard.comparisons[1]
    assert (against_low.p, against_low.p_holm, against_low.a12) == pytest.approx((2 / 252, 6 / 252, 1))


def test_too_few_runs_are_untested_rather_than_level():
    leaderboard = within_system("s", {"a": [7, 8, 9], "b": [1, 2, 3]})
    assert (leaderboard.testable, marks(leaderboard)) == (False, {"a": "best", "b": "untested"})


def test_equal_tools_are_all_best():
    assert within_system("s", {"a": [3] * 5, "b": [3] * 5}).best == ["a", "b"]


@pytest.mark.parametrize(("count", "mark"), [(5, "untested"), (6, "behind")])
def test_systems_are_paired_not_pooled(count, mark):
    leaderboard = across_systems(systems(count, a=lambda at: 100 * at + 1, b=lambda at: 100 * at))
    assert (leaderboard.test, marks(leaderboard)) == ("Wilcoxon", {"a": "best", "b": mark})
    assert (leaderboard.scores["a"].mean_rank, leaderboard.scores["b"].total) == (1, 100 * sum(range(count)))


def test_a_system_that_lacks_a_tool_favours_nobody():
    leaderboards = systems(2, a=lambda _: 1, b=lambda _: 2) | {"easy": within_system("easy", {"a": [1000]})}
    assert (across_systems(leaderboards).best, across_systems(leaderboards).systems) == (["b"], ("s0", "s1"))
