"""Runs plugin files, and blames them by name for what goes wrong in them."""

import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from resthound.files import read_text
from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.plugins.decorators import DECLARED, MARK, Declared

_LOADED: dict[tuple[Path, str], list[Declared]] = {}


class PluginError(UsageError):
    """A plugin raised, or returned what it may not."""


@dataclass(frozen=True, slots=True)
class Plugged:
    """One function of a plugin."""

    path: Path
    declared: Declared

    def call(self, argument: object, about: str) -> Any:
        try:
            return self.declared.function(argument)
        except (Exception, SystemExit) as error:
            raise PluginError(f"{_place(self.path, error)}: {self._name} raised {_told(error)} ({about})") from error

    def misbehaved(self, what: str, hint: str | None = None) -> PluginError:
        return PluginError(f"plugin {self.path}: {self._name} {what}", hint=hint)

    @property
    def _name(self) -> str:
        function, check = self.declared
        return f"the check {check}" if check else f"the hook {getattr(function, '__name__', 'before_request')}"


def load(paths: Iterable[Path]) -> list[Plugged]:
    """In the order named and written. A file runs once in a process, unless its text changes."""
    found: dict[Declared, Plugged] = {}
    for path in paths:
        for declared in _run(path, path.resolve(), read_text(path)):
            found.setdefault(declared, Plugged(path, declared))
    return list(found.values())


def _run(path: Path, resolved: Path, source: str) -> list[Declared]:
    if (resolved, source) in _LOADED:
        return _LOADED[resolved, source]
    module = ModuleType(f"resthound_plugin_{sha256(bytes(resolved)).hexdigest()[:12]}")
    module.__file__ = str(resolved)
    sys.modules[module.__name__] = module  # dataclasses and pickle look a module up by its name
    if str(resolved.parent) not in sys.path:
        sys.path.append(str(resolved.parent))  # last, so that a file beside it hides no module that we need
    declared: list[Declared] = []
    token = DECLARED.set(declared)
    try:
        exec(compile(source, resolved, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise PluginError(f"{_place(path, error)}: loading it raised {_told(error)}") from error
    finally:
        DECLARED.reset(token)
    functions = (each for each in vars(module).values() if isinstance(each, FunctionType))
    declared += [mark for function in functions for mark in getattr(function, MARK, ())]
    if not declared:
        hint = "decorate a function with @resthound.check(NAME) or @resthound.before_request"
        raise PluginError(f"plugin {path} has no check and no hook", hint=hint)
    _LOADED[resolved, source] = declared
    return declared


def _place(path: Path, error: BaseException) -> str:
    """The plugin, and the last of its lines that ran."""
    own = str(path.resolve())
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == own]
    if isinstance(error, SyntaxError) and error.filename == own:
        lines.append(error.lineno)
    return f"plugin {path}" + (f", line {lines[-1]}" if lines and lines[-1] else "")


def _told(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return one_line(f"{type(error).__name__}: {text}" if text else type(error).__name__, 300)
