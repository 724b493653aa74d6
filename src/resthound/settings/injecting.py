"""The ports at which calls between services may be made to fail."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, TypeAlias

from resthound.model.errors import UsageError
from resthound.model.injections import InjectionPort
from resthound.settings.declaring import Flag

_FORM = re.compile(r"\s*([^=\s]+)\s*=\s*([0-9]{1,9}):(.+)")


def parse_ports(values: Iterable[str | InjectionPort] | Mapping[str, str]) -> tuple[InjectionPort, ...]:
    if isinstance(values, Mapping):
        values = [f"{service}={place}" for service, place in values.items()]
    ports = tuple(each if isinstance(each, InjectionPort) else _parse(str(each)) for each in values)
    for named in ([each.service for each in ports], [f"port {each.port}" for each in ports]):
        for twice in sorted({each for each in named if named.count(each) > 1}):
            raise UsageError(f"--inject: {twice} is named twice")
    return ports


def _parse(text: str) -> InjectionPort:
    from resthound.net.urls import BaseUrl, shown

    if not (found := _FORM.fullmatch(text)):
        hint = "write it as stock=9001:http://localhost:8001"
        raise UsageError(f"--inject {shown(text)!r} is not SERVICE=PORT:URL", hint=hint)
    if not 0 < int(found[2]) < 65536:
        raise UsageError(f"--inject {found[1]}: {found[2]} is not a port", hint="ports go from 1 to 65535")
    return InjectionPort(found[1], int(found[2]), str(BaseUrl.parse(found[3])))


Injected: TypeAlias = Annotated[
    tuple[InjectionPort, ...],
    Flag(
        "SERVICE=PORT:URL",
        "Listen on PORT in front of SERVICE at URL, and make chosen calls fail. Point its callers at PORT. Repeatable.",
        collect=parse_ports,
    ),
]
