import asyncio
import gzip
import select
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme

from resthound.model.errors import UsageError
from resthound.model.http import BODY_LIMIT, Request, Silence
from resthound.net import loop
from resthound.net.client import HttpClient
from resthound.net.fetching import fetch
from resthound.net.lines import Line
from resthound.net.replies import ReplyReader
from resthound.net.tls import Tls
from resthound.net.urls import BaseUrl
from tests.support.servers import free_port, reply, serving, serving_raw

GET = Request("GET", b"/")
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@pytest.fixture(params=[loop.run, asyncio.run], ids=["fastest", "asyncio"])
def send(request):
    def send(url, *requests, pause=0, timeout=60, **options):
        async def converse():
            async with HttpClient(BaseUrl.parse(url), timeout=timeout, **options) as client:
                outcomes = []
                for each in requests:
                    await asyncio.sleep(pause)
                    outcomes.append(await client.send(each))
                return outcomes if len(outcomes) > 1 else outcomes[0]

        return request.param(converse())

    return send


def answering(data, *, hang=False):
    def handler(peer):
        peer.read_request()
        peer.send(data)
        if hang:
            peer.stopping.wait()

    return serving_raw(handler)


@pytest.mark.parametrize("target", [b"/a/../b//c?x=%zz&y=[1]#f", b"/caf\xe9?", b"/a b", b"//other.invalid/"])
def test_a_request_arrives_as_it_is(send, target):
    seen = []
    headers = ((b"x-odd", b"\xe9\x00\x7f"), (b"X-Twice", b"1"), (b"X-Twice", b"2"))
    with serving(lambda request: seen.append(request) or reply()) as url:
        assert send(url, Request("patch", target, (*headers, (b"Content-Length", b"99")), b"\xff")).status == 200
    [request] = seen
    assert (request.method, request.target, request.body, request.headers[3:6]) == ("patch", target, b"\xff", headers)
    assert request.header("user-agent").startswith("resthound/")
    assert request.header("content-type") is request.header("accept-encoding") is None


def test_a_line_break_cannot_start_a_header(send):
    with serving(lambda request: reply(200, [request.header("a"), request.header("b")])) as url:
        assert send(url, Request("GET", b"/", ((b"a", b"1\r\nb: 2"),))).json() == ["1%0D%0Ab: 2", None]


def test_nothing_is_followed_remembered_or_unpacked(send):
    seen, packed = [], gzip.compress(b"hello")
    headers = {"Location": "/next", "Set-Cookie": "a=1", "Content-Encoding": "gzip"}
    with serving(lambda request: seen.append(request.header("cookie")) or reply(302, packed, headers)) as url:
        assert [(it.status, it.body) for it in send(url, GET, GET)] == [(302, packed)] * 2
    assert seen == [None, None]


@pytest.mark.parametrize(
    ("data", "body", "truncated"),
    [
        (b"HTTP/1.1 100 Continue\r\n\r\n" + OK, b"ok", False),
        (b"HTTP/1.0 200 OK\r\n\r\nto the end", b"to the end", False),
        (b"HTTP/1.1 200 \xe9\r\nX: \xff" + b"a" * 200_000 + b"\r\nContent-Length: 2\r\n\r\nok", b"ok", False),
        (b"HTTP/1.1 200 OK\r\n" + b"X: y\r\n" * 500 + b"Content-Length: 2\r\n\r\nok", b"ok", False),
        (b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok", b"ok", False),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart", b"part", True),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n", b"part", True),
        (OK + b" and more than it said", b"ok", False),
    ],
    ids=["interim", "unframed", "huge header", "many headers", "bare line feeds", "short", "no last chunk", "long"],
)
def test_odd_replies_are_kept(send, data, body, truncated):
    with answering(data) as url:
        outcome = send(url, GET)
    assert (outcome.status, outcome.body, outcome.truncated) == (200, body, truncated)


@pytest.mark.parametrize(
    ("method", "data", "status"),
    [
        ("HEAD", OK, 200),
        ("DELETE", b"HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n{}", 204),
        ("GET", b"HTTP/1.1 500 Oops\r\nTransfer-Encoding: chunked\r\n\r\nnot a chunk", 500),
    ],
)
def test_a_bad_body_does_not_cost_the_status(send, method, data, status):
    with answering(data) as url:
        assert send(url, Request(method, b"/"), timeout=3600).status == status  # and it does not wait


