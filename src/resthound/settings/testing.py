"""The settings of `test`."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from resthound.model.advice import AdviceSettings
from resthound.model.errors import UsageError
from resthound.model.faults import DEFAULT_FAIL_ON
from resthound.settings.advice import AdvisedRun
from resthound.settings.analysis import Analysis, FailOn, analysis_settings, settle_fail_on
from resthound.settings.commands import command_words
from resthound.settings.connection import Connection
from resthound.settings.declaring import Flag, Group
from resthound.settings.values import seconds

_PATTERN = "'GET /pets/*', a path, a method, an operationId, tag:NAME or deprecated"
_Scope, _Values, _Engine, _Gate = (partial(Flag, panel=panel) for panel in ("Scope", "Values", "Engine", "Gate"))

AllowedOrigins: TypeAlias = Annotated[
    tuple[str, ...], _Scope("URL", "Also fetch the spec's $refs from this origin.", name="allow-origin")
]
Overlays: TypeAlias = Annotated[
    tuple[Path, ...], _Scope("FILE", "Correct the spec with this OpenAPI Overlay.", name="overlay")
]
Embeddings: TypeAlias = Annotated[bool, _Engine("", "Also match names by meaning.")]


def _workers(value: int | str) -> int | str:
    if value == "auto":
        return value
    if not re.fullmatch(r"[-+]?\d{1,9}", str(value).strip()):
        raise UsageError(f"--workers takes a whole number or auto, not {value!r}")
    if int(value) < 1:
        raise UsageError(f"--workers must be at least 1, not {value}")
    return int(value)


@dataclass(frozen=True, slots=True)
class TestSettings:
    __test__ = False  # for pytest, which would take the name for a test class

    spec: Annotated[
        str | None,
        Flag("SPEC", "An OpenAPI document: a file or a URL. By default, the one below --url.", positional=True),
    ]
    connection: Annotated[Connection, Group(Connection)]
    out: Annotated[Path | None, Flag("REC", "The recording. By default, resthound.rec.")] = None
    force: Annotated[bool, Flag("", "Replace REC, and saved hints.")] = False
    budget: Annotated[int | None, Flag("N", "Send at most N requests.", least=1)] = None
    time: Annotated[float | None, Flag("TIME", "Stop after this long: 90s, 10m.", parse=seconds)] = None
    seed: Annotated[int | None, Flag("N", "Repeat a run. By default, a new seed.")] = None
    workers: Annotated[
        int | Literal["auto"],
        Flag("N|auto", "Requests in flight at once; auto follows the server's pace.", parse=_workers),
    ] = 1
    include: Annotated[tuple[str, ...], _Scope("PATTERN", f"Test only these: {_PATTERN}.")] = ()
    exclude: Annotated[tuple[str, ...], _Scope("PATTERN", "Leave these out.")] = ()
    read_only: Annotated[bool, _Scope("", "Send only GET, HEAD, OPTIONS, TRACE, QUERY.")] = False
    protect_existing: Annotated[
        bool | None, _Scope("", "Change or delete only what this run created. On for any host but loopback.")
    ] = None
    protect_login: Annotated[bool, _Scope("", "Keep off the tester's own account and tokens. On.")] = True
    clean_up: Annotated[bool, _Scope("", "Delete what the run created, within the budget. On.")] = True
    values: Annotated[tuple[str, ...], _Values("[OPERATION:]NAME=VALUE", "Always send this value.", name="value")] = ()
    dictionaries: Annotated[tuple[Path, ...], _Values("FILE", "Values to try, by name.", name="dictionary")] = ()
    learn_from: Annotated[tuple[Path, ...], _Values("REC", "Start from the requests that worked in a recording.")] = ()
    advice: AdvisedRun = field(default_factory=AdviceSettings)
    preset: Annotated[str, _Engine("NAME", "default, autoresttest (that tool's rewards) or autoresttest-paper.")] = (
        "default"
    )
    without: Annotated[tuple[str, ...], _Engine("MECHANISM", "Switch this off.")] = ()
    embeddings: Embeddings = False
    allowed_origins: AllowedOrigins = ()
    fail_on: FailOn = DEFAULT_FAIL_ON
    analysis: Analysis = field(default_factory=analysis_settings)
    since: Annotated[
        Path | None, _Gate("REC", "A run on the earlier build. Fail only for what has got worse since.")
    ] = None
    against: Annotated[str | None, _Gate("URL", "The same, with the earlier build running at this base URL.")] = None
    command: Annotated[
        tuple[str, ...],
        Flag(
            "COMMAND",
            "Start the server with this. Usually written last, after --.",
            trailing=True,
            collect=command_words,
        ),
    ] = ()
    start_timeout: Annotated[float, Flag("TIME", "How long that server may take to answer.", parse=seconds)] = 120.0
    app: Annotated[Any, Flag("", "An ASGI or WSGI object, to be served on loopback.", python_only=True)] = None
    files: Annotated[
        tuple[str, ...], _Values("[[OPERATION:]NAME=]FILE", "Upload this file where one is wanted.", name="file")
    ] = ()
    constants: Annotated[
        tuple[Path, ...], _Values("PATH", "Try the strings and numbers in this source folder or jar.")
    ] = ()
    overlays: Overlays = ()

    def __post_init__(self) -> None:
        settle_fail_on(self)
