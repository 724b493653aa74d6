"""Finds the files that must travel with an experiment file. The rest of its folder stays at home."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from resthound.documents import read_document
from resthound.lab.bench.plan import Plan, plan_from
from resthound.lab.bench.specs import SpecOpener
from resthound.model.errors import UsageError
from resthound.model.experiment import Program, System
from resthound.model.variables import expand
from resthound.net.urls import is_url
from resthound.store.experiments import ExperimentFolder

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".sh", ".rb")


def attachments(experiment: Path, open_spec: SpecOpener, extra: Iterable[Path] = ()) -> list[Path]:
    """Absolute paths, the experiment's first. What it names by an absolute path is expected on the server."""
    file = normal(experiment)
    document = read_document(experiment)
    plan = plan_from(document, str(experiment), file.parent)
    named = [file, *(plan.folder / name for name in auth_files(document)), *_of_plan(plan, open_spec)]
    for path in extra:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        named += _whole(path)
    return list(dict.fromkeys(map(normal, named)))


def auth_files(document: Any) -> list[str]:
    """From the document, since a plan holds only what these files say."""
    systems = document.get("systems") if isinstance(document, dict) else None
    entries = [entry for entry in systems if isinstance(entry, dict)] if isinstance(systems, list) else []
    return [entry["auth"] for entry in entries if isinstance(entry.get("auth"), str)]


def normal(path: Path) -> Path:
    """Absolute and without `..`, but with links left, so that each file keeps the name that it is used by."""
    return Path(os.path.normpath(path.absolute()))


def _of_plan(plan: Plan, open_spec: SpecOpener) -> Iterator[Path]:
    for tool in plan.experiment.tools:
        yield from _of_program(tool, plan.folder)
    for system in plan.experiment.systems:
        yield from _of_system(system, plan.folder, open_spec)


def _of_system(system: System, folder: Path, open_spec: SpecOpener) -> Iterator[Path]:
    for program in filter(None, (*system.deployed().values(), system.setup)):
        yield from _of_program(program, folder, system.env.values())
    for probe in system.probes().values():
        yield from _all_named((*probe.classes, probe.cli, probe.agent), folder)
        yield from _of_program(Program(command=probe.command), folder)
    yield from _all_named([system.chart, system.dictionary], folder)
    if spec := _named(system.spec, folder):
        yield from (Path(place) for place in open_spec(str(spec))[1].documents if not is_url(place))
    elif not (system.spec.startswith(("/", "$")) or is_url(system.spec)):
        raise UsageError(f"system {system.name}: spec: there is no file {folder / system.spec}")


def _of_program(program: Program, folder: Path, shared: Iterable[str] = ()) -> Iterator[Path]:
    requirements = (each.removeprefix("-r").removeprefix("-e").strip().partition("[")[0] for each in program.pip)
    needs = (each for each in program.needs if os.sep in each)  # the others are programs
    yield from _all_named((*requirements, *needs, *program.mounts.values()), folder)
    cwd = _named(program.cwd, folder) if program.cwd else folder
    if cwd is None:
        return
    words = [*program.command, *program.env.values(), *shared]
    words += [word.partition("=")[2] for word in words]
    for flag, module in zip(program.command, program.command[1:], strict=False):
        if flag == "-m":
            words += [package := module.partition(".")[0], f"{package}.py"]
    for path in (cwd, *filter(None, (_named(word, cwd) for word in words))):
        # `.` and `..` are too easily meant otherwise to send all that lies around the experiment.
        if not folder.is_relative_to(path):
            yield from _whole(path)
        if path.suffix in _SCRIPTS:  # it may import its neighbours
            yield from (file for file in sorted(path.parent.glob(f"[!.]*{path.suffix}")) if _plain(file, path.parent))


def _all_named(texts: Iterable[str | None], folder: Path) -> Iterator[Path]:
    for text in texts:
        if text and (path := _named(text, folder)):
            yield from _whole(path)


def _named(text: str, folder: Path) -> Path | None:
    with suppress(UsageError):  # a variable of the run or of the server
        text = expand(text, {}, "")
        if text and not text.startswith("/") and os.path.exists(folder / text):  # noqa: PTH110 (any text is fine here)
            return normal(folder / text)
    return None


def _whole(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for parent, folders, files in os.walk(path):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not _left_out(here / name))
        yield here
        yield from (here / name for name in sorted(files) if not name.startswith(".") and _plain(here / name, path))


def _left_out(folder: Path) -> bool:
    generated = (folder / "pyvenv.cfg").exists() or ExperimentFolder(folder).exists
    return generated or folder.name.startswith(".") or folder.name == "__pycache__"


def _plain(file: Path, folder: Path) -> bool:
    """A link that nobody named must not carry off a file from elsewhere."""
    return file.is_file() and file.resolve().is_relative_to(folder.resolve())
