"""Reads HAR files as browsers, Postman and proxies save them, into exchanges as they would have been on the wire."""

import base64
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from resthound.files import decode_file
from resthound.model.errors import UsageError
from resthound.model.http import BODY_LIMIT, Exchange, Headers, NoResponse, Outcome, Request, Response, Silence, essence
from resthound.model.text import one_line
from resthound.net.context import ids_of
from resthound.net.urls import wire_target

_URL = re.compile(r"(?:([a-z][a-z0-9+.-]*):(?://(?:[^/?#]*@)?([^/?#]*))?)?([^#]*)", re.IGNORECASE)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_CHARSET = re.compile(r"""charset=["']?([\w.:-]+)""", re.IGNORECASE)
_BINARY = re.compile(r"image/(?!svg)|audio/|video/|font/|application/(octet-stream|pdf|zip|.*protobuf)")
_BOUNDARY = re.compile(r'boundary="?([^";]+)', re.IGNORECASE)
_CACHE_MARKS = ("_fromCache", "_servedFromCache", "_fromDiskCache", "_fromMemoryCache")

# Why there was no response, by words in the saving tool's error; the first that fits wins.
_SILENCES = (
    (Silence.ABANDONED, r"abandoned|err_aborted|binding_aborted|blocked|cancel|client (dis|closed)"),
    (
        Silence.UNREACHABLE,
        r"unreachable|refused|not_resolved|notfound|unknown_host|connection_timed|cert|ssl|connect call",
    ),
    (Silence.TIMEOUT, r"timed?[ _]?out"),
    (Silence.GARBLED, r"garbled|invalid_(http_)?response|protocol_error"),
    (Silence.DROPPED, r"dropped|reset|closed|empty_response|hang up|disconnected\b(?<!internet_disconnected)"),
)


@dataclass(frozen=True, slots=True)
class Har:
    exchanges: list[tuple[str, Exchange]]  # each with its origin, which is empty where the URL names none
    left_out: Mapping[str, int]  # how many entries, by the reason


class _LeftOutError(Exception):
    pass


def numbered(exchanges: list[Exchange]) -> list[Exchange]:
    return [replace(exchange, id=number) for number, exchange in enumerate(exchanges, 1)]


def parse_har(data: bytes, name: str, attachment: Callable[[str], bytes | None] = lambda name: None) -> Har:
    """`attachment` gives a body that Playwright saved under its own name, or None if there is no such file."""
    exchanges = []
    left_out: Counter[str] = Counter()
    started = 0.0
    for number, entry in enumerate(_entries(data, name), 1):
        try:
            started = epoch_seconds(entry.get("startedDateTime")) or started
            _attach(entry, attachment)
            exchanges.append(_exchange(entry, number, started))
        except _LeftOutError as reason:
            left_out[str(reason)] += 1
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            left_out["could not be read"] += 1
    return Har(exchanges, left_out)


def with_ids(exchange: Exchange) -> Exchange:
    """Notes the ids that join an exchange to its trace. A gateway that made the request id may have echoed it."""
    trace_id, request_id = ids_of(exchange.request)
    echoed = exchange.response.header("x-request-id") if exchange.response else None
    return replace(exchange, trace_id=trace_id, request_id=request_id or echoed or None)


def describing(headers: Headers, body: bytes) -> Headers:
    """Tools save a body decoded, yet keep the headers of its encoded form."""
    stale = {b"transfer-encoding"} if body.startswith(b"\x1f\x8b") else {b"transfer-encoding", b"content-encoding"}
    return tuple(
        (name, b"%d" % len(body) if body and name.lower() == b"content-length" else value)
        for name, value in headers
        if name.lower() not in stale
    )


