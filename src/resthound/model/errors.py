"""The user's mistakes. What a target does wrong is data, never an exception."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """The input or set-up is wrong. The message says where and what; the hint, what to do next."""

    def __init__(self, message: str, *, hint: str | None = None, output: Iterable[str] = ()) -> None:
        self.message = message
        self.hint = hint
        self.output = tuple(output)  # the last lines of a program that failed
        self.headline = f"{message}; {hint}" if hint else message
        super().__init__("\n".join((self.headline, *self.output)))


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among the known ones."""
    names = sorted(known)
    spelled = {name.lower(): name for name in names}
    close = get_close_matches(word.lower(), spelled, n=1)
    return f"did you mean {spelled[close[0]]!r}?" if close else f"choose from {', '.join(names)}"
