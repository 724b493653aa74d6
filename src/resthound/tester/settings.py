"""Reads `--preset` and `--without`."""

from collections.abc import Iterable
from dataclasses import replace

from resthound.model.errors import UsageError, nearest
from resthound.tester.strategies.table import STRATEGIES
from resthound.tester.tuning import PRESETS, Mechanism, Tuning

SWITCHES = tuple(dict.fromkeys([*map(str, Mechanism), *(entry.without for entry in STRATEGIES if entry.without)]))


def tuning_of(preset: str = "default", without: Iterable[str] = ()) -> Tuning:
    if preset not in PRESETS:
        raise UsageError(f"no preset is named {preset!r}", hint=nearest(preset, PRESETS))
    names = [name.strip().lower().replace("_", "-") for listed in without for name in listed.split(",")]
    for name in names:
        if name not in SWITCHES:
            raise UsageError(f"no mechanism is named {name!r}", hint=nearest(name, SWITCHES))
    return replace(PRESETS[preset], off=frozenset(names))
