"""A run's collected recording: whether it is whole, and what only the orchestrator can add to it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from resthound.lab.bench.blame import Sighting, casualties, killer
from resthound.model.code import CodeSample
from resthound.model.experiment import ServiceCrash
from resthound.model.logs import LogRecord
from resthound.store.mirror import PARTIAL
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter


def is_whole(path: Path) -> bool:
    """False where the last collection came too late, and left only what was copied during the run."""
    if not path.is_file():
        return False
    with Recording(path) as recording:
        return PARTIAL not in recording.settings


def add_crashes(
    path: Path, crashes: Sequence[ServiceCrash], outages: Sequence[tuple[float, float]]
) -> tuple[ServiceCrash, ...]:
    """Returns the crashes, each with the request that caused it."""
    if not crashes:
        return ()
    with Recording(path) as recording:
        sightings = [Sighting.of(exchange) for exchange in recording.exchanges()]
    explained, bystanders = [], set()
    for crash, (death, recovery) in zip(crashes, outages, strict=True):
        since = max((end for _, end in outages if end < death), default=0.0)
        culprit = killer(sightings, since, death)
        bystanders |= casualties(sightings, culprit, death, recovery)
        explained.append(replace(crash, exchange=culprit.id if culprit else None))
    killers = {crash.exchange: crash.service for crash in reversed(explained) if crash.exchange}
    with RecordingWriter.appending(path) as writer:
        writer.set("crashes", sorted(killers))
        writer.set("crashed_services", {str(exchange): service for exchange, service in killers.items()})
        writer.set("casualties", sorted(bystanders - killers.keys()))
    return tuple(explained)


def add_code_samples(path: Path, samples: Sequence[CodeSample]) -> None:
    if samples and path.is_file():
        with RecordingWriter.appending(path) as writer:
            for sample in samples:
                writer.add_code_sample(sample)


def add_logs(path: Path, records: Sequence[LogRecord]) -> None:
    if records and path.is_file():
        with RecordingWriter.appending(path) as writer:
            writer.add_logs(records)
