"""Starts Jaeger, exports to it with the SDK, and queries it in each way. Run it sealed: it takes the usual ports."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from dataclasses import replace

import requests
from aiohttp import web
from opentelemetry.exporter.zipkin.json import ZipkinExporter

from resthound.jobs.tracing import TraceSettings
from tests.support.spans import assert_failed_in_stock, fail_in_stock, sent, until
from tests.support.tracing_backends import backend

QUERY = "http://127.0.0.1:16686"
REQUEST_ID = "77f27755-6ce5-{}631-ade5-2c05fe5cc8a4"


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def only_v3(request):
    """Jaeger 2 has dropped the service list by which we know version 1."""
    if not request.path.startswith("/api/v3/"):
        return web.Response(status=404)
    query = dict(request.query)
    # It also takes a search's tags as JSON, where the release that we can install has a parameter for each.
    query |= {f"query.attributes[{key}]": text for key, text in json.loads(query.pop("query.attributes", "{}")).items()}
    with requests.Session() as session:
        session.trust_env = False
        reply = session.get(QUERY + request.path, params=query, timeout=100)
    return web.Response(status=reply.status_code, body=reply.content)


async def spans_of(url, exchange):
    source, got = TraceSettings(traces_url=url, drain=60).source(), []
    async with source.delivering(got.extend):
        source.expect(replace(exchange, started=time.time()))
    return got, source.statistics()["backend"]


async def main():
    await until(lambda: listening(9411) and listening(16686))
    session = requests.Session()
    session.trust_env = False
    for number, attributes in ((1, {}), (2, {"guid:x-request-id": REQUEST_ID.format(9)})):
        fail_in_stock(
            lambda: ZipkinExporter(endpoint="http://127.0.0.1:9411/api/v2/spans", session=session), number, attributes
        )
    found = {"trace id": await spans_of(QUERY, sent(1))}
    found["request id"] = await spans_of(QUERY, sent(3, request_id=REQUEST_ID.format(4)))
    async with backend("jaeger3", (), only_v3) as url:
        found["v3"] = await spans_of(url, sent(1))
        found["v3 by request id"] = await spans_of(url, sent(3, request_id=REQUEST_ID.format(4)))
    for spans, _ in found.values():
        assert_failed_in_stock(spans)
    print(json.dumps({way: name for way, (_, name) in found.items()}))


if __name__ == "__main__":
    with subprocess.Popen([sys.argv[1], "--collector.zipkin.host-port=:9411", "--log-level=error"]) as jaeger:
        try:
            asyncio.run(main())
        finally:
            jaeger.kill()
