"""Gives every command `--config` and `--api`, and takes what its command line leaves out from the settings file."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand, TyperGroup

from resthound.cli.settings_file import ACCUMULATING, FILE_NAMES, CommandPath, Flag, SettingsFile
from resthound.model.errors import UsageError
from resthound.net.urls import is_url
from resthound.settings.overwriting import check_outputs

ConfigFlag: TypeAlias = Annotated[
    str | None,
    typer.Option("--config", metavar="FILE", help="Read this in place of resthound.yaml.", rich_help_panel="Settings"),
]
ApiFlag: TypeAlias = Annotated[
    str | None,
    typer.Option("--api", metavar="NAME", help="Use this API of the settings file.", rich_help_panel="Settings"),
]

_SETTINGS = "resthound.settings"
_PATH_METAVAR = re.compile(r"\b(FILE|DIR|SPEC|REC)\b")


class ConfigurableCommand(TyperCommand):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.by_key = {_key(parameter): parameter for parameter in self.params}
        self.params += _CHOOSERS

    def format_help(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.get_params(ctx):
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""  # or a switch looks as if it took a value
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # shell completion
            return super().parse_args(ctx, args)
        args = self._with_trailing_command(args)
        typed = self.make_parser(ctx).parse_args(args=list(args))[0]
        root = ctx.find_root()
        config, api = (typed.get(name) or root.params.get(name) for name in ("config", "api"))
        path = None if typed.get("help") else _find(config, api)
        if path:
            catalogue = dict(_catalogue(root.command, ()))
            settings = ctx.meta[_SETTINGS] = SettingsFile(path, catalogue)
            given = {key: typed[it.name] for key, it in self.by_key.items() if typed.get(it.name) not in (None, (), [])}
            values = settings.values(_path_of(ctx), api, given)
            ctx.default_map = {self.by_key[key].name: value for key, value in values.items()}
            earlier = [f"--{key}={item}" for key in ACCUMULATING if key in given for item in values.get(key, ())]
            args = earlier + args
        rest = super().parse_args(ctx, args)
        files = {key: ctx.params.get(it.name) for key, it in self.by_key.items() if _flag(key, it).is_path}
        check_outputs(files | {"config": path})
        return rest

    def _with_trailing_command(self, args: list[str]) -> list[str]:
        """The words after `--`, as values of --command. Else the first would be taken for a SPEC that is left out."""
        if "--" not in args or "--command" not in getattr(self.by_key.get("command"), "opts", ()):
            return args
        own, words = args[: args.index("--")], args[args.index("--") + 1 :]
        if len(words) == 1 and _is_document(words[0]):
            return args
        return [*own, *(f"--command={word}" for word in words)]


def _is_document(word: str) -> bool:
    is_data = os.path.exists(word) and not os.access(word, os.X_OK) and not word.endswith((".sh", ".py", ".js"))  # noqa: PTH110
    return is_url(word) or is_data or (" " not in word and word.endswith((".json", ".yaml", ".yml")))


def values_in_file(
    root: Any, command: CommandPath, config: str | None, api: str | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    """What the settings file adds to the values that are given, by key."""
    path = _find(config, api)
    return SettingsFile(path, dict(_catalogue(root, ()))).values(command, api, given) if path else {}


def make_configurable(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = ConfigurableCommand
    for group in app.registered_groups:
        if group.typer_instance:
            make_configurable(group.typer_instance)


def settings_hint(error: typer.TyperException) -> str | None:
    """The settings file's part in a usage error, if it has one."""
    context, parameter = getattr(error, "ctx", None), getattr(error, "param", None)
    if not (context and parameter and (settings := context.meta.get(_SETTINGS))):
        return None
    source = context.get_parameter_source(parameter.name)
    if source and source.name == "DEFAULT_MAP":
        return f"it is set as {_key(parameter)!r} in {settings.path}"
    if source and source.name == "DEFAULT" and len(settings.apis) > 1:
        return f"{settings.path} has several APIs, chosen with --api: {', '.join(settings.apis)}"
    return None


def _find(config: str | None, api: str | None) -> Path | None:
    if named := config or os.environ.get("RESTHOUND_CONFIG"):
        return Path(named)
    found = next((Path(name) for name in FILE_NAMES if os.path.lexists(name)), None)
    if api and not found:
        raise UsageError(f"--api needs a settings file, and there is no {FILE_NAMES[0]} here", hint="add --config FILE")
    return found


def _key(parameter: Any) -> str:
    name: str = next((name[2:] for name in parameter.opts if name.startswith("--")), parameter.name)
    return name.replace("_", "-")


def _path_of(context: Any) -> CommandPath:
    return (*_path_of(context.parent), context.info_name) if context.parent else ()


def _catalogue(command: Any, path: CommandPath) -> Iterator[tuple[CommandPath, dict[str, Flag]]]:
    if isinstance(command, TyperGroup):
        for name, inner in command.commands.items():
            yield from _catalogue(inner, (*path, name))
    elif isinstance(command, ConfigurableCommand):
        yield path, {key: _flag(key, parameter) for key, parameter in command.by_key.items()}


def _flag(key: str, parameter: Any) -> Flag:
    metavar = parameter.metavar or ""
    is_path = key == "spec" or _PATH_METAVAR.search(metavar) or "Path" in str(parameter.type_descriptor.annotation)
    return Flag(key, parameter.multiple or parameter.nargs != 1, bool(is_path), metavar)


def _choosers() -> list[Any]:
    app = typer.Typer(add_completion=False)

    @app.command()
    def choose(config: ConfigFlag = None, api: ApiFlag = None) -> None: ...

    parameters = typer.main.get_command(app).params
    for parameter in parameters:
        parameter.expose_value = False
    return parameters


_CHOOSERS = _choosers()
