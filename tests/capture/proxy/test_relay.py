import asyncio
import gzip
import itertools
import re
import socket
import ssl
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from random import Random

import pytest
import trustme
import uvloop

from resthound.capture.proxy.server import Proxy
from resthound.model.http import BODY_LIMIT, Silence
from resthound.net.urls import BaseUrl
from tests.support.wire import GET, OK, PATIENCE, Peer, answering, dial, scripted_server, wait_until

ADDED = re.compile(rb"(?m)^(traceparent|b3|x-b3-\w+|x-amzn-trace-id|x-request-id): .*\r\n")


class Rig:
    """A proxy on a loop of its own, in front of a scripted server."""

    def __init__(self, new_loop, stack):
        self.exchanges, self.errors, self.stack, self.loop = [], [], stack, new_loop()
        self.loop.set_exception_handler(lambda _, context: self.errors.append(context))

    def start(self, script, base="", server_tls=None, **options):
        url = script if isinstance(script, str) else self.stack.enter_context(scripted_server(script, server_tls))
        self.url = BaseUrl.parse(url + base)
        self.proxy = Proxy(self.url, self.exchanges.append, **{"timeout": PATIENCE} | options)
        self.port = self.loop.run_until_complete(self.proxy.bind("127.0.0.1", 0)).port
        self.loop.run_until_complete(self.proxy.serve())
        self.stack.enter_context(self._running())
        return self.dial()

    @contextmanager
    def _running(self):
        thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        thread.start()
        yield
        self.loop.call_soon_threadsafe(self.proxy.close)
        self.loop.call_soon_threadsafe(self.loop.stop)
        thread.join()
        self.loop.run_until_complete(asyncio.sleep(0.001))
        self.loop.close()
        assert (self.errors, len(self.exchanges)) == ([], self.proxy.admitted)

    def dial(self):
        return self.stack.enter_context(dial(self.port))

    def exchange(self, number=1):
        return wait_until(lambda: [one for one in self.exchanges if one.id == number])[0]

    def as_sent(self, request):
        """What the server got, less what the proxy is meant to change."""
        return ADDED.sub(b"", request).replace(self.url.host_header.encode(), b"proxy")


@pytest.fixture(params=[uvloop.new_event_loop, asyncio.new_event_loop], ids=["uvloop", "asyncio"])
def rig(request):
    with ExitStack() as stack:
        yield Rig(request.param, stack)


def reset(peer):
    peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def test_malformed_requests_arrive_byte_for_byte(rig):
    targets = (b"/%zz", b"/?q=%", b"/a b", "/é".encode(), b"/a/../b//./", b"/\xff")
    requests = [
        *(b"GET %s HTTP/1.1\r\nHost: proxy\r\n\r\n" % target for target in targets),
        b"frob / HTTP/1.1\r\nHost: proxy\r\nX: 1\r\nx:2  \r\nX: 1\r\nNul: \0\r\nno colon\r\nF: a\r\n b\r\n\r\n",
        b"GET / HTTP/1.1\nA: 1\nHost: proxy\r\n\n",
        b"POST / HTTP/1.1\r\nHost: proxy\r\nContent-Length: 2\r\n\r\n\xff\xfe",
    ]
    client = rig.start(answering(seen := []))
    assert [client.ask(request) for request in requests] == [OK] * len(requests)
    assert list(map(rig.as_sent, seen)) == requests
    last = rig.exchange(len(requests))
    assert (last.request.body, rig.exchange(3).request.target) == (b"\xff\xfe", b"/a b")
    assert f"traceparent: 00-{last.trace_id}-".encode() in seen[-1]
    assert f"x-request-id: {last.request_id}".encode() in seen[-1]


def test_the_base_path_is_added_only_where_it_lacks(rig):
    client = rig.start(answering(seen := []), "/v1")
    for target in (b"/v1/a", b"/v1?x", b"/v1", b"/a", b"/v10", b"*"):
        client.ask(GET.replace(b"/", target, 1))
    assert [request.split()[1] for request in seen] == [b"/v1/a", b"/v1?x", b"/v1", b"/v1/a", b"/v1/v10", b"*"]


