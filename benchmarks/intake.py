"""Spans per CPU second of `resthound record`, from the socket to the file: decoded, matched, masked and committed.

The peer does the least that a receiver can: it decodes with the format's usual library, and inserts into SQLite.
"""

import json
import sqlite3
import time
from contextlib import closing
from hashlib import blake2b
from http.client import HTTPConnection

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.measuring import RESTHOUND, Figure, listening
from benchmarks.traffic import quick_server, send
from resthound.store.reader import Recording
from tests.support.servers import free_port
from tests.support.spans import otlp_json, otlp_protobuf, otlp_span, zipkin_span

TRACES, SPANS_EACH, BATCH = 10_000, 5, 500
REPEATED = {
    "http.request.method": "GET",
    "http.response.status_code": 200,
    "http.route": "/orders/{id}",
    "url.scheme": "http",
    "server.address": "orders",
    "server.port": 8080,
    "network.protocol.version": "1.1",
    "user_agent.original": "resthound",
}


def scattered(key, digits):
    """Real ids are random, which an index finds harder than a count."""
    return blake2b(repr(key).encode(), digest_size=digits // 2).hexdigest()


def traceparent(number):
    return f"traceparent: 00-{scattered(number, 32)}-{scattered((number, 0), 16)}-01\r\n"


def attributes(number, own):
    return REPEATED | {"url.path": f"/orders/{number}/{own}", "client.port": number * SPANS_EACH + own}


def as_otlp(number, own):
    ids = {"traceId": scattered(number, 32), "spanId": scattered((number, own), 16)}
    start = 1_800_000_000 * 10**9 + number * 10**6 + own * 1000
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 500)}
    return otlp_span(parent=scattered((number, own - 1), 16), kind=3 - own % 2, attributes=attributes(number, own)) | (
        ids | times
    )


def as_zipkin(number, own):
    ids = {"traceId": scattered(number, 32), "id": scattered((number, own), 16)}
    tags = {key: str(value) for key, value in attributes(number, own).items()}
    return zipkin_span(parent=scattered((number, own - 1), 16), kind=("CLIENT", "SERVER")[own % 2], tags=tags) | ids


def spans_in(document):
    return [span for each in document["resourceSpans"] for scope in each["scopeSpans"] for span in scope["spans"]]


# For each form its path, its media type, how a batch is written, and how the peer reads one.
FORMS = {
    "OTLP protobuf": (
        "/v1/traces",
        "application/x-protobuf",
        lambda ids: otlp_protobuf(*(as_otlp(*each) for each in ids)),
        lambda body: spans_in(MessageToDict(TracesData.FromString(body))),
    ),
    "OTLP JSON": (
        "/v1/traces",
        "application/json",
        lambda ids: json.dumps(otlp_json(*(as_otlp(*each) for each in ids))).encode(),
        lambda body: spans_in(json.loads(body)),
    ),
    "Zipkin JSON": (
        "/api/v2/spans",
        "application/json",
        lambda ids: json.dumps([as_zipkin(*each) for each in ids]).encode(),
        json.loads,
    ),
}


def ours(path, media_type, bodies, traces, upstream, out):
    """The CPU seconds, and the number of spans in the file."""
    port, otlp = free_port(), free_port()
    command = [*RESTHOUND, "record", "--url", f"http://127.0.0.1:{upstream}", "--listen", port, "--out", out]
    with listening([*command, "--otlp-port", otlp, "--drain", 0], port, out.with_suffix(".log")) as recorder:
        send(port, range(traces), 8, traceparent)
        time.sleep(0.5)  # for the last commit
        before = recorder.cpu_so_far()
        with closing(HTTPConnection("127.0.0.1", otlp)) as exporter:
            for body in bodies:
                exporter.request("POST", path, body, {"Content-Type": media_type})
                exporter.getresponse().read()
        time.sleep(0.5)
        spent = recorder.cpu_so_far() - before
        recorder.stop()
    with Recording(out) as recording:
        return spent, recording.span_count


def plain_rate(read, bodies, out):
    with closing(sqlite3.connect(out)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE spans (trace, span); CREATE INDEX by_trace ON spans (trace)"
        )
        before = time.process_time()
        for body in bodies:
            with database:
                rows = ((span["traceId"], json.dumps(span)) for span in read(body))
                database.executemany("INSERT INTO spans VALUES (?, ?)", rows)
        return database.total_changes / (time.process_time() - before)


def measure(options, folder):
    traces = round(TRACES * options.scale)
    ids = [(number, own) for number in range(traces) for own in range(1, SPANS_EACH + 1)]
    lost = 0
    with quick_server(folder / "server") as upstream:
        for name, (path, media_type, write, read) in FORMS.items():
            bodies = [write(ids[at : at + BATCH]) for at in range(0, len(ids), BATCH)]
            spent, stored = ours(path, media_type, bodies, traces, upstream, folder / f"{name}.rec")
            theirs = None if options.alone else plain_rate(read, bodies[: len(bodies) // 3 + 1], folder / f"{name}.db")
            lost += len(ids) - stored
            yield Figure(name, stored / spent, "spans per CPU second", "a plain receiver", theirs, at_least=30_000)
    yield Figure("lost", lost, "spans", at_most=0)
