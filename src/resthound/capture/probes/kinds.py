"""The kinds of probe: which keys each takes, what it needs on this machine, and how it is opened."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory

from resthound.capture.probes.go import GoReader
from resthound.capture.probes.jacoco import Agent, JacocoReader
from resthound.capture.probes.reading import Probe, Reader
from resthound.capture.probes.reported import ReportReader, find_c8
from resthound.model.errors import UsageError, nearest
from resthound.model.probes import ProbeSettings

# The keys of each kind: for a service that is already running, and for one that we start. A star marks a needed one.
_KEYS = {
    "jacoco": ("*address *classes *cli", "*classes *cli agent source port"),
    "python": ("*path", "*source"),
    "go": ("*path", ""),
    "node": ("*path source", "source"),
    "lcov": ("path command", "path command"),
    "cobertura": ("path command", "path command"),
}
_ADDRESS = re.compile(r"(?:\[?([\w.:-]+?)\]?:)?(\d{1,5})")


def check_settings(settings: ProbeSettings, place: str, *, started_by_us: bool) -> None:
    kind = settings.probe
    if kind not in _KEYS:
        raise UsageError(f"{place}: there is no probe {kind!r}", hint=nearest(kind, _KEYS))
    keys = {key.lstrip("*"): key.startswith("*") for key in _KEYS[kind][started_by_us].split()}
    given = [key.name for key in fields(settings)[1:] if getattr(settings, key.name)]
    if extra := [key for key in given if key not in keys]:
        hint = f"it takes {', '.join(keys) or 'no other key'}"
        raise UsageError(f"{place}: the {kind} probe has no use for `{extra[0]}` here", hint=hint)
    if lacking := [f"`{key}`" for key, needed in keys.items() if needed and key not in given]:
        raise UsageError(f"{place}: the {kind} probe needs {' and '.join(lacking)}")
    if "command" in keys and not given:
        raise UsageError(f"{place}: the {kind} probe needs a `command` that prints a report, or the `path` of one")


def check_machine(settings: ProbeSettings, cwd: Path, place: str) -> None:
    """Raises UsageError for what this machine lacks to analyse the service's data."""
    if settings.address and not _address(settings.address):
        raise UsageError(f"{place}: address: expected HOST:PORT, got {settings.address!r}")
    for name in filter(None, (settings.cli, *settings.classes)):
        if not _path(cwd, name).exists():
            raise UsageError(f"{place}: there is no {_path(cwd, name)}")
    if settings.probe == "node" and not find_c8(cwd):
        raise UsageError(f"{place}: the node probe needs c8", hint="npm install --save-dev c8")
    program = {"jacoco": "java", "go": "go"}.get(settings.probe) or next(iter(settings.command), None)
    if program and not shutil.which(str(cwd / program) if "/" in program else program):
        raise UsageError(f"{place}: cannot run {program!r}: no such program, or it is not executable")


@contextmanager
def open_probe(service: str, settings: ProbeSettings, cwd: Path) -> Iterator[Probe]:
    """The settings are as for a service that is already running, and checked. Their paths count from `cwd`."""
    with TemporaryDirectory(prefix="resthound-probe-") as scratch, ExitStack() as held:
        yield Probe(service, _reader(settings, cwd.absolute(), Path(scratch), held))


def _reader(settings: ProbeSettings, cwd: Path, scratch: Path, held: ExitStack) -> Reader:
    path = _path(cwd, settings.path or "")
    match settings.probe:
        case "jacoco" if address := _address(settings.address or ""):
            classes = [_path(cwd, name) for name in settings.classes]
            agent = held.enter_context(Agent(*address).followed())
            return JacocoReader(agent, _path(cwd, settings.cli or ""), classes, scratch)
        case "python":
            from resthound.capture.probes.python import PythonReader  # coverage.py is slow to import

            return PythonReader(path, cwd, scratch)
        case "go":
            return GoReader(path, scratch)
        case "node":
            options = ["--reporter=text-lcov", f"--temp-directory={path}", f"--reports-dir={scratch}"]
            for folder in settings.source:
                options += ["--all", f"--src={folder}", f"--include={folder}"]
            return ReportReader((find_c8(cwd) or "c8", "report", "--check-coverage=false", *options), None, cwd)
    return ReportReader(settings.command, path if settings.path else None, cwd)


def _path(cwd: Path, name: str) -> Path:
    return Path.home() / name[2:] if name.startswith("~/") else cwd / name


def _address(text: str) -> tuple[str, int] | None:
    found = _ADDRESS.fullmatch(text)
    return (found[1] or "127.0.0.1", int(found[2])) if found and 0 < int(found[2]) < 1 << 16 else None
