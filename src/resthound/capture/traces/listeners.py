"""The wire side of receiving spans and logs: OTLP and Zipkin over HTTP, and OTLP over gRPC."""

import logging
import socket
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Protocol

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from google.protobuf.wrappers_pb2 import StringValue
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from resthound.capture.logs import otlp as otlp_logs
from resthound.capture.traces import otlp, zipkin
from resthound.capture.traces.decoding import Batch, TooLargeError, UnreadableError, unpack
from resthound.model.errors import UsageError
from resthound.model.http import is_json
from resthound.model.logs import LogRecord
from resthound.model.text import one_line

SIZE_LIMIT = 64 << 20  # as OTLP recommends; it holds both before and after decompression
_OTLP_PATH = "/v1/traces"
_ZIPKIN_PATH = "/api/v2/spans"
_LOGS_PATH = "/v1/logs"
_OTHER_SIGNALS = {"/v1/metrics": "metrics", "/v1development/profiles": "profiles"}
_PROTOBUF = "application/x-protobuf"
_NO_IDS = "spans need a trace id and a span id"


class Inbox(Protocol):
    def take(self, batch: Batch, *, may_share_ids: bool = False) -> None: ...

    def take_logs(self, records: Sequence[LogRecord]) -> None: ...

    def ignore(self, signal: str) -> None:
        """Metrics or profiles came, and were dropped."""

    def refuse(self, problem: str) -> None:
        """Something came that could not be read."""

    def recall(self, path: str) -> list[Any] | None:
        """What a query for traces finds, where they are served."""


@asynccontextmanager
async def listen_http(inbox: Inbox, host: str, port: int) -> AsyncIterator[int]:
    """Gives the bound port. Raises OSError."""
    log = logging.Logger(__name__)
    log.addFilter(partial(_is_our_bug, inbox))
    server = web.Server(partial(_answer, inbox), access_log=None, logger=log, auto_decompress=False)
    runner = web.ServerRunner(server, shutdown_timeout=1.0)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _is_our_bug(inbox: Inbox, record: logging.LogRecord) -> bool:
    """A client's mistake belongs in the statistics, not on the terminal."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, HttpProcessingError):
        inbox.refuse("an exporter did not speak plain HTTP/1; for gRPC use --otlp-grpc-port, and turn TLS off")
    return error is not None and not isinstance(error, HttpProcessingError | ConnectionError)


async def _answer(inbox: Inbox, request: web.BaseRequest) -> web.Response:
    path = "/" + request.path.strip("/")
    if request.method == "GET" and (found := inbox.recall(path)) is not None:
        return web.json_response(found)
    if path not in (_OTLP_PATH, _ZIPKIN_PATH, _LOGS_PATH, *_OTHER_SIGNALS):
        problem = f"spans go to {_OTLP_PATH} or {_ZIPKIN_PATH}, not to {one_line(path, 80)}"
        return _refusal(inbox, request, 404, problem)
    if request.method != "POST":
        return web.Response(status=405, headers={"Allow": "POST"})
    as_json, as_protobuf = is_json(request.content_type), "protobuf" in request.content_type
    encoding = request.headers.get("Content-Encoding", "").strip().lower() or "identity"
    if path in _OTHER_SIGNALS:
        inbox.ignore(_OTHER_SIGNALS[path])
        return _otlp_reply(as_json, 0)
    if encoding not in ("identity", "none", "gzip", "x-gzip", "deflate"):
        return _refusal(inbox, request, 415, f"{one_line(encoding, 40)} compression is not read; use gzip")
    if path != _ZIPKIN_PATH and not (as_json or as_protobuf):
        return _refusal(inbox, request, 415, f"OTLP needs the Content-Type {_PROTOBUF} or application/json")
    form = otlp if path == _OTLP_PATH else zipkin
    try:
        body = await _body(request)
        body = body if encoding in ("identity", "none") else unpack(body, SIZE_LIMIT)
        if path == _LOGS_PATH:
            read = otlp_logs.from_protobuf if as_protobuf else otlp_logs.from_json_text
            inbox.take_logs(read(body if as_protobuf else body or b"{}", time.time()))
            return _otlp_reply(as_json, 0)
        batch: Batch = form.from_protobuf(body) if as_protobuf else form.from_json_text(body or b"{}")
    except UnreadableError as error:
        return _refusal(inbox, request, 413 if isinstance(error, TooLargeError) else 400, one_line(str(error)))
    inbox.take(batch, may_share_ids=form is zipkin)
    return web.Response(status=202) if form is zipkin else _otlp_reply(as_json, batch.rejected)


async def _body(request: web.BaseRequest) -> bytes:
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    chunks, size = [], 0
    async for chunk in request.content.iter_any():
        chunks.append(chunk)
        if (size := size + len(chunk)) > SIZE_LIMIT:
            raise TooLargeError(f"a batch is larger than {SIZE_LIMIT >> 20} MiB")
    return b"".join(chunks)


def _export_response(rejected: int) -> bytes:
    response = ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = _NO_IDS
    return response.SerializeToString()


def _otlp_reply(as_json: bool, rejected: int) -> web.Response:
    if as_json:
        partly = {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": _NO_IDS}}
        return web.json_response(partly if rejected else {})
    return web.Response(body=_export_response(rejected), content_type=_PROTOBUF)


def _refusal(inbox: Inbox, request: web.BaseRequest, status: int, problem: str) -> web.Response:
    """The body is a google.rpc.Status, in the request's own encoding."""
    if request.method == "POST":
        inbox.refuse(problem)
    if "protobuf" not in request.content_type:
        return web.json_response({"message": problem}, status=status)
    # A Status with only its message is a StringValue whose one field has the number 2.
    body = b"\x12" + StringValue(value=problem).SerializeToString()[1:]
    return web.Response(status=status, body=body, content_type=_PROTOBUF)


@asynccontextmanager
async def listen_grpc(inbox: Inbox, host: str, port: int) -> AsyncIterator[int]:
    """Gives the bound port. Raises OSError."""
    try:
        import grpc
    except ImportError:
        raise UsageError("OTLP over gRPC needs grpcio", hint="pip install grpcio") from None

    async def export_spans(data: bytes, context: Any) -> bytes:
        try:
            batch = otlp.from_protobuf(data)
        except UnreadableError as error:
            inbox.refuse(one_line(str(error)))
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        inbox.take(batch)
        return _export_response(batch.rejected)

    async def export_logs(data: bytes, context: Any) -> bytes:
        try:
            inbox.take_logs(otlp_logs.from_protobuf(data, time.time()))
        except UnreadableError as error:
            inbox.refuse(one_line(str(error)))
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        return b""

    async def export_other(signal: str, _data: bytes, _context: Any) -> bytes:
        inbox.ignore(signal)
        return b""

    exports = {
        "trace.v1.TraceService": export_spans,
        "metrics.v1.MetricsService": partial(export_other, "metrics"),
        "logs.v1.LogsService": export_logs,
    }
    handlers = [
        grpc.method_handlers_generic_handler(
            f"opentelemetry.proto.collector.{service}", {"Export": grpc.unary_unary_rpc_method_handler(export)}
        )
        for service, export in exports.items()
    ]
    # gRPC would log a port in use by itself, without the cause; a plain socket raises it.
    socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", SIZE_LIMIT)]
    server = grpc.aio.server(handlers=handlers, options=options)
    try:
        bound = server.add_insecure_port(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    except RuntimeError as error:
        raise OSError(str(error)) from None
    await server.start()
    try:
        yield bound
    finally:
        await server.stop(1.0)
