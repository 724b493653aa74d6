"""The probes that sample the code coverage of running services."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Annotated, Any, TypeAlias

from resthound.model.errors import UsageError, nearest
from resthound.model.probes import ProbeSettings
from resthound.settings.declaring import Flag

_HELP = (
    "Sample a running service's code coverage: jacoco, python, go, node, lcov or cobertura. As in 'api=go path=cover' "
    "or 'web=lcov -- COMMAND'. Repeatable."
)
_DEFAULTS = {key.name: key.default for key in fields(ProbeSettings) if key.name not in ("probe", "command")}


def parse_probes(values: Sequence[str] | Mapping[str, ProbeSettings | str]) -> dict[str, ProbeSettings]:
    if isinstance(values, Mapping):
        return {
            name: each if isinstance(each, ProbeSettings) else _parse(f"{name}={each}")[1]
            for name, each in values.items()
        }
    probes: dict[str, ProbeSettings] = {}
    for service, settings in map(_parse, map(str, values)):
        if probes.setdefault(service, settings) is not settings:
            raise UsageError(f"--probe: {service} is named twice")
    return probes


def _parse(text: str) -> tuple[str, ProbeSettings]:
    try:
        words = shlex.split(text) or [""]
    except ValueError as error:
        raise UsageError(f"--probe: {str(error).lower()}") from None
    service, _, kind = words[0].partition("=")
    if not (service and kind):
        raise UsageError(f"--probe {text!r} does not start with SERVICE=KIND", hint="write it as 'api=go path=cover'")
    end = words.index("--") if "--" in words else len(words)
    values: dict[str, Any] = {}
    for word in words[1:end]:
        key, _, value = word.partition("=")
        if key not in _DEFAULTS:
            hint = "a command goes after --" if key == "command" else nearest(key, _DEFAULTS)
            raise UsageError(f"--probe {service}: unknown key {key!r}", hint=hint)
        values[key] = (*values.get(key, ()), value) if _DEFAULTS[key] == () else value
    return service, ProbeSettings(probe=kind, command=tuple(words[end + 1 :]), **values)


Probes: TypeAlias = Annotated[
    Mapping[str, ProbeSettings],  # by service
    Flag("'SERVICE=KIND KEY=VALUE...'", _HELP, name="probe", collect=parse_probes, panel="Code coverage"),
]
