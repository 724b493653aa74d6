"""What a system's `inject` adds to a run: a relay before each of those services, and a port of the tool's. Pure."""

from dataclasses import replace

from resthound.lab.bench.backend import ARTIFACTS, Layout
from resthound.lab.bench.plan import RESERVED
from resthound.model.experiment import Service, System, Tool

_RELAY = ("${PYTHON}", "-P", "-m", "resthound.lab.bench.relay", "${HOST}:${PORT}", "${VIA}", "${TO}")


def relay_of(service: str) -> str:
    return f"{RESERVED}relay-{service}"


def injection_endpoint(service: str) -> str:
    return f"{RESERVED}inject-{service}"


def as_met_by(tool: Tool, system: System) -> System:
    """With the relays among its services. A tool that injects nothing does not pay for them."""
    if not tool.injects:
        return replace(system, inject=())
    services = {
        name: replace(each, calls=(*each.calls, *(relay_of(one) for one in each.calls if one in system.inject)))
        for name, each in system.services.items()
    }
    return replace(system, services=services | {relay_of(name): Service(command=_RELAY) for name in system.inject})


def relay_variables(workload: str, system: System, layout: Layout) -> dict[str, str]:
    """Empty for a service that is no relay."""
    for name in system.inject:
        if workload == relay_of(name):
            via, to = layout.address(injection_endpoint(name)), layout.address(name)
            return {"VIA": f"{via.host}:{via.port}", "TO": f"{to.host}:{to.port}"}
    return {}


def tool_flags(system: System, layout: Layout, home: str, seed: int) -> tuple[str, ...]:
    """Its own recording is kept, since only that tells which failures it caused. Each start has a seed of its own."""
    ports = (
        f"--inject={name}={layout.address(injection_endpoint(name)).port}:{layout.address(name).url}"
        for name in system.inject
    )
    return (*ports, f"--inject-host={layout.listen_host}", f"--out={home}/{ARTIFACTS}/{seed}.rec")