def _entries(data: bytes, name: str) -> list[Any]:
    text = decode_file(data, name).strip("\ufeff\x1a")
    if not text.strip():
        raise UsageError(f"{name} is empty")
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}, line {error.lineno}, column {error.colno}: not a HAR file ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name}: not a HAR file ({error})") from None
    log = document.get("log", document) if isinstance(document, dict) else None
    if isinstance(log, dict) and isinstance(entries := log.get("entries"), list):
        return entries
    collection = isinstance(log, dict) and "item" in log
    hint = "a Postman collection holds no traffic; run it through `resthound record`" if collection else None
    raise UsageError(f"{name}: not a HAR file (it has no log.entries)", hint=hint)


def _attach(entry: Any, attachment: Callable[[str], bytes | None]) -> None:
    sent = entry["request"].get("postData") or {}
    for part in (sent, (entry.get("response") or {}).get("content") or {}):
        if part.get("_file") and not part.get("text"):
            part["text"] = attachment(str(part["_file"]))
            if part is sent and part["text"] is None:
                raise _LeftOutError("have their request body in a file that is not beside the HAR file")


def _exchange(entry: Any, number: int, started: float) -> tuple[str, Exchange]:
    request, response = entry["request"], entry.get("response") or {}
    url = _URL.match(request["url"].strip())
    scheme, host, target = (part or "" for part in url.groups()) if url else ("", "", "")
    scheme = scheme.lower()
    if scheme not in ("", *_DEFAULT_PORTS) or str(request.get("method")).upper() == "CONNECT":
        raise _LeftOutError("were not HTTP requests")
    outcome = _outcome(entry, response)
    cached = any(part.get(mark) for part in (entry, response) for mark in _CACHE_MARKS)
    if (cached or "Cache" in str(entry.get("_fetchType"))) and getattr(outcome, "status", 0) != 304:
        raise _LeftOutError("came from the browser's cache")
    if "?" not in target and request.get("queryString"):
        target += "?" + urlencode(_pairs(request["queryString"]), safe="%", errors="replace")
    seconds = _number(entry.get("time")) / 1000
    exchange = Exchange(number, _request(request, _target(target)), outcome, started, max(seconds, 0.0))
    return f"{scheme}://{host.lower().removesuffix(_DEFAULT_PORTS[scheme])}" if scheme else "", with_ids(exchange)


def _target(text: str) -> bytes:
    return wire_target(_encode(text).decode(errors="surrogateescape"))


def _request(request: Any, target: bytes) -> Request:
    post = request.get("postData") or {}
    headers = _headers(request)
    declared = Request("", b"", headers)
    content_type = declared.header("content-type") or str(post.get("mimeType") or "")
    body = _body(post, content_type)
    if not body and post.get("params"):
        content_type, body = _form(post["params"], content_type)
        headers = tuple(header for header in headers if header[0].lower() != b"content-type")
    if request.get("cookies") and declared.header("cookie") is None:
        headers += ((b"Cookie", _encode("; ".join(map("=".join, _pairs(request["cookies"]))))),)
    method = _encode(request.get("method") or "GET").decode(errors="replace").strip().upper()
    return Request(method, target, describing(_typed(headers, content_type, body), body), body[:BODY_LIMIT])


def _outcome(entry: Any, response: Any) -> Outcome:
    status = int(_number(response.get("status")))
    if not 100 <= status <= 999:
        errors = (part.get(key) for part in (response, entry) for key in ("_error", "_failureText", "statusText"))
        error = one_line(str(next(filter(None, errors), "")))
        # Without a cause the server is not blamed: browsers save blocked and cancelled requests just so.
        reason = next((reason for reason, words in _SILENCES if re.search(words, error.lower())), Silence.ABANDONED)
        return NoResponse(reason, error or "the HAR file has no response")
    content, headers = response.get("content") or {}, _headers(response)
    declared = Response(status, headers)
    content_type = declared.header("content-type") or str(content.get("mimeType") or "")
    body = _body(content, content_type)
    incomplete = status not in (204, 304) and _is_incomplete(content, body, content_type)
    truncated = incomplete or len(body) > BODY_LIMIT
    return Response(status, describing(_typed(headers, content_type, body), body), body[:BODY_LIMIT], truncated)


