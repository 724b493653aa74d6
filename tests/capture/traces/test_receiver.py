import asyncio
import gzip
import json
import socket

import aiohttp
import grpc
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.exporter.zipkin.json import ZipkinExporter

from resthound.capture.traces import listeners
from resthound.capture.traces.receiver import SpanReceiver
from resthound.jobs.tracing import TraceSettings
from resthound.model.errors import UsageError
from resthound.net import loop
from tests.support.spans import (
    assert_failed_in_stock,
    fail_in_stock,
    otlp_json,
    otlp_protobuf,
    otlp_span,
    sent,
    span_id,
    until,
    zipkin_span,
)

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
GZIP = {"Content-Encoding": "gzip"}
EXPORTERS = {
    "otlp": lambda port: HttpExporter(f"http://127.0.0.1:{port}/v1/traces", compression=Compression.Gzip, timeout=100),
    "otlp_grpc": lambda port: GrpcExporter(
        f"127.0.0.1:{port}", insecure=True, compression=grpc.Compression.Gzip, timeout=100
    ),
    "zipkin": lambda port: ZipkinExporter(endpoint=f"http://127.0.0.1:{port}/api/v2/spans", timeout=100),
}


def receive(*posts):
    """Posts each (path, body, headers), and gives the replies, the spans of request 1 and the statistics."""

    async def scenario():
        receiver, replies, got = SpanReceiver(otlp_port=0, drain=0), [], []
        async with receiver.delivering(got.extend), aiohttp.ClientSession() as client:
            receiver.expect(sent(1))
            for path, body, headers in posts:
                data = body if isinstance(body, bytes) else json.dumps(body)
                reply = await client.post(
                    f"http://127.0.0.1:{receiver.ports['otlp']}{path}", data=data, headers=headers
                )
                replies.append((reply.status, reply.content_type, await reply.read()))
        return replies, got, receiver.statistics()

    return asyncio.run(scenario())


