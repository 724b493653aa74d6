"""The server's data folder: `experiments/<id>/{entry.json, files/, results/, log}`.

Everything appears or changes by a rename, so the folder is whole after any kind of death.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import IO

import msgspec

from resthound.files import read_file, replace_file
from resthound.lab.bench.plan import plan_from
from resthound.lab.server.archives import Limits, TooLarge, inside, unpack
from resthound.lab.server.attachments import auth_files, normal
from resthound.lab.server.protocol import State, Status
from resthound.model.errors import UsageError
from resthound.model.experiment import Ending, RunRecord
from resthound.model.text import one_line
from resthound.spec.documents import parse_document
from resthound.store.experiments import ExperimentFolder

_MOST_RUNS = 100_000  # each status lists them all in memory
_ENTRY = "entry.json"


class Unknown(UsageError):
    """No experiment has this id."""


class Conflict(UsageError):
    """The experiment's state does not allow it."""


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    name: str
    file: str  # the experiment file, within `files/`
    runs: int
    submitted: float
    state: State = State.QUEUED
    reason: str = ""


class Submissions:
    def __init__(self, path: Path, limits: Limits) -> None:
        self.path = path.absolute()
        self.limits = limits
        self.incoming = self.path / "incoming"
        self._experiments = self.path / "experiments"
        self._numbering = Lock()
        self._unsaved: dict[int, Entry] = {}

    @contextmanager
    def owned(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / "server.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(f"another server uses {self.path}", hint="give --data another folder") from None
            for folder in (self.incoming, self._experiments):
                folder.mkdir(mode=0o700, exist_ok=True)  # uploads hold credentials
            for abandoned in self.incoming.glob("upload-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            yield

    def add(self, upload: IO[bytes], *, packed: bool, file: str, name: str | None) -> Entry:
        """`upload` is an archive that holds `file`, or else that file alone. Nothing is kept of a bad one."""
        with tempfile.TemporaryDirectory(prefix="upload-", dir=self.incoming) as scratch:
            draft = Path(scratch) / "draft"
            (files := draft / "files").mkdir(parents=True)
            if packed:
                unpack(upload, files, self.limits)
            else:
                file = "experiment.yaml"
                (files / file).write_bytes(upload.read())
            runs = _count_runs(files, file)
            with self._numbering:
                number = max(self._numbers(), default=0) + 1
                entry = Entry(number, one_line(name or file), file, runs, time.time())
                _write(draft, entry)
                self._unsaved.pop(number, None)  # of one whose folder was deleted to make room
                draft.rename(self._home(number))
        return entry

    def entry(self, number: int) -> Entry:
        try:
            saved = msgspec.json.decode((self._home(number) / _ENTRY).read_bytes(), type=Entry)
            return self._unsaved.get(number, saved)
        except FileNotFoundError:
            raise Unknown(f"there is no experiment {number}", hint="`resthound bench status` lists them") from None
        except (OSError, msgspec.DecodeError) as error:
            return Entry(number, "", "", 0, 0.0, State.FAILED, f"its {_ENTRY} cannot be read: {error}")

    def entries(self) -> list[Entry]:
        found = []
        for number in self._numbers():
            with suppress(Unknown):  # someone is removing its folder
                found.append(self.entry(number))
        return found

    def save(self, entry: Entry) -> None:
        _write(self._home(entry.id), entry)
        self._unsaved.pop(entry.id, None)

    def remember(self, entry: Entry) -> None:
        """In place of saving it, while the disk is full."""
        self._unsaved[entry.id] = entry

    def experiment_file(self, entry: Entry) -> Path:
        return self._home(entry.id) / "files" / entry.file

    def results(self, entry: Entry) -> ExperimentFolder:
        return ExperimentFolder(self._home(entry.id) / "results")

    def log(self, entry: Entry) -> Path:
        return self._home(entry.id) / "log"

    def last_words(self, entry: Entry) -> str:
        with suppress(OSError, IndexError), self.log(entry).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 8192))
            return one_line(log.read().splitlines()[-1].decode(errors="replace"), 1000)
        return ""

    def status(self, entry: Entry) -> Status:
        ended = [record for record in self._records(entry) if record.ending is not Ending.UNFINISHED]
        valid = sum(record.valid for record in ended)
        progress = self.last_words(entry) if entry.state is State.RUNNING else ""
        counts = (entry.runs, valid, len(ended) - valid)
        return Status(entry.id, entry.name, entry.state, entry.reason, entry.submitted, *counts, progress)

    def exportable(self, entry: Entry) -> list[Path]:
        """The results' plain files. While it runs, only those of valid runs, since the others still change."""
        results = self.results(entry)
        if not results.exists:
            raise Conflict(f"experiment {entry.id} has no results: it is {entry.state}", hint=entry.reason or None)
        if entry.state.ended:
            paths = [path for top in results.path.glob("[!.]*") for path in (top, *top.rglob("*"))]
        else:
            settled = (results.run_folder(record.run) for record in self._records(entry) if record.valid)
            paths = [results.path / "experiment.json", *(path for run in settled for path in run.rglob("*"))]
        root = results.path.resolve()
        return sorted(path for path in paths if path.is_file() and path.resolve().is_relative_to(root))

    def _records(self, entry: Entry) -> list[RunRecord]:
        try:
            return self.results(entry).records()
        except UsageError:  # not begun, or damaged, which the worker reports
            return []

    def _home(self, number: int) -> Path:
        return self._experiments / str(number)

    def _numbers(self) -> list[int]:
        return sorted(int(home.name) for home in self._experiments.iterdir() if home.name.isdecimal())


def _count_runs(files: Path, file: str) -> int:
    path = inside(files, file)
    if not os.path.isfile(path):  # noqa: PTH113 (any text is fine here)
        raise UsageError(f"the upload holds no file {one_line(file)!r}")
    document = parse_document(read_file(path), file)
    for name in auth_files(document):
        named = normal(path.parent / name)
        if not (named.is_relative_to(files) and os.path.isfile(named)):  # noqa: PTH113 (any text is fine here)
            raise UsageError(f"{file}: auth: the upload holds no file {one_line(name)!r}", hint="use a relative path")
    experiment = plan_from(document, file, path.parent).experiment
    runs = experiment.repetitions * len(experiment.tools) * len(experiment.systems)
    if runs > _MOST_RUNS:
        raise TooLarge(f"{file} has more than {_MOST_RUNS:,} runs")
    return runs


def _write(home: Path, entry: Entry) -> None:
    replace_file(home / _ENTRY, msgspec.json.encode(entry))
