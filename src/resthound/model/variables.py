"""`${NAME}` in users' files. It is filled in after parsing, so that a value stays one value."""

import os
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from resthound.model.errors import UsageError

_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def expand(text: str, variables: Mapping[str, str], place: str) -> str:
    """From `variables`, else from our own environment. `${NAME:-text}` has a default; `$${NAME}` is left as text."""

    def value(found: re.Match[str]) -> str:
        escaped, name, default = found.groups()
        if escaped:
            return found[0][1:]
        known = variables.get(name, os.environ.get(name))
        if default is not None:
            return known or default
        if known is None:
            close = get_close_matches(name.upper(), variables, n=1)
            raise UsageError(
                f"{place}: ${{{name}}} is not set",
                hint=f"did you mean ${{{close[0]}}}?" if close else f"export it, or write $${{{name}}} to pass it on",
            )
        return known

    return _REFERENCE.sub(value, text)


def expand_all(data: Any, variables: Mapping[str, str], place: str) -> Any:
    return _with_texts(data, lambda text: expand(text, variables, place))


def escaped_all(data: Any) -> Any:
    """For a reader that expands variables, where that has been done already."""
    return _with_texts(data, lambda text: _REFERENCE.sub(r"$\g<0>", text))


def _with_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _with_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_texts(value, change) for value in data]
    return change(data) if isinstance(data, str) else data
