from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resthound.net.framing import HeadReader, request_body, split_request_line
from resthound.net.replies import ReplyReader

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"])
cuts = st.lists(st.integers(0, 400), max_size=30)
scraps = st.lists(
    st.sampled_from(
        [
            *(b"\r\n", b"\n", b"\r", b"\r\n\r\n", b" ", b"0", b"3", b"abc", b"\xff", b":", b"GET / HTTP/1.1\r\n"),
            *(b"Content-Length: 3\r\n", b"Content-Length: x\r\n", b"Transfer-Encoding: chunked\r\n\r\n", b"0\r\n\r\n"),
        ]
    ),
    max_size=30,
).map(b"".join)


@st.composite
def messages(draw, start):
    """The wire form of a well-framed message, and its body."""
    eol = draw(st.sampled_from([b"\r\n", b"\n"]))
    parts = draw(st.lists(st.binary(min_size=1, max_size=20) | scraps.filter(len), max_size=3))
    head = start + eol + draw(st.sampled_from([b"", b"A: 1" + eol + b" folded" + eol, b"no colon" + eol]))
    if draw(st.booleans()):
        return head + b"content-length:%d" % sum(map(len, parts)) + eol * 2 + b"".join(parts), b"".join(parts)
    extension, trailer = draw(st.sampled_from([b"", b";a=b"])), draw(st.sampled_from([b"", b"T: 1" + eol]))
    chunks = b"".join(b"%X" % len(part) + extension + eol + part + eol for part in parts)
    return head + b"Transfer-Encoding: Chunked" + eol * 2 + chunks + b"0" + eol + trailer + eol, b"".join(parts)


def pieces(data, at):
    return [data[start:end] for start, end in pairwise([0, *sorted(at), None])]


def read_requests(stream):
    heads, buffer, body, found = HeadReader(), bytearray(), None, []
    for piece in stream:
        buffer += piece
        while True:
            if body is None:
                if not (head := heads.take(buffer)):
                    break
                body = request_body(head)
                found.append((head.wire, b""))
            found[-1] = (found[-1][0] + body.take(buffer), body.kept)
            if not body.done:
                break
            body = None
    return found


@seeded
@given(st.lists(messages(b"pOST /a b\xff HTTP/1.1"), max_size=3), cuts)
def test_requests_are_found_however_the_bytes_are_split(sent, at):
    wire = b"".join(wire for wire, _ in sent)
    assert read_requests(pieces(wire, at)) == read_requests(pieces(wire, range(len(wire)))) == sent


@seeded
@given(scraps)
def test_nonsense_reads_the_same_whole_and_byte_by_byte(data):
    assert read_requests([data]) == read_requests(pieces(data, range(len(data))))


@seeded
@given(messages(b"HTTP/1.1 201 Created"), st.sampled_from([b"", b"HTTP/1.1 103 Hints\r\nLink: a\r\n\r\n"]), cuts)
def test_a_reply_passes_unchanged_however_the_bytes_are_split(reply, interim, at):
    reader = ReplyReader("GET")
    passed = b"".join(reader.receive(piece) for piece in pieces(interim + reply[0] + b"surplus", at))
    response = reader.outcome(None)
    assert (passed, reader.whole, response.status, response.body) == (interim + reply[0], True, 201, reply[1])


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        (b"GET /a b HTTP/1.1\r\n", (b"GET", b"/a b", b"HTTP/1.1")),
        (b"GET /a b\n", (b"GET", b"/a b", b"")),
        (b"GET\r\n", (b"GET", b"", b"")),
    ],
)
def test_request_lines(line, parts):
    assert split_request_line(line) == parts
