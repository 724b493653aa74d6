"""With a backtracking engine and no limits, each of these would run for hours."""

from random import Random

import pytest

from resthound.spec.matching import matches
from resthound.spec.patterns import ecma_pattern
from resthound.spec.validation import Validator
from resthound.tester.compose.values.patterns import text_matching
from resthound.tester.description.keywords import fits
from tests.support.specs import api_of

pytestmark = pytest.mark.timeout(120, method="thread")  # a signal cannot interrupt a native engine

HARD = [
    ("^(a+)+$", "a" * 60 + "!", False),
    ("^(a?){40}a{40}$", "a" * 40, True),
    ("a?" * 40 + "a{40}", "a" * 40, True),
    ("(a|a|a|a|a|a)*b", "a" * 18, False),
    (".*" * 12 + "x", "a" * 64, False),
    (r"\d*\d*x", "1" * 20_000, False),
    ("(((a{0}){1000}){1000}){1000}b", "a", False),
    (r"(a*)*\1b", "a" * 100, None),
    ("(?=.*x)a", "a" * 1_000_000, None),
    ("[ab]*a[ab]{2000}c", "".join(Random(1).choices("ab", k=200_000)), None),
    ("^[a-z]+$", "a" * 200_000 + "!", False),
]


def violations(schema, value):
    found = Validator(api_of({"paths": {}})).violations(schema, value, "response")
    return found and [each.keyword for each in found]


@pytest.mark.parametrize(("pattern", "text", "verdict"), HARD, ids=range(len(HARD)))
def test_generator_and_validator_give_the_same_verdict_or_none(pattern, text, verdict):
    assert matches(pattern, text) is verdict
    assert fits({"pattern": pattern}, text) is (verdict is not False)
    assert violations({"pattern": pattern}, text) == {True: [], False: ["pattern"], None: None}[verdict]


def test_a_long_name_of_a_property_gets_no_verdict_and_the_next_value_gets_one():
    validator = Validator(api_of({"paths": {}}))
    schema = {"patternProperties": {"(?=.*x)a": {"type": "integer"}}}
    assert validator.violations(schema, {"a" * 1_000_000: 1}, "response") is None
    assert [each.keyword for each in validator.violations(schema, {"ax": ""}, "response")] == ["type"]


@pytest.mark.parametrize(
    "pattern",
    [
        r"(a{9999})(\1{9999})\2{9999}",
        "(?!)a{9999}",
        "((((a{9999}){9999}){9999}){9999})",
        "(" * 199 + "a" + ")+" * 199,
        "a{" + "9" * 5000 + "}",
        "a{5,2}",
    ],
    ids=range(6),
)
def test_writing_text_for_a_pattern_ends_with_little_text(pattern):
    assert len(text_matching(pattern, Random(1))) <= 40_000


@pytest.mark.parametrize(("flags", "expected"), [("", False), ("g", False), ("i", True), ("gim", True)])
def test_a_javascript_literal_keeps_its_flags(flags, expected):
    pattern = ecma_pattern(f"/^[a-z]+$/{flags}")
    assert (matches(pattern, "abc"), matches(pattern, "ABC")) == (True, expected)
