"""Reads an experiment file: names from the catalogue resolved, short forms spelt out, everything validated."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from resthound.capture.probes.kinds import check_settings
from resthound.documents import read_document
from resthound.lab.bench.catalogue import restgym, wfd
from resthound.lab.bench.catalogue.entries import Kind, entries, extended
from resthound.lab.bench.shapes import check_keys, shaped, within
from resthound.lab.bench.variables import stem_of
from resthound.model.errors import UsageError, nearest
from resthound.model.experiment import Experiment, Program, System, Tool, Tracing
from resthound.model.text import one_line, parse_duration
from resthound.model.variables import expand
from resthound.triage.payload import parse_payload
from resthound.triage.settings import PayloadSettings
from resthound.triage.strategies import STRATEGIES

# Workloads of our own have this prefix, so that no service's name can clash with theirs.
RESERVED = "bench-"

_SERVICE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")


@dataclass(frozen=True, slots=True)
class Plan:
    experiment: Experiment
    folder: Path  # where commands start, and where relative paths begin


def read_plan(path: Path) -> Plan:
    return plan_from(read_document(path), str(path), path.absolute().parent)


def plan_from(document: Any, place: str, folder: Path) -> Plan:
    if not isinstance(document, dict):
        raise UsageError(f"{place} is not an experiment", hint="it needs the keys budget, tools and systems")
    _check_text(document, place)
    document = dict(document)
    for key, durations in (("budget", ["time"]), ("timeouts", ["deploy", "stall", "drain"])):
        if isinstance(section := document.get(key), dict):
            document[key] = section | {
                name: _seconds(section[name], f"{place}: {key}: {name}") for name in durations if name in section
            }
    if "tools" in document:
        document["tools"] = [tool_from(*entry) for entry in _entries(document, "tools", place, folder)]
    if "systems" in document:
        document["systems"] = [system_from(*entry, folder) for entry in _entries(document, "systems", place, folder)]
    experiment = shaped(document, Experiment, place)
    _check_experiment(experiment, place)
    return Plan(experiment, folder)


def _check_text(value: Any, place: str) -> None:
    """No command line, environment or results file can hold a lone surrogate."""
    if isinstance(value, str) and re.search(r"[\ud800-\udfff]", value):
        raise UsageError(f"{place} holds half of a surrogate pair, which is not text")
    if isinstance(value, dict | list):
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_text(part, place)


def tool_from(entry: Mapping[str, Any], place: str) -> Tool:
    tool = shaped(_program(entry, place), Tool, place)
    _check_program(tool, place)
    if tool.injects and not tool.command:
        raise UsageError(f"{place}: `injects` needs a `command`, to add the flags to")
    return tool


def system_from(entry: Mapping[str, Any], place: str, folder: Path) -> System:
    entry = dict(entry)
    if isinstance(entry.get("auth"), str):
        entry["auth"] = read_document(folder / entry["auth"], as_written=True)
        _check_text(entry["auth"], within(place, "auth"))
    if isinstance(services := entry.get("services"), dict):
        entry["services"] = {name: _service(each, f"{place}: services: {name}") for name, each in services.items()}
    if isinstance(probes := entry.get("coverage"), dict):
        entry["coverage"] = {name: _program(each, f"{place}: coverage: {name}") for name, each in probes.items()}
    if (setup := entry.get("setup")) is not None:
        entry["setup"] = _program(setup if isinstance(setup, dict) else {"command": setup}, within(place, "setup"))
    everywhere = entry.pop("inject") if isinstance(entry.get("inject"), bool) else False
    system = shaped(entry, System, place)
    if system.target is None and len(system.services) == 1:
        system = replace(system, target=next(iter(system.services)))
    _check_system(system, place)
    if everywhere or system.inject:
        system = replace(system, inject=_injected(system, within(place, "inject")))
    return replace(system, base_path=f"/{system.base_path.strip('/')}".rstrip("/"))


def _injected(system: System, place: str) -> tuple[str, ...]:
    """By default every callee with a `ready` path, which shows that it speaks HTTP."""
    if system.url or system.chart or system.fixed_addresses:
        raise UsageError(f"{place}: callers cannot be redirected with `url`, `chart` or `fixed_addresses`")
    if system.tracing is not Tracing.SDK:
        raise UsageError(f"{place}: it needs `tracing: sdk`")
    deployed = system.deployed()
    called = {name for each in deployed.values() for name in each.calls if deployed[name].listens} - {system.target}
    for name in system.inject:
        if name not in called:
            hint = nearest(name, called) if called else None
            raise UsageError(f"{place}: {name!r} is no service with a port that the target calls", hint=hint)
    if not (names := system.inject or [name for name, each in deployed.items() if name in called and each.ready]):
        raise UsageError(f"{place}: no service in `calls` has a `ready` path", hint="list those that speak HTTP")
    return tuple(dict.fromkeys(names))


def _seconds(value: Any, place: str) -> float | None:
    try:
        return None if value is None else parse_duration(value)
    except UsageError as error:
        raise UsageError(f"{place}: {error.message}", hint=error.hint) from None


def _entries(document: Mapping[str, Any], kind: Kind, place: str, folder: Path) -> list[tuple[dict[str, Any], str]]:
    """Each entry in full, with its place."""
    listed = [document[kind]] if isinstance(document[kind], str) else document[kind]
    if not isinstance(listed, list) or not listed:
        raise UsageError(f"{place}: {kind}: expected a list with at least one entry")
    catalogue = entries(kind)
    resolved = []
    for number, entry in enumerate(listed, 1):
        if isinstance(entry, str):
            entry = {"use": entry}
        if not isinstance(entry, dict):
            raise UsageError(f"{place}: {kind}: entry {number}: expected a name or a mapping")
        if entry.keys() == {"name"}:
            entry = {"use": entry["name"]}
        if "restgym" in entry:
            path = folder / expand(str(entry["restgym"]), {}, f"{place}: {kind}: restgym")
            found = restgym.tool(path) if kind == "tools" else restgym.system(path)
            entry = extended(found, {key: value for key, value in entry.items() if key != "restgym"})
        if "wfd" in entry and kind == "systems":
            here = f"{place}: {kind}: wfd"
            found = wfd.system(folder / expand(str(entry["wfd"]), {}, here), str(entry.get("api") or ""), here)
            entry = extended(found, {key: value for key, value in entry.items() if key not in ("wfd", "api")})
        if "use" in entry:
            name = str(entry["use"])
            if name not in catalogue:
                raise UsageError(f"{place}: {kind}: the catalogue has no {name!r}", hint=nearest(name, catalogue))
            entry = extended(catalogue[name], {key: value for key, value in entry.items() if key != "use"})
        resolved.append((entry, f"{place}: {kind}: {entry.get('name') or f'entry {number}'}"))
    return resolved


def _service(entry: Any, place: str) -> Any:
    if isinstance(entry, dict) and (probe := entry.get("coverage")):
        probe = {"probe": probe} if isinstance(probe, str) else probe
        entry = entry | {"coverage": _program(probe, within(place, "coverage"))}
    return _program(entry, place)


def _program(entry: Any, place: str) -> Any:
    """`args` join the command, so that an entry can be extended without repeating it."""
    if not isinstance(entry, dict):
        return entry
    command, args = (_words(entry.get(key), within(place, key)) for key in ("command", "args"))
    if args is not None:
        if not (command and isinstance(command, list) and isinstance(args, list)):
            raise UsageError(f"{place}: args: expected a list of words, beside a `command`")
        command = [*command, *args]
    return {key: command if key == "command" else value for key, value in entry.items() if key != "args"}


def _words(value: Any, place: str) -> Any:
    """One line is split as a shell would split it."""
    try:
        return shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise UsageError(f"{place}: {str(error).lower()}") from None


def _check_experiment(experiment: Experiment, place: str) -> None:
    budget = experiment.budget
    if budget.requests is None and budget.time is None:
        raise UsageError(f"{place}: budget: it needs `requests`, `time` or both")
    for key, value, least in (
        ("budget: requests", budget.requests, 1),
        ("repetitions", experiment.repetitions, 1),
        ("parallel", experiment.parallel, 1),
        ("retries", experiment.retries, 0),
    ):
        if value is not None and value < least:
            raise UsageError(f"{place}: {key}: expected {least} or more, got {value}")
    if experiment.strategy is not None and experiment.strategy not in STRATEGIES:
        raise UsageError(
            f"{place}: strategy: there is no {experiment.strategy!r}", hint=nearest(experiment.strategy, STRATEGIES)
        )
    if any(each.inject for each in experiment.systems) and not any(tool.injects for tool in experiment.tools):
        raise UsageError(f"{place}: a system has `inject`, and no tool `injects`", hint="add the tool resthound")
    _check_names([tool.name for tool in experiment.tools], within(place, "tools"))
    _check_names([system.name for system in experiment.systems], within(place, "systems"))


def _check_names(names: list[str], place: str) -> None:
    folded = [name.casefold() for name in names]  # they become folders, and some file systems ignore case
    for name in names:
        if not (name and one_line(name) == name):
            raise UsageError(f"{place}: {name!r} cannot be a name", hint="use one short line of text")
        if folded.count(name.casefold()) > 1:
            raise UsageError(f"{place}: {name!r} is listed twice", hint="give each a `name` of its own")


def _check_program(program: Program, place: str) -> None:
    if not (program.command or program.image):
        raise UsageError(f"{place}: it needs a `command` or an `image`")
    for name in program.env:
        if not name or "=" in name:
            raise UsageError(f"{place}: env: {name!r} cannot be the name of a variable")


def _check_system(system: System, place: str) -> None:
    if bool(system.url) == bool(system.services or system.chart):
        raise UsageError(f"{place}: it needs either `services`, a `chart` or both, or else the `url` of a running one")
    if system.otlp_port is not None and not (system.url and 0 < system.otlp_port < 1 << 16):
        raise UsageError(f"{place}: otlp_port: expected a port, and only beside `url`")
    if system.values and not system.chart:
        raise UsageError(f"{place}: values: they need a `chart`")
    if not system.url and system.target is None:
        raise UsageError(f"{place}: it needs a `target`, the service that the tools talk to")
    if system.services and system.target and system.target not in system.services:
        raise UsageError(
            f"{place}: target: there is no service {system.target!r}", hint=nearest(system.target, system.services)
        )
    for name in system.also:
        if name not in system.services:
            raise UsageError(f"{place}: also: there is no service {name!r}", hint=nearest(name, system.services))
    if system.payload is not None:
        check_keys(system.payload, PayloadSettings.__dataclass_fields__, within(place, "payload"))
        parse_payload(system.payload, place)
    for name, probe in system.coverage.items():
        check_settings(probe, f"{place}: coverage: {name}", started_by_us=False)
    if system.setup:
        _check_program(system.setup, within(place, "setup"))
    for name, service in system.services.items():
        here = f"{place}: services: {name}"
        if not _SERVICE_NAME.fullmatch(name) or name.startswith(RESERVED):
            raise UsageError(
                f"{here}: this cannot be a service's name",
                hint=f"use letters, digits and . _ -, and do not start with {RESERVED}",
            )
        if (first := next(other for other in system.services if stem_of(other) == stem_of(name))) != name:
            raise UsageError(f"{here}: it would share {stem_of(name)}_URL with {first}", hint="rename one of them")
        if not system.chart:  # a chart says itself what runs
            _check_program(service, here)
        if service.port is not None and not 0 < service.port < 1 << 16:
            raise UsageError(f"{here}: port: {service.port} is not a port")
        if not service.listens and (name == system.target or service.port or service.ready):
            raise UsageError(f"{here}: with `listens: false` it cannot be the target, nor have `port` or `ready`")
        if system.fixed_addresses and service.listens and service.port is None:
            raise UsageError(f"{here}: it needs a `port`, since the system has `fixed_addresses`")
        if service.coverage:
            check_settings(service.coverage, within(here, "coverage"), started_by_us=True)
        for callee in service.calls:
            if callee not in system.services:
                raise UsageError(
                    f"{here}: calls: there is no service {callee!r}", hint=nearest(callee, system.services)
                )
