"""Brings a run's files to the orchestrator's disk: the recording as it grows, and any file whole or not at all."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from resthound.lab.bench.backend import ARTIFACTS, DeploymentError, Sandbox
from resthound.lab.bench.workloads import RECORDER
from resthound.store.experiments import NO_ROOM, RECORDING
from resthound.store.mirror import Mirror

_INTERVAL = 2.0  # seconds of a run that are lost with its recorder's pod


@contextmanager
def mirroring(box: Sandbox, path: Path) -> Iterator[None]:
    """Keeps a copy of the recorder's recording at `path`. A failure here is left for the last collection to tell."""
    leaving = Event()

    def follow() -> None:
        with suppress(DeploymentError, sqlite3.Error, OSError, ValueError):
            mirror, behind = Mirror(path), False
            while not leaving.wait(0 if behind else _INTERVAL):
                batch = box.recorded(RECORDER, f"{ARTIFACTS}/{RECORDING}", mirror.marks)
                behind = bool(batch) and mirror.add(batch)

    follower = Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        leaving.set()
        follower.join()


def keep(chunks: Iterable[bytes], path: Path, workload: str) -> None:
    """No chunk at all means no such file. A full disk raises OSError, since another attempt would fare no better."""
    draft = path.with_name(".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                sizes = [file.write(chunk) for chunk in chunks]
                if path.name == RECORDING:  # it must be on the disk before the run is called valid
                    file.flush()
                    os.fsync(file.fileno())
            if sizes:
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        raise DeploymentError(f"cannot collect the files of {workload}: {error}") from None