@pytest.mark.parametrize("protocol", EXPORTERS)
def test_the_real_sdk_exports_to_us(protocol, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    async def scenario():
        receiver, got = SpanReceiver(**{f"{protocol}_port": 0}, drain=100), []
        async with receiver.delivering(got.extend):
            await asyncio.to_thread(fail_in_stock, lambda: EXPORTERS[protocol](receiver.ports[protocol]), 1)
            receiver.expect(sent(1))
        return got

    assert_failed_in_stock(asyncio.run(scenario()))


def test_replies_are_in_the_requests_encoding():
    replies, got, _ = receive(
        ("/v1/traces", otlp_protobuf(otlp_span(own=1)), PROTOBUF),
        ("/v1/traces", gzip.compress(json.dumps(otlp_json(otlp_span(own=2))).encode()), JSON | GZIP),
        ("/v1/traces", b"", PROTOBUF),
        ("/api/v2/spans", gzip.compress(json.dumps([zipkin_span(own=3)]).encode()), JSON | GZIP),
    )
    empty = (200, "application/x-protobuf", b"")
    assert replies[:3] == [empty, (200, "application/json", b"{}"), empty]
    assert replies[3][0] == 202
    assert [span.span_id for span in got] == [span_id(1), span_id(2), span_id(3)]


def test_zipkin_protobuf_is_received():
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    span = field(1, bytes.fromhex(sent(1).trace_id)) + field(3, bytes.fromhex(span_id(7))) + b"\x20\x01"
    span += b"\x31" + (1000).to_bytes(8, "little") + b"\x38\x05" + field(8, field(1, b"web"))
    span += field(9, field(2, bytes([192, 0, 2, 1])) + b"\x20\x50") + field(11, field(1, b"error") + field(2, b"lost"))
    _, [got], _ = receive(("/api/v2/spans", field(1, span), PROTOBUF))
    assert (got.service, got.kind, got.start, got.end) == ("web", "client", 1_000_000, 1_005_000)
    assert (got.peer, got.error, got.message) == ("192.0.2.1:80", True, "lost")


def test_spans_without_ids_are_a_partial_success():
    [reply], got, _ = receive(("/v1/traces", otlp_json(otlp_span(), otlp_span(own=0)), JSON))
    assert (reply[0], json.loads(reply[2])["partialSuccess"]["rejectedSpans"], len(got)) == (200, "1", 1)


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        ("/v1/traces", b"\xff\xff", PROTOBUF, 400, "not valid OTLP protobuf"),
        ("/v1/traces", b"{", JSON, 400, "not valid JSON"),
        ("/v1/traces", {"resourceSpans": [7]}, JSON, 400, "not valid OTLP JSON"),
        ("/v1/traces", gzip.compress(b"{}")[:-9], JSON | GZIP, 400, "damaged"),
        ("/v1/traces", b" " * 5000, JSON, 413, "larger than"),
        ("/v1/traces", gzip.compress(b" " * 5000), JSON | GZIP, 413, "unpacks to more than"),
        ("/v1/traces", b"{}", {"Content-Type": "text/plain"}, 415, "Content-Type"),
        ("/v1/traces", b"{}", JSON | {"Content-Encoding": "zstd"}, 415, "use gzip"),
        ("/", b"{}", JSON, 404, "spans go to /v1/traces"),
        ("/api/v2/spans", {"not": "a list"}, JSON, 400, "list of spans"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_batches_are_refused_and_explained(monkeypatch, path, body, headers, status, words):
    monkeypatch.setattr(listeners, "SIZE_LIMIT", 4096)
    [reply], _, statistics = receive((path, body, headers))
    message = Status.FromString(reply[2]).message if headers == PROTOBUF else json.loads(reply[2])["message"]
    assert reply[0] == status
    assert words in message
    assert words in statistics["advice"]


def test_other_signals_are_accepted_and_dropped():
    replies, got, statistics = receive(("/v1/metrics", b"\x0a\x00", PROTOBUF), ("/v1/logs", {}, JSON))
    assert ([reply[0] for reply in replies], got) == ([200, 200], [])
    assert statistics["advice"] == "logs and metrics came, but no spans; set OTEL_TRACES_EXPORTER=otlp"


def test_advice_says_what_was_seen_and_what_to_set():
    statistics = receive()[2]
    assert f"OTEL_EXPORTER_OTLP_ENDPOINT={statistics['listening']['otlp']} " in statistics["advice"]
    advice = receive(("/v1/traces", otlp_json(otlp_span(9), service="stock"), JSON))[2]["advice"]
    assert "from stock" in advice
    assert "OTEL_PROPAGATORS" in advice
    foreign = otlp_span(9, attributes={"guid:x-request-id": "theirs"})
    assert "preserve_external_request_id" in receive(("/v1/traces", otlp_json(foreign), JSON))[2]["advice"]


def test_grpc_sent_to_the_http_port_is_explained_quietly(capfd):
    async def scenario():
        receiver = SpanReceiver(otlp_port=0, drain=0)
        async with receiver.delivering(pytest.fail):
            receiver.expect(sent(1))
            _, writer = await asyncio.open_connection("127.0.0.1", receiver.ports["otlp"])
            writer.write(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            await until(lambda: receiver.statistics()["problems"])
            writer.close()
        return receiver.statistics()["advice"]

    assert "--otlp-grpc-port" in asyncio.run(scenario())
    assert capfd.readouterr().err == ""


def test_shared_halves_in_separate_batches_keep_their_children():
    child = zipkin_span(own=3, parent=span_id(2), kind=None, service="stock")
    server = zipkin_span(own=2, parent=span_id(1), service="stock", shared=True)
    client = zipkin_span(own=2, parent=span_id(1), kind="CLIENT")
    _, got, _ = receive(*[("/api/v2/spans", [span], JSON) for span in (child, server, client, zipkin_span())])
    by_role = {(span.service, span.kind): span for span in got}
    assert by_role["stock", "internal"].parent_id == by_role["stock", "server"].span_id != span_id(2)
    assert by_role["stock", "server"].parent_id == by_role["gateway", "client"].span_id == span_id(2)


@pytest.mark.parametrize("protocol", EXPORTERS)
def test_a_port_in_use_is_the_users_error(protocol):
    async def scenario(port):
        async with SpanReceiver(**{f"{protocol}_port": port}).delivering(pytest.fail):
            pass

    flag = f"--{protocol.replace('_', '-')}-port"
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match=f"in use.*{flag}"):
        asyncio.run(scenario(taken.getsockname()[1]))


@pytest.mark.parametrize("run", [asyncio.run, loop.run])
def test_a_mistyped_address_is_the_users_error(run):
    async def scenario():
        async with SpanReceiver(otlp_port=0, host="127.0.0..1").delivering(pytest.fail):
            pass

    with pytest.raises(UsageError, match=r"no such address.*--traces-host"):
        run(scenario())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"otlp_port": 70000}, "not a port"),
        ({"otlp_port": 1, "traces_url": "http://127.0.0.1:1"}, "not both"),
        ({"traces_url": "jaeger"}, "URL"),
        ({"traces_headers": ("A: b",)}, "needs --traces-url"),
        ({"drain": -1}, "--drain"),
    ],
)
def test_wrong_settings_are_named(settings, words):
    with pytest.raises(UsageError, match=words):
        TraceSettings(**settings).source()


def test_there_is_no_source_unless_asked_for():
    assert TraceSettings(target="gateway").source() is None
