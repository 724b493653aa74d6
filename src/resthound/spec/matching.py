"""Runs a spec's patterns in bounded time. The generator and the validator share it, so they agree."""

import math
import re
from functools import lru_cache
from typing import Any, Final

import jsonschema_rs

# The engine takes linear time, but for look-arounds and back-references, where it gives up after so many steps.
ENGINE: Final = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
_GAVE_UP: Final = ("BacktrackLimitExceeded", "RegexEngineFailure")
_WORK: Final = 30_000_000  # characters times states: a few tenths of a second at worst
_ALWAYS_CHECKED: Final = 2000  # characters
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\\[1-9kbB]")
_COUNT = re.compile(r"(\))?\{(?:\d*,)?0*(\d{1,9})\d*,?\}")


@lru_cache(maxsize=4096)
def longest_checked(pattern: str) -> int:
    """Each step of the engine may read the whole text, or try every state, so its own limit is not enough."""
    if _BACKTRACKS.search(pattern):
        return _ALWAYS_CHECKED
    counts = [(bool(of_group), int(count) or 1) for of_group, count in _COUNT.findall(pattern)]
    states = len(pattern) + sum(count for of_group, count in counts if not of_group)
    states *= math.prod(count for of_group, count in counts if of_group)
    return max(_WORK // (states or 1), _ALWAYS_CHECKED)


def gave_up(error: jsonschema_rs.ValidationError) -> bool:
    return type(error.kind).__name__.endswith(_GAVE_UP)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    try:
        return jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=ENGINE)
    except ValueError:
        return None


def matches(pattern: str, text: str) -> bool | None:
    """None when it cannot be told: the pattern is invalid, or checking would take too long."""
    validator = _compiled(pattern)
    if validator is None or len(text) > longest_checked(pattern):
        return None
    try:
        validator.validate(text)
    except jsonschema_rs.ValidationError as error:
        return None if gave_up(error) else False
    except ValueError:  # a lone surrogate
        return None
    return True
