"""How well two yes-or-no verdicts on the same items agree."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Confusion:
    """A prediction against a reference. A measure that would divide by zero is None."""

    true_yes: int = 0
    false_yes: int = 0
    false_no: int = 0
    true_no: int = 0

    @staticmethod
    def of(verdicts: Iterable[tuple[bool, bool]]) -> "Confusion":
        """From (predicted, reference) for each item."""
        counts = Counter(verdicts)
        return Confusion(counts[True, True], counts[True, False], counts[False, True], counts[False, False])

    @staticmethod
    def of_groups(members: Iterable[tuple[Hashable, Hashable]]) -> "Confusion":
        """Of all pairs of items, "yes" being "in one group", from (predicted group, true group) for each item."""
        items = list(members)

        def pairs(groups: Iterable[Hashable]) -> int:
            return sum(math.comb(size, 2) for size in Counter(groups).values())

        both, predicted, true = pairs(items), pairs(one for one, _ in items), pairs(one for _, one in items)
        return Confusion(both, predicted - both, true - both, math.comb(len(items), 2) - predicted - true + both)

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(
            self.true_yes + other.true_yes,
            self.false_yes + other.false_yes,
            self.false_no + other.false_no,
            self.true_no + other.true_no,
        )

    @property
    def errors(self) -> int:
        return self.false_yes + self.false_no

    @property
    def total(self) -> int:
        return self.true_yes + self.true_no + self.errors

    @property
    def accuracy(self) -> float | None:
        return _ratio(self.total - self.errors, self.total)

    @property
    def precision(self) -> float | None:
        return _ratio(self.true_yes, self.true_yes + self.false_yes)

    @property
    def recall(self) -> float | None:
        return _ratio(self.true_yes, self.true_yes + self.false_no)

    @property
    def mcc(self) -> float | None:
        """Matthews' correlation coefficient."""
        return _ratio(self._determinant, math.sqrt(math.prod(self._margins)))

    @property
    def kappa(self) -> float | None:
        """Cohen's: agreement beyond what chance would give."""
        said_yes, said_no, is_yes, is_no = self._margins
        return _ratio(2 * self._determinant, said_yes * is_no + said_no * is_yes)

    @property
    def _determinant(self) -> int:
        return self.true_yes * self.true_no - self.false_yes * self.false_no

    @property
    def _margins(self) -> tuple[int, int, int, int]:
        said_yes, is_yes = self.true_yes + self.false_yes, self.true_yes + self.false_no
        return said_yes, self.total - said_yes, is_yes, self.total - is_yes


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def mcnemar(only_first_right: int, only_second_right: int) -> float:
    """The two-sided p-value of the exact test."""
    from scipy.stats import binomtest

    disagreements = only_first_right + only_second_right
    return float(binomtest(only_first_right, disagreements).pvalue) if disagreements else 1.0
