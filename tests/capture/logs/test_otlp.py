import asyncio

import aiohttp
import pytest
from opentelemetry._logs import SeverityNumber
from opentelemetry.exporter.otlp.proto.grpc._log_exporter import OTLPLogExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter as HttpExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from resthound.capture.traces.receiver import SpanReceiver
from resthound.model.logs import Level

EXPORTERS = {
    "otlp": lambda port: HttpExporter(f"http://127.0.0.1:{port}/v1/logs", compression=Compression.Gzip, timeout=100),
    "otlp_grpc": lambda port: GrpcExporter(f"127.0.0.1:{port}", insecure=True, timeout=100),
}


def receive(protocol, send):
    async def scenario():
        records = []
        receiver = SpanReceiver(**{f"{protocol}_port": 0}, drain=0, on_logs=records.extend)
        async with receiver.delivering(lambda _: None):
            return await send(receiver.ports[protocol]), records

    return asyncio.run(scenario())


@pytest.mark.parametrize("protocol", EXPORTERS)
def test_the_sdks_exception_arrives_with_its_trace(protocol):
    def emit(port):
        provider = LoggerProvider(Resource({"service.name": "stock"}), shutdown_on_exit=False)
        provider.add_log_record_processor(SimpleLogRecordProcessor(EXPORTERS[protocol](port)))
        with TracerProvider(shutdown_on_exit=False).get_tracer("t").start_as_current_span("s") as span:
            try:
                raise KeyError("price")
            except KeyError as error:
                provider.get_logger("l").emit(body="failed", severity_number=SeverityNumber.FATAL, exception=error)
        provider.shutdown()
        return f"{span.get_span_context().trace_id:032x}"

    trace_id, (record,) = receive(protocol, lambda port: asyncio.to_thread(emit, port))
    assert (record.service, record.level, record.message, record.trace_id) == ("stock", Level.ERROR, "failed", trace_id)
    assert (record.exception.type, record.exception.message) == ("KeyError", "'price'")
    assert "in emit" in record.exception.stack
    assert 0 <= record.time - record.written < 100


def test_json_is_read_and_anything_else_refused():
    body = {"kvlistValue": {"values": [{"key": "msg", "value": {"stringValue": "boom"}}]}}
    one = {"severityNumber": 17, "body": body, "traceId": "AB" * 16, "timeUnixNano": "1500000000"}
    documents = [{"resourceLogs": [{"scopeLogs": [{"logRecords": [one]}]}]}, {"resourceLogs": [7]}, []]

    async def send(port):
        async with aiohttp.ClientSession() as client:
            return [(await client.post(f"http://127.0.0.1:{port}/v1/logs", json=each)).status for each in documents]

    statuses, (record,) = receive("otlp", send)
    assert statuses == [200, 400, 400]
    assert (record.message, record.level, record.trace_id, record.written) == ("boom", Level.ERROR, "ab" * 16, 1.5)
