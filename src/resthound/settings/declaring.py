"""How a setting is declared: a dataclass's field, or a function's parameter, annotated with a `Flag`.

    budget: Annotated[int | None, Flag("N", "Send at most N requests.", least=1)] = None

The annotation gives the kind of value: a switch, a number, text or a path, and a tuple of them for a repeatable flag.
A field annotated with a `Group` brings in the settings of another dataclass or function, and gets its result. Within
a command, settings of one name are one flag: the first declares it, and all get its value.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin


@dataclass(frozen=True, slots=True)
class Flag:
    metavar: str  # empty for a switch
    help: str
    _: KW_ONLY
    name: str | None = None  # where it is not the field's
    short: str | None = None
    positional: bool = False
    trailing: bool = False  # also takes the words after `--`
    panel: str | None = None  # the heading in --help
    negatable: bool = False  # has a --no- form, as every switch does that is not off by default
    least: float | None = None
    parse: Callable[[Any], Any] | None = None  # reads one value; it must also accept its own result
    collect: Callable[[Any], Any] | None = None  # reads all values of a repeatable flag; likewise
    choices: Callable[[], Iterable[str]] | None = None  # for shell completion
    variable: str | None = None  # of the environment, which the command line falls back on
    python_only: bool = False  # its value is an object, which no command line can hold


@dataclass(frozen=True, slots=True)
class Group:
    of: Callable[..., Any]
    _: KW_ONLY
    panel: str | None = None
    without: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Setting:
    field: str
    flag: Flag
    kind: type  # of one value: bool, int, float, Path or str
    many: bool
    default: Any  # `inspect.Parameter.empty` if it is required

    @property
    def key(self) -> str:
        """As resthound.yaml spells it."""
        return self.flag.name or self.field.replace("_", "-")

    @property
    def keyword(self) -> str:
        return self.key.replace("-", "_")

    @property
    def label(self) -> str:
        """As messages name it."""
        return self.keyword if self.flag.positional or self.flag.python_only else f"--{self.key}"

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def names_file(self) -> bool:
        return self.kind is Path or self.key == "spec" or "FILE" in self.flag.metavar


@cache
def members(declaration: Callable[..., Any]) -> dict[str, Setting | Group]:
    """By field. Those with neither mark are left out."""
    found: dict[str, Setting | Group] = {}
    for name, parameter in inspect.signature(declaration).parameters.items():
        if get_origin(parameter.annotation) is Annotated:
            hint, mark = get_args(parameter.annotation)[:2]
            if isinstance(mark, Flag):
                kind, many = _kind_of(hint)
                kind = str if mark.parse or mark.collect else kind
                optional = parameter.default is parameter.empty and NoneType in get_args(hint)
                found[name] = Setting(
                    name, mark, kind, many or bool(mark.collect), None if optional else parameter.default
                )
            elif isinstance(mark, Group):
                found[name] = mark
    return found


@cache
def settings_of(group: Group) -> dict[str, Setting]:
    """By keyword. The group's own come first, so that they lead in help and may reword an inner group's flag."""
    found: dict[str, Setting] = {}
    for setting in _flattened(group):
        if group.panel and not setting.flag.panel:
            setting = replace(setting, flag=replace(setting.flag, panel=group.panel))
        if setting.keyword not in group.without:
            found.setdefault(setting.keyword, setting)
    return found


def _flattened(group: Group) -> Iterator[Setting]:
    inner = members(group.of).values()
    yield from (member for member in inner if isinstance(member, Setting))
    for member in inner:
        if isinstance(member, Group):
            yield from settings_of(member).values()


def _kind_of(hint: Any) -> tuple[type, bool]:
    if get_origin(hint) in (Union, UnionType):
        hint = get_args(hint)[0]
    many = get_origin(hint) is Sequence or (get_origin(hint) is tuple and get_args(hint)[-1] is ...)
    item = get_args(hint)[0] if many else hint
    return item if item in (bool, int, float, Path) else str, many
