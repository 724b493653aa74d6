"""`resthound code-agent`: the file that makes a service save its code coverage while it runs."""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command("code-agent", epilog="Example: resthound code-agent go ./cmd/server")(code_agent)


def code_agent(
    runtime: Annotated[str, typer.Argument(metavar="RUNTIME", help="python, go or node.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the file goes.")],
) -> None:
    """Write the file that makes a service save its code coverage while it runs."""
    from resthound.capture.probes.live import write_agent

    print(write_agent(runtime, folder))
