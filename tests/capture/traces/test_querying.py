import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

from resthound.jobs.tracing import TraceSettings
from resthound.model.errors import UsageError
from tests.support.sealed import sealed
from tests.support.spans import otlp_json, otlp_span, sent, trace_id
from tests.support.tracing_backends import backend


async def query(url, drain=100, **settings):
    source, got = TraceSettings(traces_url=url, drain=drain, **settings).source(), []
    async with source.delivering(got.extend):
        source.expect(sent(1))
    return [span.trace_id for span in got], source.statistics()


def query_stub(kind, intercept, path="", **settings):
    async def scenario():
        async with backend(kind, {1}, intercept) as url:
            return await query(url + path, **settings)

    return asyncio.run(scenario())


def test_headers_are_sent_and_asked_for():
    def tenants_only(request):
        return None if request.headers.get("X-Scope-OrgID") == "shop" else web.Response(status=401)

    got, statistics = query_stub("tempo", tenants_only, traces_headers=("X-Scope-OrgID: shop",))
    assert (got, statistics["backend"]) == ([trace_id(1)], "Tempo")
    with pytest.raises(UsageError, match=r"401.*--traces-header"):
        query_stub("tempo", tenants_only)


def test_the_address_of_the_ui_will_do_and_a_failed_query_is_tried_again():
    failures = [web.Response(status=503, text="busy")]
    got, statistics = query_stub(
        "jaeger", lambda request: failures.pop() if failures and "/traces/" in request.path else None, "/search"
    )
    assert got == [trace_id(1)]
    assert "503 busy" in statistics["problems"][0]


def test_a_search_by_api_v3_names_its_depth_as_jaeger_2_12_wants_and_keeps_only_our_trace():
    ours, other = "77f27755-6ce5-9631-ade5-2c05fe5cc8a4", "0b1f0e3a-1c2d-9e4f-8a6b-7c8d9e0f1a2b"

    def jaeger(request):
        """As the real one: it fails without `num_traces`, and reads no tags."""
        if request.path == "/api/v3/services":
            return web.json_response({"services": ["gateway"]})
        if request.path != "/api/v3/traces":
            return None
        if int(request.query.get("query.num_traces", 0)) <= 0:
            return web.json_response({"error": {"message": "search depth must be greater than 0"}}, status=500)
        spans = [otlp_span(n, attributes={"guid:x-request-id": each}) for n, each in ((2, ours), (3, other))]
        return web.json_response({"result": otlp_json(*spans)})

    async def scenario():
        async with backend("jaeger3", (), jaeger) as url:
            source, got = TraceSettings(traces_url=url, drain=100).source(), []
            async with source.delivering(got.extend):
                source.expect(sent(1, request_id=ours))
        return [span.trace_id for span in got], source.statistics()["problems"]

    assert asyncio.run(scenario()) == ([trace_id(2)], [])


def test_a_url_without_a_back_end_fails_before_the_run():
    with pytest.raises(UsageError, match="no Jaeger, Tempo or Zipkin"):
        query_stub("tempo", lambda request: web.Response(status=404))
    with socket.socket() as unheard, pytest.raises(UsageError, match="no answer"):
        unheard.bind(("127.0.0.1", 0))
        asyncio.run(query(f"http://127.0.0.1:{unheard.getsockname()[1]}"))


@pytest.fixture(scope="session")
def jaeger_program():
    folder = Path.home() / ".cache" / "resthound-tests" / "jaeger"
    program = folder / "bin" / "jaeger-all-in-one"
    if not program.exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", program.name], check=True)
    return program


@pytest.mark.external
def test_a_real_jaeger_is_queried(jaeger_program):
    command = sealed(sys.executable, "-m", "tests.support.real_jaeger", jaeger_program)
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "trace id": "Jaeger",
        "request id": "Jaeger",
        "v3": "Jaeger (API v3)",
        "v3 by request id": "Jaeger (API v3)",
    }
