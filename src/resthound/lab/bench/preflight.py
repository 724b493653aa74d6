"""Finds what an experiment lacks before anything starts, and installs what can be installed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from resthound.lab.bench.backend import Address, Backend
from resthound.lab.bench.code_probes import check_probes
from resthound.lab.bench.plan import Plan
from resthound.lab.bench.specs import SpecOpener, read_dictionary, spec_file
from resthound.lab.bench.workloads import Cast, Launch
from resthound.model.errors import UsageError
from resthound.model.experiment import Program, System, Tool
from resthound.net.auth_settings import parse_auth


@dataclass(frozen=True, slots=True)
class Readiness:
    problems: tuple[str, ...]
    uninstalled: tuple[str, ...]  # no problem: a run installs them


class _Rehearsal:
    """A layout for finding out what workloads would be, with no sandbox."""

    python = "resthound-python"
    listen_host = "127.0.0.1"
    traces_url = None

    def address(self, endpoint: str) -> Address:
        return Address(self.listen_host, 1)

    def home(self, workload: str) -> str:
        return "/resthound-home"


def check(plan: Plan, backend: Backend, open_spec: SpecOpener, install: Callable[[str], None] | None) -> Readiness:
    """`install` is told of each installation; without it there is none. Nothing is installed while problems remain."""
    problems: list[str] = []
    programs: dict[str, Program] = {}
    for system in plan.experiment.systems:
        try:
            programs |= _programs(plan, system, backend)
            check_probes(system, plan.folder)
            read_dictionary(system, plan.folder)
            if missing := backend.missing(system):
                problems.append(f"system {system.name}: {missing}")
            if file := spec_file(system, plan.folder):
                open_spec(str(file))
        except UsageError as error:
            problems.append(str(error))
    problems += _shortcomings(programs, backend)
    if install and not problems:
        for program in programs.values():
            backend.prepare(program, install)
        problems += _shortcomings(programs, backend)
    uninstalled = (place for place, program in programs.items() if not backend.prepared(program))
    return Readiness(tuple(dict.fromkeys(problems)), tuple(uninstalled))


def refusal(backend: Backend, what: Program | System) -> str | None:
    """Why the back end can never run it."""
    if isinstance(what, Tool | System) and what.backends and backend.name not in what.backends:
        return f"it works only on {' and '.join(what.backends)}"
    return backend.refusal(what)


def _programs(plan: Plan, system: System, backend: Backend) -> dict[str, Program]:
    place, cast = f"system {system.name}", Cast(system, _Rehearsal())
    if why := refusal(backend, system):
        raise UsageError(f"{place} cannot run on the {backend.name} back end: {why}")
    if system.auth is not None:
        parse_auth(cast.auth(), f"{place}: auth")
    programs = {f"{place}: service {service.name}": service.program for service in cast.services()}
    if setup := cast.setup():
        programs[f"{place}: setup"] = setup.program
    launch = Launch(0, plan.experiment.budget, b"", 1)
    return programs | {f"tool {tool.name}": cast.tool(tool, launch).program for tool in plan.experiment.tools}


def _shortcomings(programs: dict[str, Program], backend: Backend) -> Iterator[str]:
    for place, program in programs.items():
        if why := refusal(backend, program):
            yield f"{place} cannot run on the {backend.name} back end: {why}"
        elif missing := backend.missing(_knowable(program)):
            yield f"{place}: {missing}"


def _knowable(program: Program) -> Program:
    """Blanks what exists only in a sandbox, and so cannot be looked for now."""

    def known(text: str) -> str:
        return "" if text.startswith((_Rehearsal.python, _Rehearsal().home(""))) else text

    if program.cwd and not known(program.cwd):
        first = known(program.command[0]) if program.command else ""
        return replace(program, cwd=None, command=("" if first.startswith(".") else first,))
    return replace(program, command=tuple(map(known, program.command)))
