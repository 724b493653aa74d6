"""Keeps a run's logs in its recording."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

from resthound.capture.logs.following import log_files, read_whole
from resthound.capture.logs.intake import LogIntake
from resthound.model.logs import LOG_DELAY
from resthound.store.writer import RecordingWriter

_DAY, _ZONE = 86400, 15 * 3600  # a time without a date falls on the epoch's first day


@asynccontextmanager
async def awaiting_last_lines(intake: LogIntake) -> AsyncIterator[None]:
    """Leaving gives the last request time to be logged."""
    yield
    if intake.is_live:
        await asyncio.sleep(LOG_DELAY)


@contextmanager
def keeping(intake: LogIntake, writer: RecordingWriter) -> Iterator[None]:
    """Leave it only when every source has ended."""
    try:
        with intake.delivering(writer.add_logs):
            yield
    finally:
        statistics = intake.statistics()
        if (intake.is_live or statistics["records"]) and not writer.failure:
            writer.set("log_intake", statistics)


def import_logs(files: Sequence[str], writer: RecordingWriter, first: float, last: float) -> None:
    """Keeps what may be from the time between the first request and the last, in any time zone."""
    intake, found = LogIntake(), 0
    with intake.delivering(writer.add_logs):
        for record in (record for file in log_files(files) for record in read_whole(file)):
            found += 1
            if record.written is None or record.written < 2 * _DAY or first - _ZONE < record.written < last + _ZONE:
                intake.add([record])
    if found and not intake.statistics()["records"]:
        intake.complain("The logs are from another day than the requests")
    writer.set("log_intake", intake.statistics())
