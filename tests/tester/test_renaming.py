"""Names are made anew, without making them invalid or real."""

import re
from random import Random

import pytest

from resthound.tester.renaming import another


def others(name):
    return {another(name, Random(seed)) for seed in range(20)}


@pytest.mark.parametrize(
    "name", ["192.0.2.17", "2001:db8::1f", "2030-05-21", "2030-05-21T10:00:00Z", "198.51.100.0/24", "", "%", 7]
)
def test_dates_addresses_and_small_numbers_stay(name):
    assert others(name) == {name}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("https://abcdef.example.test/a", r"https://[a-f]{6}\.example\.test/a"),
        ("123e4567-e89b-42d3-a456-426614174000", r".{14}4.{4}a.{16}"),
        ("Rotterdam-Zuidplein", r"R[a-z]{8}-Z[a-z]{8}"),
        ("ORD-1", r"O[A-Z]{2}-\d"),
        ("aaaa", "[a-f]{4}"),
    ],
)
def test_a_name_changes_and_keeps_its_form(name, shape):
    names = others(name)
    assert len(names) > 1
    assert name not in names
    assert all(re.fullmatch(shape, each) for each in names)
