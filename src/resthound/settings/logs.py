"""Where the logs of a run come from."""

from typing import Annotated, TypeAlias

from resthound.settings.declaring import Flag

Logs: TypeAlias = Annotated[
    tuple[str, ...],
    Flag("[SERVICE=]FILE", "Read the server's log from this file or pipe; - is standard input. Repeatable."),
]
