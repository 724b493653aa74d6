"""Runs a service twice, as orders and as payments, and saves the replies and spans of some requests. See README.md.

python record.py OUT.json.gz COMMAND...
"""

import gzip
import json
import os
import re
import subprocess
import sys
import threading
import time
from base64 import b64decode
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ORDERS, PAYMENTS, SPANS = 8001, 8002, 4318
TABLES = """
DROP TABLE IF EXISTS orders, charges, notes;
CREATE TABLE orders (id serial, item text);
CREATE TABLE charges (LIKE orders INCLUDING DEFAULTS);
CREATE TABLE notes (LIKE orders INCLUDING DEFAULTS);
CREATE UNIQUE INDEX ON charges (item) WHERE item = 'slow-once';
INSERT INTO orders (item) SELECT 'tea' FROM generate_series(1, 9);
INSERT INTO charges (item) SELECT 'tea' FROM generate_series(1, 9);
"""
LINES = (
    "GET /orders",
    "GET /charges",
    "POST /orders?item=tea",
    "POST /orders?item=slow",
    "POST /orders?item=slow-once",
    "POST /orders?item=down",
    "POST /notes?item=tea",
)
resources = []


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        batch = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
        resources.extend(batch.get("resourceSpans", ()))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def send(port, line, number=0):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request(*line.split(), headers={"traceparent": f"00-{number:032x}-{1:016x}-01"} if number else {})
    reply = connection.getresponse()
    return {"line": line, "status": reply.status, "reply": json.load(reply)}


def await_start(process, port):
    while process.poll() is None:
        with suppress(OSError):
            return send(port, "GET /notes")
        time.sleep(0.2)
    sys.exit("the service ended")


def tidied(resource):
    """OTLP's JSON has ids in hex. What describes the machine is left out, and so are other requests' spans."""
    about = resource["resource"]
    about["attributes"] = [each for each in about["attributes"] if each["key"].startswith(("service.n", "telemetry"))]
    for scope in resource["scopeSpans"]:
        for span in scope["spans"]:
            span |= {key: b64decode(span[key]).hex() for key in ("traceId", "spanId", "parentSpanId") if key in span}
        scope["spans"] = [span for span in scope["spans"] if int(span["traceId"], 16) <= len(LINES)]
    return resource


def main(out, *command):
    subprocess.run(["psql", "-q", os.environ["DATABASE"], "-c", TABLES], check=True)
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", SPANS), Collector).serve_forever, daemon=True).start()
    shared = os.environ | {
        "PAYMENTS": f"http://127.0.0.1:{PAYMENTS}",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{SPANS}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_NODE_RESOURCE_DETECTORS": "env",  # the others ask cloud providers' addresses
        "OTEL_BSP_SCHEDULE_DELAY": "200",
    }
    with ExitStack() as running:
        for name, port in (("payments", PAYMENTS), ("orders", ORDERS)):
            process = subprocess.Popen(command, env=shared | {"PORT": str(port), "OTEL_SERVICE_NAME": name})
            running.enter_context(process)
            running.callback(process.kill)
            await_start(process, port)
        exchanges = [send(ORDERS, line, number) for number, line in enumerate(LINES, 1)]
        time.sleep(2)
    text = json.dumps({"exchanges": exchanges, "resourceSpans": list(map(tidied, resources))})
    text = re.sub(r'(?<=["( ])/(?:[\w.@+-]+/){2,}', "", text)  # the folders in stack traces
    Path(out).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
