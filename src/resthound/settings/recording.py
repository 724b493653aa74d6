"""The settings of `record`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from resthound.model.errors import UsageError
from resthound.settings.access import AccessSettings
from resthound.settings.commands import command_words
from resthound.settings.declaring import Flag, Group
from resthound.settings.logs import Logs
from resthound.settings.probes import Probes
from resthound.settings.tracing import TraceSettings, Tracing
from resthound.settings.values import seconds

if TYPE_CHECKING:
    from resthound.net.tls import Tls


def _notes(values: Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
    return dict(values if isinstance(values, Mapping) else map(_note, values))


def _note(text: str) -> tuple[str, Any]:
    key, _, value = str(text).partition("=")
    try:
        return key, json.loads(value)
    except (ValueError, RecursionError):
        raise UsageError(f"--set {key}: the value is not JSON", hint="write it as seed=7 or 'tool=\"mine\"'") from None


@dataclass(frozen=True, slots=True)
class RecordSettings:
    url: Annotated[str, Flag("URL", "The API's whole base URL.")]
    out: Annotated[Path, Flag("REC", "The recording to write.", short="-o")]
    listen: Annotated[int, Flag("PORT", "The proxy's port; 0 takes a free one.")] = 0
    listen_host: Annotated[str, Flag("ADDRESS", "The address that the proxy listens on.")] = "127.0.0.1"
    spec: Annotated[str | None, Flag("SPEC", "The OpenAPI document, a file or URL; coverage needs it.")] = None
    budget: Annotated[int | None, Flag("N", "Let exactly this many requests through.", least=1)] = None
    time: Annotated[float | None, Flag("TIME", "Stop after this long, such as 10m.", parse=seconds)] = None
    timeout: Annotated[float, Flag("TIME", "The longest that one exchange may take.", parse=seconds)] = 30.0
    force: Annotated[bool, Flag("", "Replace an existing recording.")] = False
    command: Annotated[
        tuple[str, ...],
        Flag("-- COMMAND", "Run this, with the proxy as TARGET_URL.", positional=True, collect=command_words),
    ] = ()
    status_file: Annotated[Path | None, Flag("FILE", "Keep the progress in this JSON file.")] = None
    notes: Annotated[
        Mapping[str, Any], Flag("KEY=JSON", "Keep a further setting in the recording.", name="set", collect=_notes)
    ] = field(default_factory=dict)
    access: Annotated[AccessSettings | None, Group(AccessSettings, panel="Access")] = None
    tracing: Tracing = field(default_factory=TraceSettings)
    probes: Probes = field(default_factory=dict)
    logs: Logs = ()

    def tls(self) -> "Tls":
        return (self.access or AccessSettings()).tls()
