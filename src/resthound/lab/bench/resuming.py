"""Decides whether an experiment may go on in a folder, and what the folder's manifest then says."""

import os
import platform
import time
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

from resthound import __version__
from resthound.model.errors import UsageError
from resthound.model.experiment import Experiment, Manifest, System, Tool
from resthound.store.experiments import ExperimentFolder

_Entry = TypeVar("_Entry", Tool, System)

_REMARKS = ("about", "backends", "needs")  # they change nothing that a run does
_ELSEWHERE = "its results would not be comparable, so undo the change or give --out another folder"


def adopt(folder: ExperimentFolder, experiment: Experiment, backend: str) -> None:
    """`experiment` is free of credentials. Valid runs are never discarded, nor mixed with runs made otherwise."""
    valid = [record.run for record in folder.records() if record.valid] if folder.exists else []
    if not valid:
        versions = {"resthound": __version__, "python": platform.python_version()}
        folder.write_manifest(Manifest(experiment, backend, time.time(), versions, _hardware()))
        return
    manifest = folder.manifest()
    earlier = manifest.experiment
    for what, was, now in (
        ("seed", earlier.seed, experiment.seed),
        ("budget of requests", earlier.budget.requests, experiment.budget.requests),
        ("budget of seconds", earlier.budget.time, experiment.budget.time),
        ("back end", manifest.backend, backend),
    ):
        if was != now:
            was, now = ("unlimited" if value is None else value for value in (was, now))
            raise UsageError(f"the {what} was {was} in {folder.path}, and is now {now}", hint=_ELSEWHERE)
    if not any(system.inject for system in earlier.systems):  # then `injects` did nothing in its runs
        injecting = {tool.name for tool in experiment.tools if tool.injects}
        earlier = replace(earlier, tools=tuple(replace(each, injects=each.name in injecting) for each in earlier.tools))
    merged = replace(
        experiment,
        tools=_merged(earlier.tools, experiment.tools, {run.tool for run in valid}, folder.path),
        systems=_merged(earlier.systems, experiment.systems, {run.system for run in valid}, folder.path),
        repetitions=max(experiment.repetitions, *(run.repetition for run in valid)),
    )
    folder.write_manifest(replace(manifest, experiment=merged))


def _merged(earlier: Sequence[_Entry], now: Sequence[_Entry], used: set[str], path: Path) -> tuple[_Entry, ...]:
    """An entry that has results stays in the folder's report, even when the file no longer lists it."""
    entries = {entry.name: entry for entry in now}
    for old in earlier:
        if old.name in used:
            new = entries.setdefault(old.name, old)
            changed = [key.name for key in fields(old) if getattr(old, key.name) != getattr(new, key.name)]
            if changed := [key for key in changed if key not in _REMARKS]:
                raise UsageError(f"`{changed[0]}` of {old.name} has changed since its runs in {path}", hint=_ELSEWHERE)
    return tuple(entries.values())


def _hardware() -> dict[str, str]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return {"platform": platform.platform(), "cores": str(cores), "memory": f"{memory / 2**30:.1f} GiB"}
