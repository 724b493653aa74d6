"""A recorded run of a test suite: joins its processes' recordings into one, and measures it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from resthound.coverage.thresholds import parse_thresholds
from resthound.jobs.coverage import measure_coverage
from resthound.jobs.specs import open_spec
from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.net.urls import BaseUrl
from resthound.report.coverage_text import coverage_text
from resthound.store.reader import Recording
from resthound.store.writer import RecordingWriter, check_free


@dataclass(frozen=True, slots=True)
class SuiteSettings:
    out: Path | None = None  # an earlier recording there is replaced
    spec: str | None = None
    url: str | None = None
    fail_under: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SuiteResult:
    text: str
    problems: tuple[str, ...]  # each fails the run


class Suite:
    def __init__(self, settings: SuiteSettings) -> None:
        """Refuses wrong settings before any test has run."""
        self._out = settings.out
        self._thresholds = parse_thresholds(settings.fail_under)
        if self._thresholds and not settings.spec:
            raise UsageError("coverage needs a spec", hint="give --resthound-spec")
        self._stored = {"source": "record"} | ({"url": str(BaseUrl.parse(settings.url))} if settings.url else {})
        if self._out is not None:
            _check_replaceable(self._out)
        opened = open_spec(settings.spec) if settings.spec else None
        self._spec = opened[1] if opened else None
        self.credential_names = [scheme.parameter for scheme in opened[0].security_schemes.values()] if opened else []

    def finish(self, parts: Sequence[Path]) -> SuiteResult:
        path = self._out or parts[0].with_name("joined")
        count, whole = self._join(parts, path)
        text = f"Recorded {count} request{'s' * (count != 1)}{f' in {one_line(str(path))}' if self._out else ''}.\n"
        if not whole:
            text += "Some requests are missing: a process crashed, or could not write to the temporary folder.\n"
        if self._spec is None:
            return SuiteResult(text, ())
        measured = measure_coverage([path])
        return SuiteResult(text + coverage_text(measured.coverage), measured.shortfalls(self._thresholds))

    def _join(self, parts: Sequence[Path], path: Path) -> tuple[int, bool]:
        """One part after another, not by time: workers with a server each would seem to change each other's data."""
        count, whole = 0, True
        with RecordingWriter.whole(path, overwrite=True, settings=self._stored) as writer:
            if self._spec is not None:
                writer.set_spec(self._spec)
            for part in parts:
                with Recording(part) as recording:
                    whole = whole and recording.settings.get("exchanges") == recording.count
                    for exchange in recording.exchanges():
                        count += 1
                        writer.add_exchange(replace(exchange, id=count))
        return count, whole


def _check_replaceable(path: Path) -> None:
    """In `pytest --resthound test_api.py` the flag takes the test file as its value."""
    try:
        check_free(path, overwrite=True)
    except UsageError as error:
        raise UsageError(error.message, hint="write --resthound=suite.rec") from None
