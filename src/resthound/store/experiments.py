"""The experiment folder: `experiment.json`, and `runs/<id>/{run.json, recording.rec, logs/, artifacts/}`.

Documents are replaced atomically, so the folder can be read at any moment, and after any kind of death.
"""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from resthound.files import replace_file
from resthound.model.errors import UsageError
from resthound.model.experiment import Manifest, Run, RunRecord

FORMAT = 1
RECORDING = "recording.rec"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_MANIFEST = "experiment.json"
_RECORD = "run.json"
_LOCK = ".lock"
_EARLIER = "attempts"

T = TypeVar("T")


class ExperimentFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)

    @property
    def exists(self) -> bool:
        return (self.path / _MANIFEST).is_file()

    def manifest(self) -> Manifest:
        if not self.exists:
            raise UsageError(f"{self.path} is not an experiment folder", hint="`resthound bench run --out` makes one")
        return _read(self.path / _MANIFEST, Manifest)

    def records(self) -> list[RunRecord]:
        """Of every run that has begun, in the experiment's order."""
        return [record for run in self.manifest().experiment.runs() if (record := self.record(run))]

    def record(self, run: Run) -> RunRecord | None:
        path = self.run_folder(run) / _RECORD
        return _read(path, RunRecord) if path.is_file() else None

    def run_folder(self, run: Run) -> Path:
        return self.path / "runs" / run.id

    def recording(self, run: Run) -> Path:
        return self.run_folder(run) / RECORDING

    def logs(self, run: Run) -> Path:
        return self.run_folder(run) / "logs"

    def artifacts(self, run: Run) -> Path:
        return self.run_folder(run) / "artifacts"

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Makes the folder if need be, and keeps every other writer out. The lock ends with its process."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not self.exists and any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise UsageError(f"{self.path} holds other files", hint="give --out a new or an empty folder")
            lock = (self.path / _LOCK).open("w")
        except OSError as error:
            raise UsageError(f"cannot use {self.path} as a folder: {error.strerror}") from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(
                    f"another experiment is running in {self.path}", hint="wait for it, or give --out another folder"
                ) from None
            try:
                yield
            except OSError as error:
                if error.errno not in NO_ROOM:
                    raise
                raise UsageError(
                    f"{error.filename or self.path}: {os.strerror(error.errno).lower()}",
                    hint="finished runs are kept; make room, and resume",
                ) from None

    def write_manifest(self, manifest: Manifest) -> None:
        _write(self.path / _MANIFEST, msgspec.to_builtins(manifest))

    def write_record(self, record: RunRecord) -> None:
        _write(self.run_folder(record.run) / _RECORD, {"valid": record.valid, **msgspec.to_builtins(record)})

    def set_aside(self, run: Run, attempt: int) -> None:
        """Moves what an attempt left to `attempts/<number>/`, out of the way of the next."""
        folder = self.run_folder(run)
        earlier = folder / _EARLIER / str(attempt)
        earlier.mkdir(parents=True, exist_ok=True)
        for entry in list(folder.iterdir()):
            if entry.name not in (_RECORD, _EARLIER):
                shutil.rmtree(earlier / entry.name, ignore_errors=True)
                entry.replace(earlier / entry.name)


def _read(path: Path, kind: type[T]) -> T:
    try:
        document = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if msgspec.convert(document.get("format"), int) > FORMAT:
            raise UsageError(f"{path} was written by a newer Resthound", hint="upgrade to read it")
        return msgspec.convert(document, kind)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None


def _write(path: Path, document: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, msgspec.json.format(msgspec.json.encode({"format": FORMAT, **document})) + b"\n")
