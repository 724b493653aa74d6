"""What a service with `coverage:` is given, so that it can be measured. Pure, like the rest of a workload."""

import os
from dataclasses import replace

from resthound.capture.probes.agents import AGENTS, agent_source
from resthound.lab.bench.backend import PROBE, Layout, Workload
from resthound.lab.bench.plan import RESERVED
from resthound.model.experiment import System
from resthound.model.probes import ProbeSettings
from resthound.model.variables import expand


def jacoco_endpoint(service: str) -> str:
    return f"{RESERVED}jacoco-{service}"


def given_ports(system: System) -> dict[str, int]:
    """By endpoint, the ports that the system's own programs have chosen."""
    services = system.services.items()
    ports = {jacoco_endpoint(name): each.coverage.port for name, each in services if each.coverage}
    return {name: port for name, port in (ports | {name: each.port for name, each in services}).items() if port}


def probe_variables(service: str, settings: ProbeSettings | None, layout: Layout) -> dict[str, str]:
    """Those that the service's own command and `env` may use."""
    if settings is None:
        return {}
    if settings.probe == "jacoco":
        return {"JACOCO_PORT": str(layout.address(jacoco_endpoint(service)).port)}
    folder = f"{layout.home(service)}/{PROBE}"
    own = {"go": ["GOCOVERDIR"], "node": ["NODE_V8_COVERAGE"]}.get(settings.probe, [])
    return dict.fromkeys(("COVERAGE_DIR", *own), folder)


def instrumented(workload: Workload, settings: ProbeSettings | None, layout: Layout) -> Workload:
    """With its runtime's agent loaded. Go's is compiled in, and so is for the service's build to add."""
    if settings is None:
        return workload
    name, program, kind = workload.name, workload.program, settings.probe
    env, home, place = dict(program.env), layout.home(name), f"service {name}: coverage"

    def put_first(variable: str, value: str, separator: str) -> None:
        env[variable] = separator.join(filter(None, (value, env.get(variable, os.environ.get(variable)))))

    if kind == "jacoco":
        workload = replace(workload, endpoints=(*workload.endpoints, jacoco_endpoint(name)))
        if settings.agent:
            options = f"output=tcpserver,address={layout.listen_host},port={env['JACOCO_PORT']}"
            if settings.source:  # instrumenting every library too makes a service slow to start
                options += ",includes=" + ":".join(f"{package}.*" for package in settings.source)
            put_first("JAVA_TOOL_OPTIONS", f'"-javaagent:{expand(settings.agent, env, place)}={options}"', " ")
    elif kind == "python":
        put_first("PYTHONPATH", home, ":")
        env["COVERAGE_SOURCE"] = expand(",".join(settings.source), env, place)
        program = replace(program, pip=program.pip and (*program.pip, "coverage"))
    elif kind == "node":
        put_first("NODE_OPTIONS", f'--require "{home}/{AGENTS[kind]}"', " ")
    files = {AGENTS[kind]: agent_source(kind)} if kind in ("python", "node") else {}
    return replace(workload, program=replace(program, env=env), files={**workload.files, **files})
