"""When a record was written, by our clock. Its service's may be off, and its output may have been held back."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from resthound.model.logs import LOG_DELAY, LogRecord
from resthound.triage.logs.flights import Timeline

_FINE = 0.011  # a clock that ticks this often tells requests apart
_ZONE_STEP, _ZONES, _DAY = 900, 56, 86400  # zones differ by quarters of an hour, up to 14 hours from UTC
_SAMPLE = 200


class Window(NamedTuple):
    earliest: float
    latest: float
    stated: bool  # by the record. Otherwise it is when it arrived, and it may have been written before


def windows(records: Sequence[LogRecord], failures: Timeline) -> list[Window | None]:
    """None for a record with no time at all."""
    by_service: defaultdict[str, list[LogRecord]] = defaultdict(list)
    for record in records:
        if record.written is not None and (record.tick < _FINE or not record.time):
            by_service[record.service].append(record)
    offsets = {service: _offset(stamped, failures) for service, stamped in by_service.items()}
    return [_window(record, offsets.get(record.service, 0.0)) for record in records]


def _window(record: LogRecord, offset: float) -> Window | None:
    if record.written is not None:
        stated = Window(record.written + offset, record.written + offset + record.tick, stated=True)
        if not record.time or record.tick < _FINE or record.time > stated.latest + LOG_DELAY:
            return stated
    return Window(record.time, record.time, stated=False) if record.time else None


def _offset(records: list[LogRecord], failures: Timeline) -> float:
    """Of those that could be true, the one that puts most errors into failing requests."""
    if delays := [record.time - record.written for record in records if record.time and record.written is not None]:
        # The least delay is the clock's error or the transport's. Nothing arrives before it is written.
        choices = [min(delays)] if min(delays) < 0 else [0.0, min(delays)]
    else:
        undated = failures.flights and (records[0].written or 0) < 2 * _DAY
        day = failures.flights[0].start // _DAY * _DAY if undated else 0.0
        choices = [day + step * _ZONE_STEP for step in sorted(range(-_ZONES, _ZONES + 1), key=abs)]
    errors = [record for record in records if record.is_error]
    sample = errors[:: len(errors) // _SAMPLE + 1]

    def fit(offset: float) -> int:
        times = (((record.written or 0) + offset, record.tick) for record in sample)
        return sum(failures.any_during(time - 0.02, time + tick) for time, tick in times)

    return max(choices, key=fit)
