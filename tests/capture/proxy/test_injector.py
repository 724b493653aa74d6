import asyncio

import pytest

from resthound.capture.proxy.injecting import Injector
from resthound.model.errors import UsageError
from resthound.model.http import Request
from resthound.model.injections import Injection, InjectionKind, InjectionPort
from resthound.net.client import HttpClient
from resthound.net.urls import BaseUrl
from tests.support.servers import free_port, reply, serving

OURS, OTHER = "a" * 32, "b" * 32


def call(trace, path="/items/1", body=b"{}"):
    headers = ((b"traceparent", f"00-{trace}-{'c' * 16}-01".encode()),) if trace else ()
    return Request("POST", path.encode(), headers, body)


def sent_through(injection, requests):
    """What the caller got, what the service got, and what was recorded."""
    arrived, port = [], free_port()

    async def send(url):
        injector = Injector([InjectionPort("stock", port, url)], "127.0.0.1", 10)
        async with injector, HttpClient(BaseUrl("http", "127.0.0.1", port), timeout=60) as client:
            injector.begin(OURS, "request", injection)
            outcomes = [await client.send(each) for each in requests]
            injector.end(OURS, 7)
            outcomes.append(await client.send(call(OURS)))
        return [getattr(each, "status", None) for each in outcomes], arrived, injector.take_injected()

    with serving(lambda request: arrived.append(request) or reply(201, {})) as url:
        return asyncio.run(send(url))


@pytest.mark.parametrize(
    ("kind", "status", "arrives"),
    [("error", 503, False), ("refusal", None, False), ("lost_reply", None, True), ("delay", 201, True)],
)
def test_only_the_chosen_call_of_the_chosen_request_fails(kind, status, arrives):
    injection = Injection("stock", InjectionKind(kind), "POST", "/items/{}", seconds=0.05)
    requests = [call(None), call(OTHER), call(OURS, "/other"), call(OURS), call(OURS)]
    statuses, arrived, [hit] = sent_through(injection, requests)
    assert statuses == [201, 201, 201, status, 201, 201]
    assert len(arrived) == 5 + arrives and arrived[0].header("traceparent") is None
    assert (hit.exchange, hit.span_id, hit.path, hit.status) == (7, "c" * 16, "/items/1", 201 if arrives else None)


def test_retries_fail_too_but_not_the_call_that_undoes_it():
    injection = Injection("stock", InjectionKind.ERROR, "POST", "/items/{}", count=None)
    take, undo = call(OURS, body=b'{"by": 2}'), call(OURS, body=b'{"by": -2}')
    assert sent_through(injection, [take, take, undo])[0] == [503, 503, 201, 201]


@pytest.mark.parametrize(("during", "remarks"), [([None, OURS, OTHER], 1), ([OURS, OTHER], 0)])
def test_calls_that_lost_their_context_are_named_though_others_kept_it(during, remarks):
    port = free_port()

    async def send(url):
        injector = Injector([InjectionPort("stock", port, url)], "127.0.0.1", 10)
        async with injector, HttpClient(BaseUrl("http", "127.0.0.1", port), timeout=60) as client:
            injector.begin(OURS, "request", None)
            for trace in during:
                await client.send(call(trace))
            injector.end(OURS, 7)
            await client.send(call(None, "/health"))
        return list(injector.remarks())

    with serving(lambda _: reply()) as url:
        told = "1 of 4 calls to stock, such as POST /items/{}, had no trace context, and such a call is never failed."
        assert asyncio.run(send(url)) == [told] * remarks


def test_a_port_that_is_taken_is_named():
    async def listen(url):
        async with Injector([InjectionPort("stock", BaseUrl.parse(url).port, url)], "127.0.0.1", 10):
            pass

    with serving(lambda _: reply()) as url, pytest.raises(UsageError, match="--inject stock: cannot listen"):
        asyncio.run(listen(url))
