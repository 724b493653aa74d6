"""Keeps a run's logs in its recording."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from resthound.capture.logs.intake import LogIntake
from resthound.model.logs import LOG_DELAY
from resthound.store.writer import RecordingWriter


@asynccontextmanager
async def awaiting_last_lines(intake: LogIntake) -> AsyncIterator[None]:
    """Leaving gives the last request time to be logged."""
    yield
    if intake.has_streams:
        await asyncio.sleep(LOG_DELAY)


@asynccontextmanager
async def keeping(intake: LogIntake, writer: RecordingWriter) -> AsyncIterator[None]:
    """Leave it only when every source has ended."""
    try:
        with intake.delivering(writer.add_logs):
            yield
    finally:
        statistics = intake.statistics()
        if (intake.has_streams or statistics["records"]) and not writer.failure:
            writer.set("log_intake", statistics)
