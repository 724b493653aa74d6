"""A command that Resthound runs for the user."""

import os
import shlex
from collections.abc import Sequence
from typing import Any

from resthound.model.errors import UsageError


def command_words(values: Sequence[Any]) -> tuple[str, ...]:
    """One piece of text that names no file is a whole line, and is split as a shell would split it."""
    words = [str(value) for value in values]
    if len(words) != 1 or os.path.lexists(words[0]):
        return tuple(words)
    try:
        return tuple(shlex.split(words[0]))
    except ValueError as error:
        raise UsageError(f"the command: {str(error).lower()}") from None
