"""One traced shop for the tests of this folder, and the OTLP endpoint that it exports to."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.shop.flaw_proofs import attributes
from tests.support.shop import Client, running_shop


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Export)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.spans = []  # (service, span)
        self.arrival = threading.Condition()

    def trace(self, trace_id, count, *, queries=False):
        """The spans of a trace in the order they began, once there are `count`. Database spans only if `queries`."""

        def found():
            spans = [(service, span) for service, span in self.spans if span.trace_id.hex() == trace_id]
            return [(service, span) for service, span in spans if queries or "db.system" not in attributes(span)]

        with self.arrival:
            assert self.arrival.wait_for(lambda: len(found()) >= count, timeout=120), found()
            return sorted(found(), key=lambda pair: pair[1].start_time_unix_nano)


class _Export(BaseHTTPRequestHandler):
    def do_POST(self):
        export = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.arrival:
            for batch in export.resource_spans:
                service = next(a.value.string_value for a in batch.resource.attributes if a.key == "service.name")
                self.server.spans += [(service, span) for scope in batch.scope_spans for span in scope.spans]
            self.server.arrival.notify_all()
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def collector():
    with Collector() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def shop(tmp_path_factory, collector):
    with running_shop(tmp_path_factory.mktemp("shop"), otlp_endpoint=collector.url) as running:
        yield running


@pytest.fixture
def api(shop):
    return Client(shop.url)
