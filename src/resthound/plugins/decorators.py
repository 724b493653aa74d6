"""What a plugin file calls. Outside one, a decorated function stays a plain function. Light to import."""

import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from resthound.checks.seen import Seen
    from resthound.model.http import Request

_Check = TypeVar("_Check", bound=Callable[["Seen"], str | None])
_Hook = TypeVar("_Hook", bound=Callable[["Request"], Mapping[str, str] | None])

MARK = "__resthound__"


class Declared(NamedTuple):
    function: Callable[..., Any]
    check: str | None  # None for a hook


# Those of the file being loaded, so that none is missed for sharing its Python name, as ones made in a loop do.
DECLARED: ContextVar[list[Declared] | None] = ContextVar("declared", default=None)


def check(name: str) -> Callable[[_Check], _Check]:
    """Makes a check of a function that gets each exchange, and returns a message if something is wrong with it."""
    if not isinstance(name, str):
        raise TypeError('a check needs a name, as in @resthound.check("no_overdraft")')
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(f"a check's name is a letter and then up to 63 letters, digits, _ or -, not {name!r}")

    def declare(function: _Check) -> _Check:
        _declare(Declared(function, name))
        return function

    return declare


def before_request(function: _Hook) -> _Hook:
    """Makes a hook of a function that gets each request before it is sent, and returns the headers to set."""
    _declare(Declared(function, None))
    return function


def _declare(declared: Declared) -> None:
    from inspect import iscoroutinefunction

    if not callable(declared.function) or iscoroutinefunction(declared.function):
        raise TypeError("a check or a hook is a plain function, not an async one")
    if (loading := DECLARED.get()) is not None:
        loading.append(declared)
    if hasattr(declared.function, "__dict__"):  # a module that a plugin imports runs only once
        vars(declared.function).setdefault(MARK, []).append(declared)