def _is_incomplete(content: Any, body: bytes, content_type: str) -> bool:
    size = _number(content.get("size"))
    if content.get("_truncated") is True:
        return True
    if not body:
        return size > 0 or (content.get("text") is None and content.get("size") != 0)
    # Tools cut long bodies, but they also re-encode and reformat whole ones, which changes the size too.
    return size > len(body) and not ("json" in content_type and _is_json(body))


def _is_json(body: bytes) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return False
    return True


def _pairs(items: Any) -> list[tuple[str, str]]:
    pairs = (
        items.items()
        if isinstance(items, dict)
        else ((i.get("name", i.get("key")), i.get("value")) for i in items if i)
    )
    return [(str(name), "" if value is None else str(value)) for name, value in pairs if name]


def _headers(message: Any) -> Headers:
    """HTTP/2's pseudo-headers go, but for the authority. Some browsers join repeated headers by line feeds."""
    pairs = _pairs(message.get("headers") or ())
    if all(name.lower() != "host" for name, _ in pairs):
        pairs = [("host" if name == ":authority" else name, value) for name, value in pairs]
    return tuple(
        (_encode(name), line)
        for name, value in pairs
        if name[0] != ":"
        for line in _encode(value).splitlines() or [b""]
    )


def _typed(headers: Headers, content_type: str, body: bytes) -> Headers:
    if body and "/" in content_type and all(name.lower() != b"content-type" for name, _ in headers):
        return (*headers, (b"Content-Type", _encode(content_type)))
    return headers


def _body(content: Any, content_type: str) -> bytes:
    text = content.get("text")
    if isinstance(text, bytes):
        return text
    if not isinstance(text, str):
        return b"" if text is None else json.dumps(text).encode()
    if str(content.get("encoding") or content.get("_encoding")).lower() == "base64":
        digits = "".join(text.split()).rstrip("=")
        with suppress(ValueError):  # some tools mark text that they have decoded
            return base64.b64decode(digits + "=" * (-len(digits) % 4), b"-_", validate=True)
    charset = _CHARSET.search(content_type)
    if not charset and _BINARY.match(content_type) and content.get("size") == len(text):
        return _encode(text, "latin-1")  # mitmproxy saves bytes that look like text as one character each
    return _encode(text, charset[1] if charset else "utf-8")


def _form(parameters: Any, content_type: str) -> tuple[str, bytes]:
    if not essence(content_type).startswith("multipart/"):
        body = urlencode(_pairs(parameters), errors="replace").encode()
        return content_type or "application/x-www-form-urlencoded", body
    declared = _BOUNDARY.search(content_type)
    boundary = declared[1] if declared else "resthound-boundary"
    parts = []
    for parameter in parameters:
        head = f"Content-Disposition: form-data; name={json.dumps(str(parameter.get('name')), ensure_ascii=False)}"
        if parameter.get("fileName"):
            head += f"; filename={json.dumps(str(parameter['fileName']), ensure_ascii=False)}"
        if parameter.get("contentType"):
            head += f"\r\nContent-Type: {parameter['contentType']}"
        value = parameter.get("value")
        parts.append(f"--{boundary}\r\n{head}\r\n\r\n{'' if value is None else value}\r\n")
    whole_type = content_type if declared else f"{content_type}; boundary={boundary}"
    return whole_type, _encode("".join(parts) + f"--{boundary}--\r\n")


def _encode(text: str, charset: str = "utf-8") -> bytes:
    try:
        return text.encode(charset, errors="surrogateescape")  # how mitmproxy saves bytes that are not text
    except (LookupError, UnicodeError):
        return text.encode(errors="replace")


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return 0.0
    return number if math.isfinite(number) else 0.0


def epoch_seconds(text: Any) -> float | None:
    """Of an ISO 8601 time, which is in UTC unless it says otherwise."""
    try:
        moment = datetime.fromisoformat(str(text).strip().upper())
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
