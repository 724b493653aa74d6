"""Published values are those that SciPy's manual and test suite quote from their sources."""

import pytest
from scipy import stats

from resthound.lab.stats.significance import a12, friedman, holm, magnitude, mann_whitney, signed_rank


def test_mann_whitney_on_the_published_ages_at_diagnosis():
    result = mann_whitney([19, 22, 16, 29, 24], [20, 11, 17, 12])
    assert (result.statistic, round(result.p, 2), result.method) == (17, 0.11, "exact")


def test_signed_rank_on_the_published_heights_of_corn():
    result = signed_rank([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75])
    assert (result.statistic, result.p) == (24, pytest.approx(0.041259765625))


def test_friedman_on_the_published_textbook_scores():
    scores = [
        [4, 3, 5, 3, 5, 3, 2, 5, 4, 4, 4, 3],
        [2, 2, 1, 2, 3, 1, 2, 3, 2, 1, 1, 3],
        [2, 4, 3, 3, 4, 3, 3, 4, 4, 1, 2, 1],
        [3, 5, 4, 3, 4, 4, 3, 3, 3, 4, 4, 4],
    ]
    result = friedman(scores)
    assert result.statistic == pytest.approx(18.95, abs=0.01)
    assert result.p == pytest.approx(0.000280938375)


def test_friedman_ranks_tools_not_systems():
    result = friedman([[9, 9], [5, 5], [1, 1]])
    assert result.ranks == (1, 2, 3)
    assert result.statistic == pytest.approx(4)  # 12 / (2 * 3 * 4) * (4 + 16 + 36) - 3 * 2 * 4
    assert result.critical_difference == pytest.approx(2.343, abs=0.001)


def test_friedman_with_equal_tools_or_too_few():
    assert friedman([[1, 2]] * 3).p == 1
    assert (friedman([[1, 2], [3, 2]]).ranks, friedman([[1, 2], [3, 2]]).p) == ((1.75, 1.25), None)


def test_tied_samples_get_the_exact_permutation_p():
    first, second = [3, 3, 4, 5, 5], [1, 3, 3, 2, 4, 1]
    expected = stats.mannwhitneyu(first, second, method=stats.PermutationMethod(n_resamples=1000)).pvalue
    assert mann_whitney(first, second).p == pytest.approx(expected)


def test_constant_samples():
    assert mann_whitney([2] * 3, [2] * 4).p == 1
    assert mann_whitney([2] * 4, [1] * 4).p == pytest.approx(2 / 70)  # two of the 70 ways to split eight values
    assert signed_rank([0, 0.1 + 0.2 - 0.3]).p == 1


def test_signed_rank_with_ties_and_zeros():
    # Ranks 2, 2, 2 and 4: of 16 ways to sign them, 4 have a negative sum of at most 2.
    assert signed_rank([1, 1, -1, 3, 0]).p == pytest.approx(2 * 4 / 16)


def test_small_samples_say_how_low_p_can_go():
    assert mann_whitney([4, 5, 6], [1, 2, 3]).floor == mann_whitney([4, 5, 6], [1, 2, 3]).p == pytest.approx(0.1)
    assert (signed_rank([1] * 5).floor, signed_rank([1] * 6).floor) == (0.0625, 0.03125)
    assert mann_whitney([1], [2]).p == 1


def test_large_samples_are_approximated():
    assert mann_whitney(range(40), range(20, 60)).method == signed_rank(range(-20, 60)).method == "asymptotic"
    assert signed_rank(range(-20, 60)).p < 0.001


def test_a12_counts_a_tie_as_half():
    assert a12([1, 2, 3], [2, 2]) == 0.5
    assert a12([2, 3], [1, 2]) == 3.5 / 4
    assert [magnitude(effect) for effect in (0.55, 0.56, 0.36, 0.71)] == ["negligible", "small", "medium", "large"]


def test_holm_steps_down_and_never_falls():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
