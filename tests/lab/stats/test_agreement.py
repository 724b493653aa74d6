from itertools import combinations
from random import Random

import pytest

from resthound.lab.stats.agreement import Confusion, mcnemar


def test_measures_of_a_table_worked_by_hand():
    table = Confusion(true_yes=20, false_yes=5, false_no=10, true_no=15)
    assert (table.accuracy, table.precision, table.recall) == pytest.approx((0.7, 0.8, 2 / 3))
    assert table.kappa == pytest.approx(0.4)  # chance agreement is a half
    assert table.mcc == pytest.approx(250 / (25 * 25 * 30 * 20) ** 0.5)


def test_a_measure_without_a_denominator_is_none():
    table = Confusion(true_no=4)
    assert (table.accuracy, table.precision, table.recall, table.mcc, table.kappa) == (1, None, None, None, None)


def test_counting_by_groups_equals_listing_every_pair():
    chance = Random(1)
    items = [(chance.randrange(4), chance.randrange(3)) for _ in range(40)]
    assert Confusion.of_groups(items) == Confusion.of((a[0] == b[0], a[1] == b[1]) for a, b in combinations(items, 2))


def test_mcnemar_is_exact():
    assert mcnemar(2, 8) == mcnemar(8, 2) == pytest.approx(2 * (1 + 10 + 45) / 1024)
    assert mcnemar(0, 0) == 1
