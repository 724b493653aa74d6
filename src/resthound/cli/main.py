"""The `resthound` command: assembles the subcommands and turns errors into exit codes."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from resthound import __version__
from resthound.cli import init
from resthound.cli.configurable import ApiFlag, ConfigFlag, make_configurable, settings_hint
from resthound.model.errors import UsageError
from resthound.model.text import one_line, printable

# Each is a module of this package with a `register(app)`, listed in the order that help shows.
COMMANDS = (
    "demo",
    "test",
    "record",
    "importing",
    "inspect",
    "faults",
    "coverage",
    "code_agent",
    "report",
    "replay",
    "bench",
    "pairs",
)

_CLOSED_PIPE = 141  # as a shell reports a command that SIGPIPE ended


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"resthound {__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(name="resthound", no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
        ] = False,
        config: ConfigFlag = None,
        api: ApiFlag = None,
    ) -> None:
        """Test a REST API, find the service where each fault arose, measure coverage, and compare testers."""

    for name in COMMANDS:
        import_module(f"resthound.cli.{name}").register(app)
    make_configurable(app)
    init.register(app)  # after the others, since it reads no settings
    return app


def run(app: typer.Typer, arguments: list[str] | None = None) -> int:
    """The exit code. Whatever is the user's or the machine's doing ends as one line."""
    try:
        code = app(arguments, prog_name="resthound", standalone_mode=False)
        sys.stdout.flush()
    except UsageError as error:
        return _fail(error.headline, error.output)
    except typer.TyperException as error:
        return _fail(_usage_line(error))
    except MemoryError:
        return _fail("there is not enough memory for this input")
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except (OSError, SystemExit) as error:
        # Typer and Rich answer a closed pipe by exiting with 1, which here would mean that faults were found.
        if isinstance(error, BrokenPipeError) or isinstance(error.__context__, BrokenPipeError):
            return _CLOSED_PIPE
        if isinstance(error, SystemExit):
            raise
        return _fail((f"{error.filename}: " if error.filename else "") + (error.strerror or str(error)))
    return code if isinstance(code, int) else 0


def _usage_line(error: typer.TyperException) -> str:
    message = error.format_message().strip()  # empty when the help has been shown in its place
    context = getattr(error, "ctx", None)
    hint = settings_hint(error) or (context and f"see `{context.command_path} --help`")
    return f"{message.rstrip('.')}{'' if message.endswith('?') else ';'} {hint}" if message and hint else message


def _fail(message: str, output: Sequence[str] = ()) -> int:
    for line in output:
        print(f"  | {printable(line[:500])}", file=sys.stderr)
    if message:
        print(f"resthound: {one_line(message, 1000)}", file=sys.stderr)
    return 2


def main() -> None:
    gc.set_threshold(20_000, 10, 10)  # by default, a twentieth of a run goes on searching what lives to its end
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a server's text may not fit the terminal's encoding
    try:
        code = run(build_app())
    except KeyboardInterrupt:
        code = 130
    try:
        sys.stdout.flush()
    except OSError:  # reported already; Python would try again, noisily, as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)
