"""What 0.1.0 offered is still there. A failure here is mended in the product, never in the list."""

from collections import defaultdict
from pathlib import Path

import pytest

from tests.released import surface

RELEASED = Path(__file__).with_name("surface-0.1.0.txt").read_text().splitlines()


def released(kind):
    things = [line.partition(": ") for line in RELEASED if line.startswith(f"{kind} ")]
    assert things
    return [f"{thing}: {fact}" for thing, _, facts in things for fact in facts.split("; ")]


def broken(thing, facts):
    """An argument may become optional, or gain a default; a new one must have a default."""
    now = {"exists", *surface.facts_of(thing)}
    known = {fact.split()[0] for fact in facts if " takes " in fact}
    lost = [fact for fact in facts if fact not in now and " needs " not in fact]
    return lost + [f"now {it}" for it in now if " needs " in it and it not in facts and it.split()[0] in known]


def test_functions_settings_and_results_keep_their_paths_arguments_and_fields():
    facts = defaultdict(list)
    for line in released("python"):
        name, _, fact = line.removeprefix("python ").partition(": ")
        facts[name].append(fact)
    breaks = {name: broken(surface.resolve(name), wanted) for name, wanted in facts.items()}
    assert {name: lost for name, lost in breaks.items() if lost} == {}


@pytest.mark.parametrize("kind", ["flag", "json", "route"])
def test_nothing_is_lost(kind):
    now = set(getattr(surface, f"{kind}_surface")())
    assert [line for line in released(kind) if line not in now] == []
