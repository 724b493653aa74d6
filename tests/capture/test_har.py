import base64
import gzip

import pytest

from resthound.capture.har import parse_har
from resthound.model.errors import UsageError
from resthound.model.http import Exchange, Request, Response, Silence
from tests.support.har import entry, har, pairs, read_har


def read(*arguments, **fields):
    [exchange] = read_har(har(entry(*arguments, **fields)), "a.har")
    return exchange


def encoded(body):
    return {"text": base64.encodebytes(body).decode(), "encoding": "base64"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_entry_becomes_an_exchange(encoding):
    data = har(entry("https://me:pw@api.test/a%2Fb/é x?q=%zz#top")).decode().encode(encoding)
    reply = Response(200, ((b"Content-Type", b"application/json"),), b"{}")
    assert read_har(data, "a.har") == [
        Exchange(1, Request("GET", b"/a%2Fb/%C3%A9%20x?q=%zz"), reply, 1767261600.5, 0.25)
    ]


@pytest.mark.parametrize(
    ("headers", "content", "kept"),
    [
        ({"Content-Encoding": "br", "Content-Length": "3"}, {"text": '"é"'}, ((b"Content-Length", b"4"),)),
        ({"Content-Encoding": "gzip"}, encoded('"é"'.encode()), ()),
        ({"Content-Encoding": "gzip"}, encoded(gzip.compress('"é"'.encode())), ((b"Content-Encoding", b"gzip"),)),
        ({}, {"text": '"é"', "encoding": "base64"}, ()),
        ({"content-type": "a/b; charset=latin-1"}, {"text": '"é"'}, ((b"content-type", b"a/b; charset=latin-1"),)),
    ],
)
def test_a_body_reads_right_however_it_was_saved(headers, content, kept):
    response = read(response={"headers": pairs(headers), "content": content}).response
    assert (response.json(), response.headers, response.truncated) == ("é", kept, False)


def test_bytes_saved_as_characters_are_bytes_again():
    assert (
        read(response={"content": {"size": 4, "mimeType": "image/png", "text": "\x89PNG"}}).response.body == b"\x89PNG"
    )


def test_a_body_that_was_not_saved_is_not_an_empty_one():
    assert read(response={"content": {"size": 90}}).response.truncated
    assert not read(response={"content": {"size": 0}}).response.truncated


@pytest.mark.parametrize(
    ("content", "truncated"),
    [
        ({"size": 90, "text": '{"a": [1,'}, True),
        ({"size": 90, "text": '{"a":1}'}, False),
        ({"size": 9, "text": '{"a": [1,'}, False),
        ({"size": 9, "text": '{"a": [1,', "_truncated": True}, True),
    ],
)
def test_a_body_that_the_tool_cut_is_told_from_one_that_the_server_broke(content, truncated):
    assert read(response={"content": {"mimeType": "application/json"} | content}).response.truncated is truncated


def test_pseudo_headers_go_and_joined_headers_split():
    exchange = read(
        request={"headers": pairs({":authority": "api.test", ":path": "/"}), "cookies": pairs({"a": "1", "b": "2"})},
        response={"headers": pairs({":status": "200", "link": "a\nb"}), "content": {}},
    )
    assert exchange.request.headers == ((b"host", b"api.test"), (b"Cookie", b"a=1; b=2"))
    assert exchange.response.headers == ((b"link", b"a"), (b"link", b"b"))


def test_parameters_become_a_query_and_a_body():
    form = read(request={"queryString": pairs({"q": "a b"}), "postData": {"params": pairs({"n": "x&y"})}}).request
    assert (form.target, form.body) == (b"/songs?q=a+b", b"n=x%26y")
    assert form.media_type == "application/x-www-form-urlencoded"
    part = {"name": "f", "value": "hi", "fileName": "a.txt"}
    upload = read(request={"postData": {"mimeType": "multipart/form-data; boundary=B", "params": [part]}}).request
    assert upload.body == b'--B\r\nContent-Disposition: form-data; name="f"; filename="a.txt"\r\n\r\nhi\r\n--B--\r\n'


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (None, Silence.ABANDONED),
        ("net::ERR_BLOCKED_BY_CLIENT", Silence.ABANDONED),
        ("net::ERR_INTERNET_DISCONNECTED", Silence.ABANDONED),
        ("net::ERR_CONNECTION_REFUSED", Silence.UNREACHABLE),
        ("net::ERR_TIMED_OUT", Silence.TIMEOUT),
        ("net::ERR_EMPTY_RESPONSE", Silence.DROPPED),
        ("server closed connection", Silence.DROPPED),
    ],
)
def test_status_0_is_no_response(error, reason):
    assert read(status=0, response={"_error": error}).outcome.reason is reason


def test_what_never_reached_a_server_is_left_out_and_the_rest_numbered():
    data = har(
        entry(_fromCache="disk"),
        entry(status=304, _fromCache="disk"),
        entry("data:image/png;base64,AA=="),
        {"request": {}},
        None,
        {"request": {"url": "/bare"}},
    )
    assert [(exchange.id, exchange.status) for exchange in read_har(data, "a.har")] == [(1, 304), (2, 0)]
    assert parse_har(data, "a.har").left_out == {
        "came from the browser's cache": 1,
        "were not HTTP requests": 1,
        "could not be read": 2,
    }


@pytest.mark.parametrize(
    ("data", "words"), [(b"", "empty"), (b'{\n"log": ', "line 2"), (b"[]", "log.entries"), (b'{"item": []}', "Postman")]
)
def test_another_file_gets_one_line(data, words):
    with pytest.raises(UsageError, match=f"^a.har.*{words}"):
        read_har(data, "a.har")
