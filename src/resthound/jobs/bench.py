"""Runs, checks and lists experiments."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from resthound.jobs.specs import open_spec
from resthound.lab.backends import BACKENDS
from resthound.lab.bench import preflight
from resthound.lab.bench.backend import Backend
from resthound.lab.bench.catalogue.entries import Kind, Trial, entries, provenance
from resthound.lab.bench.display import ConsoleWatcher
from resthound.lab.bench.lifecycle import Stage
from resthound.lab.bench.plan import Plan, read_plan, system_from, tool_from
from resthound.lab.bench.resuming import adopt
from resthound.lab.bench.scheduler import run_missing
from resthound.lab.bench.secrecy import public
from resthound.lab.local.backend import LocalBackend
from resthound.lab.local.isolation import isolated
from resthound.model.errors import UsageError, nearest
from resthound.model.experiment import Ending, Program, System, Tool
from resthound.store.experiments import ExperimentFolder


@dataclass(frozen=True, slots=True)
class CatalogueEntry:
    name: str
    about: str
    backends: tuple[str, ...]  # for which it is written
    source: str = ""
    tried: Trial | None = None  # None: this project has never run it
    untried: str = ""  # why not


def run_experiment(
    experiment: Path | Plan,
    out: Path,
    *,
    backend: str = "local",
    parallel: int | None = None,
    console: Console | None = None,
) -> ExperimentFolder:
    """Makes the runs that `out` still lacks. Progress goes to `console`, or nowhere."""
    plan = experiment if isinstance(experiment, Plan) else read_plan(experiment)
    if parallel:
        plan = replace(plan, experiment=replace(plan.experiment, parallel=parallel))
    chosen, folder = _backend(backend, plan), ExperimentFolder(out)
    _require(preflight.check(plan, chosen, open_spec, None))
    with folder.owned(), ConsoleWatcher(console or Console(quiet=True)) as watcher:
        adopt(folder, public(plan.experiment), chosen.name)
        _require(preflight.check(plan, chosen, open_spec, watcher.say))
        run_missing(Stage(plan, chosen, folder, watcher, open_spec))
    return folder


def require_a_deployment(folder: ExperimentFolder) -> None:
    """Some runs may fail, but an experiment in which no system ever came up is wrongly set up."""
    records = folder.records()
    if records and all(record.ending is Ending.DEPLOYMENT_FAILED for record in records):
        raise UsageError(f"no run could start: {records[0].reason}", hint=f"see {folder.logs(records[0].run)}")


def check_experiment(
    experiment: Path, *, backend: str = "local", install: Callable[[str], None] | None = None, isolate: bool = False
) -> preflight.Readiness:
    """With `install`, which is told of each installation, `pip:` requirements are installed too."""
    plan = read_plan(experiment)
    if isolate:
        _isolated(plan, backend, ())
        plan = _with_names_granted(plan)
    return preflight.check(plan, _backend(backend, plan), open_spec, install)


def isolating_command(
    experiment: Path, out: Path, backend: str, parallel: int | None, say: Callable[[str], None]
) -> list[str]:
    """The `bench run` that has only loopback for a network. What needs more than that is installed now."""
    plan = read_plan(experiment)
    flags = [f"--out={out}", "--backend=local", "--no-isolate", *([f"--parallel={parallel}"] if parallel else [])]
    command = [sys.executable, "-P", "-m", "resthound", "bench", "run", *flags, "--", str(experiment)]
    command = _isolated(plan, backend, command)
    _require(preflight.check(_with_names_granted(plan), _backend(backend, plan), open_spec, say))
    return command


def _with_names_granted(plan: Plan) -> Plan:
    """For checking from outside the namespace, where fixed host names mean nothing yet."""
    systems = tuple(replace(each, fixed_addresses=False) for each in plan.experiment.systems)
    return replace(plan, experiment=replace(plan.experiment, systems=systems))


def _isolated(plan: Plan, backend: str, command: Sequence[str]) -> list[str]:
    systems = plan.experiment.systems
    if backend != LocalBackend.name:
        raise UsageError("--isolate is for the local back end")
    if running := [each.name for each in systems if each.url]:
        raise UsageError(f"system {running[0]} has a `url`, which --isolate would put out of reach")
    return isolated({name: None for each in systems if each.fixed_addresses for name in each.deployed()}, command)


def catalogue() -> dict[str, list[CatalogueEntry]]:
    here = Path()
    backends = [make(here) for make in BACKENDS.values()]

    def able(*parts: Program | System) -> tuple[str, ...]:
        return tuple(each.name for each in backends if not any(preflight.refusal(each, part) for part in parts))

    def entry(kind: Kind, what: Tool | System, *parts: Program) -> CatalogueEntry:
        origin = provenance(kind, what.name)
        return CatalogueEntry(what.name, what.about, able(what, *parts), origin.source, origin.tried, origin.untried)

    tools = [tool_from(entry, name) for name, entry in entries("tools").items()]
    systems = [system_from(entry, name, here) for name, entry in entries("systems").items()]
    return {
        "tools": [entry("tools", tool) for tool in tools],
        "systems": [entry("systems", each, *each.deployed().values()) for each in systems],
    }


def _backend(name: str, plan: Plan) -> Backend:
    if name not in BACKENDS:
        raise UsageError(f"there is no back end {name!r}", hint=nearest(name, BACKENDS))
    return BACKENDS[name](plan.folder)


def _require(readiness: preflight.Readiness) -> None:
    if readiness.problems:
        first, *others = readiness.problems
        raise UsageError(first, hint=f"`resthound bench check` lists {len(others)} more" if others else None)
