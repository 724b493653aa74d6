"""Where the server is, and how to see into it."""

from dataclasses import dataclass, field
from typing import Annotated

from resthound.settings.access import Access, AccessSettings
from resthound.settings.analysis import Plugins
from resthound.settings.declaring import Flag
from resthound.settings.injecting import Injected
from resthound.settings.logs import Logs
from resthound.settings.probes import Probes
from resthound.settings.tracing import TraceSettings, Tracing
from resthound.settings.values import seconds


def _rate(value: str | float) -> float:
    from resthound.net.pacing import parse_rate

    return value if isinstance(value, float) and value > 0 else parse_rate(str(value))


@dataclass(frozen=True, slots=True)
class Connection:
    url: Annotated[str, Flag("URL", "The whole base URL, in place of the spec's servers.")]
    access: Access = field(default_factory=AccessSettings)
    tracing: Tracing = field(default_factory=TraceSettings)
    timeout: Annotated[float, Flag("TIME", "How long to wait for one reply.", parse=seconds)] = 10.0
    rate: Annotated[float | None, Flag("N/s", "Send no faster than this: 10/s, 600/m.", parse=_rate)] = None
    probes: Probes = field(default_factory=dict)
    logs: Logs = ()
    plugins: Plugins = ()  # for their hooks
    inject: Injected = ()
    inject_host: Annotated[str, Flag("ADDRESS", "Open the ports of --inject on this address.")] = "127.0.0.1"