def test_pipelined_requests_are_answered_in_order_to_a_client_that_has_stopped_sending(rig):
    client = rig.start(answering([], lambda request: OK[:-2] + request[5:7]))
    client.send(b"".join(GET.replace(b"/", b"/%d" % n, 1) for n in range(10, 20))).socket.shutdown(socket.SHUT_WR)
    assert client.rest() == b"".join(OK[:-2] + b"%d" % n for n in range(10, 20))


def test_replies_of_every_framing(rig):
    packed = gzip.compress(b"packed")
    cases = [
        (b"HEAD", OK[:-2], b""),
        (b"GET", b"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", b""),
        (b"GET", b"HTTP/1.1 102 Wait\r\n\r\nHTTP/1.1 204\r\n\r\n", b""),
        (b"GET", b"HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n1\r\na\r\n1;x\r\nb\r\n0\r\nT: 1\r\n\r\n", b"ab"),
        (b"GET", b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 26\r\n\r\n" + packed, b"packed"),
    ]
    replies = iter(cases)
    client = rig.start(answering([], lambda _: next(replies)[1]))
    for number, (method, reply, content) in enumerate(cases, 1):
        assert client.send(GET.replace(b"GET", method)).file.read(len(reply)) == reply
        assert (rig.exchange(number).response.content, rig.exchange(number).response.truncated) == (content, False)


@pytest.mark.parametrize(
    ("reply", "body", "truncated"),
    [(b"HTTP/1.0 200 OK\r\n\r\nto the end", b"to the end", False), (OK[:-1], b"o", True)],
)
def test_a_reply_that_ends_with_the_connection(rig, reply, body, truncated):
    assert rig.start(lambda peer: peer.message() and peer.send(reply)).send(GET).rest() == reply
    assert (rig.exchange().response.body, rig.exchange().response.truncated) == (body, truncated)


@pytest.mark.parametrize(
    ("misbehave", "passed", "reason"),
    [
        (lambda peer: None, b"", Silence.DROPPED),
        (reset, b"", Silence.DROPPED),
        (lambda peer: peer.send(b"HTTP/1.1 2"), b"", Silence.DROPPED),
        (lambda peer: peer.send(b"SSH-2.0").rest(), b"SSH-2.0", Silence.GARBLED),
    ],
)
def test_silence_reaches_the_client_as_a_closed_connection(rig, misbehave, passed, reason):
    assert rig.start(lambda peer: peer.message() and misbehave(peer)).send(GET).rest() == passed
    assert rig.exchange().outcome.reason is reason


def test_a_hanging_server_times_out_even_if_the_client_has_left(rig):
    rig.start(lambda peer: peer.rest(), timeout=0.5).send(GET).close()
    assert rig.dial().send(GET).rest() == b""
    assert rig.exchange(1).outcome.reason is rig.exchange(2).outcome.reason is Silence.TIMEOUT


def test_a_trickling_reply_is_cut_at_the_timeout(rig):
    def trickle(peer):
        peer.message()
        peer.send(b"HTTP/1.1 200 OK\r\n\r\n")
        while peer.send(b"."):
            time.sleep(0.02)

    assert rig.start(trickle, timeout=1).send(GET).rest().endswith(b".")
    assert rig.exchange().response.truncated


def test_an_endless_reply_waits_for_its_reader_and_is_kept_to_the_limit(rig):
    stalled = threading.Event()

    def flood(peer):
        peer.message()
        peer.send(b"HTTP/1.1 200 OK\r\n\r\n").socket.settimeout(0.2)
        for _ in range(4000):
            try:
                peer.socket.send(bytes(65536))
            except TimeoutError:
                stalled.set()

    client = rig.start(flood).send(GET)
    assert stalled.wait(PATIENCE)
    assert len(client.file.read(2 * BODY_LIMIT)) == 2 * BODY_LIMIT
    client.close()
    assert (len(rig.exchange().response.body), rig.exchange().response.truncated) == (BODY_LIMIT, True)


def test_a_large_upload_waits_for_the_server_and_arrives_whole(rig):
    size, may_read, seen = 48 << 20, threading.Event(), []
    client = rig.start(lambda peer: may_read.wait(PATIENCE) and answering(seen)(peer))
    client.send(b"PUT / HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % size).socket.settimeout(0.2)
    sent = 0
    with pytest.raises(TimeoutError):
        while sent < size:
            sent += client.socket.send(bytes(min(65536, size - sent)))
    may_read.set()
    client.socket.settimeout(PATIENCE)
    assert client.ask(bytes(size - sent)) == OK
    assert (seen[0].count(0), len(rig.exchange().request.body)) == (size, BODY_LIMIT)


def test_a_reply_to_an_upload_that_the_server_cut_short_is_kept(rig):
    refusal = b"HTTP/1.1 413 Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
    rig.start(lambda peer: peer.head() and reset(peer.send(refusal)))
    for number in range(1, 11):
        assert rig.dial().ask(b"PUT / HTTP/1.1\r\nContent-Length: 4000000\r\n\r\n" + bytes(4_000_000)) == refusal
        assert rig.exchange(number).status == 413


def test_a_server_that_is_not_there_is_unreachable(rig):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        assert rig.start(f"http://127.0.0.1:{bound.getsockname()[1]}").send(GET).rest() == b""
    assert rig.exchange().outcome.reason is Silence.UNREACHABLE


def test_expect_continue(rig):
    def script(peer):
        peer.head()
        assert peer.send(b"HTTP/1.1 100 Continue\r\n\r\n").file.read(4) == b"body"
        peer.send(OK)

    client = rig.start(script)
    assert b" 100 " in client.ask(b"PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
    assert client.ask(b"body") == OK
    assert (rig.exchange().request.body, rig.exchange().status) == (b"body", 200)


def test_a_body_that_comes_after_the_reply_is_recorded(rig):
    client = rig.start(lambda peer: peer.head() and peer.send(OK).rest())
    assert client.ask(b"PUT / HTTP/1.1\r\nContent-Length: 4\r\n\r\n") == OK
    assert client.ask(b"body" + GET) == OK
    assert (rig.exchange(1).request.body, rig.exchange(2).request.method) == (b"body", "GET")


@pytest.mark.parametrize(
    "framing",
    [
        b"Content-Length: -1",
        b"Content-Length: 1\r\nContent-Length: 2",
        b"Transfer-Encoding: chunked",
        b"Transfer-Encoding: odd",
        b"Transfer-Encoding: chunked\r\nContent-Length: 4",
    ],
)
def test_a_request_with_broken_framing_is_passed_on_and_ends_its_connection(rig, framing):
    request, seen = b"PUT / HTTP/1.1\r\nHost: proxy\r\n%s\r\n\r\nzz\r\nrest" % framing, []
    client = rig.start(lambda peer: seen.append(peer.head() + peer.file.read(8)) or peer.send(OK).rest())
    assert client.send(request).rest() == OK
    assert (rig.as_sent(seen[0]), rig.exchange().request.body) == (request, b"zz\r\nrest")


def test_a_request_that_the_client_breaks_off_is_not_the_servers_fault(rig):
    rig.start(lambda peer: peer.rest()).send(b"PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\npart").close()
    assert (rig.exchange().outcome.reason, rig.exchange().request.body) == (Silence.ABANDONED, b"part")


def test_an_upgrade_becomes_a_tunnel(rig):
    switch = b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n"
    client = rig.start(lambda peer: peer.head() and peer.send(switch + b"hi ").send(peer.file.read(4).upper()))
    assert client.ask(b"GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n") == switch
    assert client.send(b"ping").rest() == b"hi PING"
    assert [one.status for one in rig.exchanges] == [101]


def test_an_offer_of_http2_is_withheld(rig):
    rig.start(answering(seen := [])).ask(b"GET / HTTP/1.1\r\nUpgrade: h2c\r\nHost: proxy\r\n\r\n")
    assert rig.as_sent(seen[0]) == GET


@pytest.mark.parametrize("delay", [0, 0.002])
def test_a_server_that_closes_unannounced_is_not_blamed_and_sees_each_request_once(rig, delay):
    seen = []

    def once(peer):
        seen.append(peer.message())
        peer.send(OK)
        time.sleep(delay)

    client = rig.start(once)
    assert [client.ask() for _ in range(40)] == [OK] * 40
    assert len(seen) == 40


def reused_connection(client, counts):
    """Asks until the server has had a second request on one connection."""
    wait_until(lambda: client.ask() == OK and max(counts.values()) > 1)


def counting(counts, special):
    def script(peer):
        while request := peer.message():
            counts[peer] = counts.get(peer, 0) + 1
            if not request.startswith(b"GET"):
                return special(peer, request)
            peer.send(OK)
        return None

    return script


def test_a_request_dropped_on_a_reused_connection_is_not_sent_again(rig):
    counts, dropped = {}, []
    client = rig.start(counting(counts, lambda _, request: dropped.append(request)))
    reused_connection(client, counts)
    assert client.send(GET.replace(b"GET", b"POST")).rest() == b""
    assert (len(dropped), rig.exchanges[-1].outcome.reason) == (1, Silence.DROPPED)


def test_a_request_that_crosses_the_servers_close_goes_out_on_a_new_connection(rig):
    counts = {}
    client = rig.start(counting(counts, None))
    reused_connection(client, counts)
    held, crossed = threading.Event(), threading.Event()
    rig.loop.call_soon_threadsafe(lambda: held.set() or crossed.wait(PATIENCE))
    held.wait(PATIENCE)
    client.send(GET)
    max(counts, key=counts.get).socket.shutdown(socket.SHUT_RDWR)
    crossed.set()
    assert client.message() == OK
    assert rig.exchange(rig.proxy.admitted).status == 200
    assert sum(counts.values()) == rig.proxy.admitted


def test_the_budget_is_exact_over_256_connections(rig):
    rig.start(answering(seen := []), budget=700)

    def answers(client):
        count = 0
        while client.ask():
            count += 1
        return count

    with ThreadPoolExecutor(256) as pool:
        assert sum(pool.map(answers, [rig.dial() for _ in range(256)])) == 700
    wait_until(lambda: rig.proxy.spent)
    assert (len(seen), sorted(one.id for one in rig.exchanges)) == (700, list(range(1, 701)))


@pytest.mark.parametrize("trusted", [True, False])
def test_tls_upstream(rig, trusted):
    authority, server_side, client_side = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    authority.issue_cert("127.0.0.1").configure_cert(server_side)
    if trusted:
        authority.configure_trust(client_side)
    assert rig.start(answering([]), server_tls=server_side, tls=client_side).ask() == (OK if trusted else b"")
    assert rig.exchange().succeeded if trusted else "certificate" in rig.exchange().outcome.detail


@pytest.mark.external
def test_whatever_both_ends_do_each_request_is_recorded_once_and_no_connection_is_left(rig):
    put, chunked = b"PUT / HTTP/1.1\r\n", b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n"
    big = b"Content-Length: 900000\r\n\r\n" + bytes(900_000)
    requests = [GET, GET, GET * 3, GET[:9], put + chunked, put + big, put + big[:-9], b"0\r\n\r\n", b"\n\nx\n\n"]
    replies = [
        OK,
        OK,
        OK * 2,
        OK[:-1],
        OK[:17] + big,
        OK[:17] + chunked,
        b"HTTP/1.1 101 X\r\n\r\n",
        b"HTTP/1.1 100\n\n",
        b"?",
    ]

    def misbehave(peer, random, messages):
        peer.socket.settimeout(0.05)
        for _ in range(random.randrange(8)):
            with suppress(OSError):
                peer.send(random.choice(messages)) if random.random() < 0.6 else peer.socket.recv(1 << 20)
        with suppress(OSError):
            random.choice([reset, Peer.close, lambda peer: peer.socket.shutdown(socket.SHUT_WR)])(peer)
        peer.close()

    seeds = itertools.count()
    rig.start(lambda peer: misbehave(peer, Random(next(seeds)), replies), timeout=0.2).close()
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda seed: misbehave(dial(rig.port), Random(seed), requests), range(600)))
    wait_until(lambda: not rig.proxy.relays)
    assert sorted(one.id for one in rig.exchanges) == list(range(1, rig.proxy.admitted + 1))
    assert len(rig.exchanges) > 20
