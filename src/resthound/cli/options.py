"""Turns declared settings into a command's flags.

A command under `@grouped` declares `settings: Annotated[TestSettings, Group(TestSettings)]`, shows all of the group's
flags, and is called with the settings that they make. Its other parameters are Typer's own, for what only a terminal
needs.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeVar

import typer

from resthound.settings.declaring import Group, Setting, members, settings_of
from resthound.settings.values import arguments_of

Result = TypeVar("Result")


def grouped(command: Callable[..., Result]) -> Callable[..., Result]:
    """Replaces each `Group` parameter by its flags. Goes below `@app.command()`."""
    declared = members(command)
    own = {name: each for name, each in inspect.signature(command).parameters.items() if name not in declared}
    flat = {name: parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for name, parameter in own.items()}
    for keyword, setting in settings_of(Group(command)).items():
        if not setting.flag.python_only:
            flat.setdefault(keyword, _parameter(setting))

    @wraps(command)
    def with_groups(**values: Any) -> Result:
        given = {name: value for name, value in values.items() if value not in ([], ())}
        return command(**{name: values[name] for name in own}, **arguments_of(command, given))

    with_groups.__signature__ = inspect.Signature(list(flat.values()))  # type: ignore[attr-defined]
    with_groups.__annotations__ = {name: parameter.annotation for name, parameter in flat.items()}
    return with_groups


def _parameter(setting: Setting) -> inspect.Parameter:
    flag, default = setting.flag, _default(setting)
    shown: dict[str, Any] = {"metavar": flag.metavar or None, "help": flag.help, "autocompletion": flag.choices}
    if flag.positional:
        info = typer.Argument(**shown)
    else:
        negatable = setting.kind is bool and (flag.negatable or default is not False)
        names = filter(None, (f"--{setting.key}" + f"/--no-{setting.key}" * negatable, flag.short))
        info = typer.Option(
            *names,
            envvar=flag.variable,
            rich_help_panel=flag.panel,
            show_default=bool(default) and default is not True,
            **shown,
        )
    kind: Any = list[setting.kind] if setting.many else setting.kind  # type: ignore[name-defined]
    annotation = Annotated[kind | None if default is None else kind, info]  # type: ignore[valid-type]
    return inspect.Parameter(setting.keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _default(setting: Setting) -> Any:
    """As the command line would spell it."""
    if setting.required:
        return setting.default
    if setting.many or setting.default is None:
        return None
    if setting.flag.metavar == "TIME":
        return f"{setting.default:g}s"
    return str(setting.default) if setting.flag.parse else setting.default
