"""Operations whose producer only the traces reveal, on a server with SQLite and OpenTelemetry's own instrumentation."""

import json
import sqlite3
import threading
from contextlib import closing
from uuid import uuid4

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.sqlite3 import SQLite3Instrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from resthound.jobs.sessions import Connection
from resthound.jobs.testing import TestSettings, run_tests
from resthound.jobs.tracing import TraceSettings
from tests.support.library import body, document, parameter
from tests.support.servers import free_port, reply, serving

OK = {"responses": {"200": {"description": ""}}}
PASS = {"type": "object", "required": ["pass"], "properties": {"pass": {"type": "string"}}}
DECOYS = ("/fruit", "/boats", "/lamps", "/songs", "/tents", "/coins")
PATHS = {path: {"post": OK} for path in (*DECOYS, "/checkout")} | {
    "/tracking/{slip}": {"get": {"parameters": [parameter("slip", "path")], **OK}},
    "/gate": {"post": {"requestBody": body(PASS) | {"required": True}, **OK}},
}


class Parcels:
    """`/checkout` stores a parcel, and no name ties its `waybill` to what the other two operations ask for."""

    def __init__(self, provider, connection):
        self.tracer, self.lock = provider.get_tracer("parcels"), threading.Lock()
        for table in ("parcels", *(path[1:] for path in DECOYS)):
            connection.execute(f"CREATE TABLE {table} (key TEXT)")
        self.database = SQLite3Instrumentor.instrument_connection(connection, tracer_provider=provider)

    def __call__(self, request):
        context = TraceContextTextMapPropagator().extract({"traceparent": request.header("traceparent") or ""})
        with self.lock, self.tracer.start_as_current_span(request.method, context, SpanKind.SERVER):
            return self.answer(request, self.database.cursor())

    def answer(self, request, cursor):
        if request.path in (*DECOYS, "/checkout"):
            table, key = request.path[1:].replace("checkout", "parcels"), uuid4().hex
            cursor.execute(f"INSERT INTO {table} VALUES (?)", [key])
            return reply(200, {"waybill": key, "seal": uuid4().hex})
        sent = request.json()
        key = sent.get("pass") if isinstance(sent, dict) else request.path.rpartition("/")[2]
        cursor.execute("SELECT key FROM parcels WHERE key = ?", [ascii(key)[1:-1]])
        return reply(200 if cursor.fetchone() else 404, {})


def reached(folder, seed, *without):
    port, provider = free_port(), TracerProvider()
    exporter = OTLPSpanExporter(f"http://127.0.0.1:{port}/v1/traces", timeout=1)
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=20))
    (folder / "openapi.json").write_text(json.dumps(document(PATHS)))
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        with serving(Parcels(provider, database)) as url:
            connection = Connection(url, tracing=TraceSettings(otlp_port=port))
            choices = {"budget": 600, "seed": seed, "without": without, "force": True}
            summary = run_tests(TestSettings(str(folder / "openapi.json"), connection, folder / "r.rec", **choices))
        provider.shutdown()
    return summary.summary.operations_2xx


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_404_after_a_select_leads_to_the_operation_that_inserts(tmp_path, seed):
    assert reached(tmp_path, seed) == len(PATHS)


def test_without_traces_it_takes_luck(tmp_path):
    assert any(reached(tmp_path, seed, "traces") < len(PATHS) for seed in (1, 2, 3))
