import asyncio
from uuid import UUID

import pytest

from resthound.model.errors import UsageError
from resthound.model.http import Request
from resthound.net.context import Stamper, ids_of
from resthound.net.pacing import LONGEST_PAUSE, Pacer, parse_rate
from resthound.net.urls import BaseUrl
from tests.support.servers import reply

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.mark.parametrize(
    ("text", "origin", "base_path", "loopback"),
    [
        ("HTTP://LocalHost:80/v1/", "http://localhost", "/v1", True),
        ("https://[::1]:8443", "https://[::1]:8443", "", True),
        ("http://bücher.test/a b", "http://xn--bcher-kva.test", "/a%20b", False),
        ("http://127.0.0.1.example.test", "http://127.0.0.1.example.test", "", False),
    ],
)
def test_urls(text, origin, base_path, loopback):
    url = BaseUrl.parse(text)
    assert (url.origin, url.base_path, url.is_loopback) == (origin, base_path, loopback)


@pytest.mark.parametrize(
    "text", ["h:80", "http://", "http://h:x", "http://[", "http://u:hush@h", "http://u:a/hush@h", "http://h?k=hush"]
)
def test_bad_urls_are_refused_without_showing_secrets(text):
    with pytest.raises(UsageError) as caught:
        BaseUrl.parse(text)
    assert "hush" not in str(caught.value)


def test_a_stamp_carries_one_trace_in_every_form():
    request, trace, request_id = Stamper(1).stamp(Request("GET", b"/"))
    assert ids_of(request) == (trace, request_id)
    assert request.header("x-b3-traceid") == request.header("b3")[:32] == trace
    assert Stamper(1).stamp(Request("GET", b"/"))[0] == request == Stamper(2).stamp(request)[0]


def test_request_ids_are_uuids_of_version_4():
    stamper = Stamper(1)
    ids = {stamper.new_context()[2] for _ in range(100)}
    assert len(ids) == 100
    assert all(str(UUID(each)) == each and UUID(each).version == 4 for each in ids)


@pytest.mark.parametrize(
    ("headers", "trace"),
    [
        ({"traceparent": f"00-{TRACE}-{SPAN}-01"}, TRACE),
        ({"b3": f"{TRACE}-{SPAN}-1"}, TRACE),
        ({"X-B3-TraceId": SPAN, "X-B3-SpanId": SPAN}, "0" * 16 + SPAN),
        ({"traceparent": f"00-{'0' * 32}-{SPAN}-01"}, None),
        ({"traceparent": f"ff-{TRACE}-{SPAN}-01"}, None),
    ],
)
def test_only_valid_context_is_kept(headers, trace):
    request = Request("GET", b"/", reply(headers=headers).headers)
    stamped, stamped_trace, _ = Stamper().stamp(request)
    assert ids_of(request)[0] == trace
    assert stamped_trace == trace if trace else stamped_trace not in (TRACE, "0" * 32)
    assert stamped.header("traceparent")[3:35] == stamped_trace


def test_rates():
    assert [parse_rate(text) for text in ("10", "10/s", "600/min", "100 / 10s")] == [10] * 4
    for text in ("0", "fast", "1/0s"):
        with pytest.raises(UsageError):
            parse_rate(text)


@pytest.mark.parametrize(
    ("status", "headers", "second_turn"),
    [
        (200, {"Retry-After": "9"}, 0.5),
        (503, {"Retry-After": "9"}, 9),
        (429, {"Retry-After": "99999"}, LONGEST_PAUSE),
        (429, {"Retry-After": "Sun, 06 Nov 1994 08:49:44 GMT", "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}, 7),
        (429, {"Retry-After": "soon"}, 0.5),
    ],
)
def test_pacing(status, headers, second_turn):
    slept = []

    async def sleep(seconds):
        slept.append(seconds)

    async def two_turns():
        pacer = Pacer(2, clock=lambda: sum(slept), sleep=sleep)
        await pacer.turn()
        pacer.observe(reply(status, headers=headers))
        await pacer.turn()

    asyncio.run(two_turns())
    assert sum(slept) == second_turn


def test_a_user_name_is_told_from_an_at_sign_in_the_path():
    with pytest.raises(UsageError, match="http://h:81 holds a user name"):
        BaseUrl.parse("http://u:a/hush@h:81")
    for text in ("http://h/@me", "http://h:81/@me", "http://[::1]:81/a:b/@me"):
        assert str(BaseUrl.parse(text)) == text


def test_xray_context_is_sent_and_a_clients_own_is_continued():
    request, trace, _ = Stamper(1).stamp(Request("GET", b"/"))
    parent = request.header("traceparent").split("-")[2]
    assert request.header("x-amzn-trace-id") == f"Root=1-{trace[:8]}-{trace[8:]};Parent={parent};Sampled=1"
    own = f"Root=1-{TRACE[:8]}-{TRACE[8:]};Parent={SPAN};Sampled=1"
    request, trace, _ = Stamper(1).stamp(Request("GET", b"/", ((b"X-Amzn-Trace-Id", own.encode()),)))
    assert (trace, request.header("x-amzn-trace-id"), request.header("b3")) == (TRACE, own, f"{TRACE}-{SPAN}-1")