def test_a_sloppy_head_is_read_as_meant(send):
    with answering(b"HTTP/1.1 200 OK\r\nX: a;\r\n b\r\nContent-Length : 2\r\n\r\nok", hang=True) as url:
        outcome = send(url, GET)
    assert (outcome.header("x"), outcome.body, outcome.truncated) == ("a; b", b"ok", False)


def test_a_head_that_breaks_off_is_shown(send):
    with answering(b"HTTP/1.1 500 Oops\r\nContent-Ty") as url:
        outcome = send(url, GET)
    assert outcome.reason is Silence.DROPPED and "500 Oops" in outcome.detail


def test_an_endless_reply_is_cut(send):
    def flood(peer):
        peer.send(peer.read_request() and b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            peer.send(b"x" * 65536)

    with serving_raw(flood) as url:
        outcome = send(url, GET)
    assert (len(outcome.body), outcome.truncated) == (BODY_LIMIT, True)


def test_a_stalled_reply_keeps_what_came():
    with answering(b"HTTP/1.1 200 OK\r\n\r\ndata: 1", hang=True) as url:

        async def converse():
            async with HttpClient(BaseUrl.parse(url), timeout=2) as client:
                return await client.send(GET)

        outcome = loop.run(converse())
    assert (outcome.status, outcome.body, outcome.truncated) == (200, b"data: 1", True)


def test_an_alarm_that_rang_as_a_reply_came_is_not_held_against_the_next_request():
    async def converse(ours, theirs):
        _, line = await asyncio.get_running_loop().create_connection(Line, sock=ours)
        theirs.sendall(OK)
        await line.ask(b"first", first := ReplyReader("GET"), timeout=0)
        assert first.whole and line.timed_out
        theirs.shutdown(socket.SHUT_WR)
        await line.ask(b"second", ReplyReader("GET"), timeout=60)
        line.discard()
        return line.ended, line.timed_out

    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert asyncio.run(converse(ours, theirs)) == (True, False)


def test_silences_are_told_apart(send):
    with answering(b"") as url:
        assert send(url, GET).reason is Silence.DROPPED
    with answering(b"SSH-2.0-server\r\n") as url:
        assert send(url, GET).reason is Silence.GARBLED
    with answering(b"", hang=True) as url:
        assert send(url, GET, timeout=1).reason is Silence.TIMEOUT
    refused = send(f"http://127.0.0.1:{free_port()}", GET)
    assert refused.reason is Silence.UNREACHABLE and "refused" in refused.detail


def test_a_dropped_request_is_not_sent_again(send):
    seen = []
    with serving(lambda request: seen.append(request) or (None if request.path == "/drop" else reply())) as url:
        outcomes = send(url, GET, Request("GET", b"/drop"), GET, pause=0.22)
    assert outcomes[1].reason is Silence.DROPPED and outcomes[2].status == 200 and len(seen) == 3


def test_a_server_that_closes_without_saying_so_drops_nothing(send):
    with answering(OK) as url:
        assert {getattr(outcome, "status", outcome) for outcome in send(url, *[GET] * 200)} == {200}


def test_connections_are_reused_but_not_after_a_server_error(send):
    seen = []

    def handler(request):
        seen.append((threading.current_thread(), request.path))
        return reply(500 if request.path == "/fail" else 200)

    with serving(handler) as url:
        send(url, *[GET] * 40, Request("GET", b"/fail"), GET, pause=0.01)
    assert len({thread for thread, _ in seen}) < len(seen)
    assert seen[-1][0] is not seen[-2][0]


def test_a_proxy_is_used_except_for_loopback(send, monkeypatch):
    with serving(lambda request: reply(200, [request.target.decode(), request.header("proxy-authorization")])) as url:
        monkeypatch.setenv("http_proxy", url.replace("//", "//u:p@"))
        monkeypatch.setenv("no_proxy", "nothing.invalid")
        assert send(url, GET).json() == ["/", None]
        assert send("http://api.invalid", GET).json() == ["http://api.invalid/", "Basic dTpw"]


@pytest.fixture
def authority(tmp_path):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    client = ca.issue_cert("client.test")
    client.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    client.private_key_pem.write_to_path(tmp_path / "key.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    ca.configure_trust(context)
    return context


def test_a_private_authority(send, authority, tmp_path):
    with serving(lambda _: reply(), tls=authority) as url:
        refused = send(url, GET)
        assert refused.reason is Silence.UNREACHABLE and "--ca" in refused.detail
        assert send(url, GET, tls=Tls(ca=tmp_path / "ca.pem")).status == 200
        assert send(url, GET, tls=Tls(insecure=True)).status == 200


@pytest.mark.parametrize("secure_proxy", [False, True])
def test_https_goes_through_a_tunnel(send, tmp_path, monkeypatch, secure_proxy):
    ca, asked = trustme.CA(), []
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("api.invalid", "127.0.0.1").configure_cert(context)

    def tunnel(peer):
        near = context.wrap_socket(peer.socket, server_side=True) if secure_proxy else peer.socket
        asked.append(near.recv(65536))
        near.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        with near, socket.create_connection(("127.0.0.1", BaseUrl.parse(url).port)) as far, suppress(OSError):
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if source is near else near).sendall(data)

    with serving(lambda request: reply(200, [request.target.decode()]), tls=context) as url, serving_raw(tunnel) as via:
        monkeypatch.setenv("https_proxy", via.replace("http://", f"http{'s' * secure_proxy}://u:p@"))
        monkeypatch.setenv("no_proxy", "nothing.invalid")
        assert send("https://api.invalid", GET, tls=Tls(ca=tmp_path / "ca.pem")).json() == ["/"]
        assert send("https://other.invalid", GET, tls=Tls(ca=tmp_path / "ca.pem")).reason is Silence.UNREACHABLE
    assert asked[0].startswith(b"CONNECT api.invalid:443 ") and b"Proxy-Authorization: Basic dTpw\r\n" in asked[0]


def test_a_proxy_that_refuses_or_is_down_is_named(send, monkeypatch):
    monkeypatch.setenv("no_proxy", "nothing.invalid")
    with answering(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n") as via:
        monkeypatch.setenv("https_proxy", via)
        assert send("https://api.invalid", GET).detail.endswith("api.invalid: the proxy answered 407")
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    assert send("https://api.invalid", GET).detail.endswith("the proxy for https://api.invalid: connection refused")


def test_a_server_that_answers_before_it_is_asked_is_heard(send):
    def overloaded(peer):
        peer.send(b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n")
        peer.stopping.wait()

    with serving_raw(overloaded) as url:
        assert {outcome.status for outcome in send(url, *[GET] * 20)} == {503}


def test_a_client_certificate(send, authority, tmp_path):
    authority.verify_mode = ssl.CERT_REQUIRED
    with serving(lambda _: reply(), tls=authority) as url:
        assert "--cert" in send(url, GET, tls=Tls(ca=tmp_path / "ca.pem")).detail
        tls = Tls(tmp_path / "ca.pem", tmp_path / "cert.pem", tmp_path / "key.pem")
        assert send(url, GET, tls=tls).status == 200


def test_tls_to_a_plain_port(send):
    def plain(peer):
        peer.socket.recv(65536)
        peer.send(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with serving_raw(plain) as url:
        assert "http://" in send(url.replace("http", "https"), GET).detail


@pytest.mark.parametrize(
    ("files", "words"),
    [({"ca": "none"}, "no such file"), ({"ca": "key.pem"}, "no certificate"), ({"cert": "cert.pem"}, "private key")],
)
def test_bad_certificate_files(authority, tmp_path, files, words):
    with pytest.raises(UsageError, match=words):
        Tls(**{name: tmp_path / file for name, file in files.items()}).context()


def test_fetch_follows_redirects_only_within_the_origin():
    strangers = []
    with serving(strangers.append) as other:
        places = {"/old": "new", "/away": other, "/loop": "/loop"}

        def handler(request):
            if request.path in places:
                return reply(302, headers={"Location": places[request.path]})
            return reply(200, "spec") if request.header("key") else reply(401, "who are you")

        with serving(handler) as url:
            assert fetch(f"{url}/old", headers=((b"Key", b"1"),)) == b"spec"
            for path, words in {"/away": "another origin", "/loop": "circles", "/new": "401: who are you"}.items():
                with pytest.raises(UsageError, match=words):
                    fetch(url + path)
    assert not strangers
