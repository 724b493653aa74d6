"""Makes a recording of traffic and traces that other tools saved."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from resthound.capture import restgym
from resthound.capture.har import numbered, parse_har
from resthound.capture.hosts import select
from resthound.capture.logs.keeping import import_logs
from resthound.capture.traces.advice import with_advice
from resthound.capture.traces.files import read_spans
from resthound.capture.traces.sieve import Sieve
from resthound.files import TRAFFIC_BYTES, opening_of, read_file
from resthound.jobs.specs import open_spec
from resthound.model.api import Api, SpecSource
from resthound.model.code import CodeSample
from resthound.model.errors import UsageError
from resthound.model.http import BODY_LIMIT, Exchange
from resthound.model.traces import Span
from resthound.net.urls import BaseUrl
from resthound.spec.loading import reload
from resthound.store import schema
from resthound.store.redaction import Redactor
from resthound.store.writer import RecordingWriter, check_free

_ATTACHMENT = re.compile(r"[0-9a-f]{40}(\.[\w+-]+)?")  # Playwright names a body by its SHA-1


@dataclass(frozen=True, slots=True)
class Imported:
    exchanges: int
    traced: int  # exchanges that have spans
    spans: int
    code_samples: int
    notes: tuple[str, ...]  # what was left out, and what to set


@dataclass(frozen=True, slots=True)
class _Traffic:
    exchanges: Iterable[Exchange]
    url: str | None
    notes: tuple[str, ...]
    code_samples: Sequence[CodeSample] = ()


def import_traffic(
    source: Path | str,
    out: Path | str,
    *,
    spec: str | SpecSource | None = None,
    traces: Sequence[Path | str] = (),
    url: str | None = None,
    target: str | None = None,
    redact: Sequence[str] = (),
    overwrite: bool = False,
    logs: Sequence[Path | str] = (),
) -> Imported:
    """`source` is a HAR file or RESTgym's results.db. `out` appears, or is replaced, only if all of it succeeds."""
    source, out = Path(source), Path(out)
    check_free(out, overwrite)
    base_url = BaseUrl.parse(url) if url else None
    api, documents = (reload(spec), spec) if isinstance(spec, SpecSource) else open_spec(spec) if spec else (None, None)
    traffic = _read_traffic(source, api, base_url, target)
    spans = [span for path in traces for span in read_spans(read_file(Path(path), TRAFFIC_BYTES), str(path))]
    settings = {
        key: value for key, value in {"source": "import", "url": traffic.url, "target": target}.items() if value
    }
    redactor = Redactor(
        redact, parameters=[scheme.parameter for scheme in api.security_schemes.values()] if api else ()
    )
    with RecordingWriter.whole(out, overwrite=overwrite, settings=settings, redactor=redactor) as writer:
        if documents:
            writer.set_spec(documents)
        return _write(writer, traffic, spans if traces else None, [str(file) for file in logs])


def _read_traffic(source: Path, api: Api | None, url: BaseUrl | None, target: str | None) -> _Traffic:
    if opening_of(source).startswith(schema.SQLITE_MARK):
        samples = restgym.read_code_samples(source, target or "api")
        scaled = f"RESTgym keeps code coverage as shares, so its counts here are parts of {restgym.COVERAGE_SCALE:,}."
        return _Traffic(
            restgym.read_exchanges(source), str(url) if url else None, (scaled,) if samples else (), samples
        )
    har = parse_har(read_file(source, TRAFFIC_BYTES), str(source), partial(_beside, source))
    left_out = ", ".join(f"{count} that {reason}" for reason, count in har.left_out.items())
    if not har.exchanges:
        raise UsageError(f"{source} holds no request to import" + (f" (entries: {left_out})" if left_out else ""))
    chosen = select(har.exchanges, api, url)
    notes = (f"Entries left out: {left_out}.",) if left_out else ()
    return _Traffic(numbered(chosen.exchanges), chosen.url, chosen.notes + notes)


def _beside(har: Path, name: str) -> bytes | None:
    """Only a file in the same folder: a HAR file from elsewhere must not bring others into a recording."""
    folder = har.resolve().parent
    with suppress(OSError, ValueError):
        path = (folder / name).resolve()
        if path.parent == folder and _ATTACHMENT.fullmatch(path.name) and path.is_file():
            with path.open("rb") as file:
                return file.read(BODY_LIMIT + 1)
    return None


def _write(writer: RecordingWriter, traffic: _Traffic, spans: list[Span] | None, logs: list[str]) -> Imported:
    sieve = Sieve(capacity=math.inf, memory=math.inf)
    count, first, last = 0, math.inf, -math.inf
    for exchange in traffic.exchanges:
        count, first, last = exchange.id, min(first, exchange.started), max(last, exchange.started)
        writer.add_exchange(exchange)
        if spans is not None:
            sieve.expect(exchange, 0.0)
    if logs:
        import_logs(logs, writer, first, last)
    for sample in traffic.code_samples:
        writer.add_code_sample(sample)
    writer.add_spans(sieve.sift(spans or (), 0.0))
    intake = with_advice({"source": "files", "problems": [], **sieve.statistics()})
    notes = traffic.notes
    if notes:
        writer.set("notes", list(notes))
    if spans is not None:
        writer.set("span_intake", intake)
    if intake["advice"]:
        notes += (f"No request has a trace: {intake['advice']}.",)
    elif intake["dropped"]:
        notes += (f"Spans of other requests left out: {intake['dropped']}.",)
    return Imported(count, intake["traced"], intake["kept"], len(traffic.code_samples), notes)
