import numpy as np
import pytest
from scipy import stats

from resthound.lab.stats.curves import Steps, mean_curve
from resthound.lab.stats.estimates import estimate, hodges_lehmann, z_scores

# Hamilton depression scores before minus after: Hollander and Wolfe's example, as in R's manual of wilcox.test.
DEPRESSION = np.subtract(
    [1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30], [0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29]
)


@pytest.mark.parametrize("confidence", [0.9, 0.95])
def test_the_interval_holds_just_the_shifts_that_scipys_test_accepts(confidence):
    def accepted(shift):
        return stats.wilcoxon(DEPRESSION - shift, method="exact").pvalue > 1 - confidence

    shift = hodges_lehmann(DEPRESSION, confidence)
    low, high = shift.interval
    assert shift.estimate == pytest.approx(0.46)
    assert [accepted(at) for at in (low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6)] == [False, True, True, False]


def test_many_pairs_agree_with_the_normal_approximation():
    values = np.random.default_rng(1).normal(size=120)
    for end in hodges_lehmann(values).interval:
        assert stats.wilcoxon(values - end).pvalue == pytest.approx(0.1, abs=0.003)


def test_a_90_percent_interval_needs_five_pairs():
    assert hodges_lehmann([1, 2, 3, 10]).interval is None
    assert hodges_lehmann([1, 2, 3, 4, 10]).interval == (1, 10)
    assert hodges_lehmann([1, 2, 9]).estimate == 3.5  # the median of 1, 1.5, 2, 5, 5.5 and 9
    assert hodges_lehmann([0] * 6).interval == (0, 0)


def test_the_bootstrap_is_repeatable_and_near_the_normal_interval():
    values = list(range(100))
    assert estimate(values) == estimate(values)
    assert estimate(values).interval == pytest.approx((49.5 - 1.96 * 2.887, 49.5 + 1.96 * 2.887), abs=0.6)


def test_constant_and_tiny_samples():
    assert estimate([4, 4, 4]).interval == (4, 4)
    assert (estimate([1, 3]).mean, estimate([1, 3]).interval, estimate([1]).deviation) == (2, None, None)


def test_z_scores():
    assert z_scores([1, 3]) == [-1, 1]
    assert z_scores([2, 2, 2]) == [0, 0, 0]


def test_a_curves_area_and_convergence():
    curve = Steps.of([(2, 10), (6, 19), (8, 20)])
    assert curve.area(10) == (4 * 10 + 2 * 19 + 2 * 20) / 10
    assert (curve.convergence(0.95), curve.convergence(0.99), Steps.of([(1, 0)]).convergence(0.95)) == (6, 8, None)
    assert list(mean_curve([curve, Steps.of([(4, 2)])]).at(np.array([1, 2, 4, 99]))) == [0, 5, 6, 11]
