"""HAR 1.2, written an entry at a time."""

import json
from base64 import b64encode
from collections.abc import Iterator
from http.client import responses
from typing import Any
from urllib.parse import parse_qsl, quote_from_bytes

from resthound import __version__
from resthound.model.http import Exchange, Headers, Message, NoResponse, Request, Response
from resthound.report import wording
from resthound.report.findings import Findings

_NO_ORIGIN = "http://target.invalid"
_SAFE_IN_URL = "/?:@!$&'()*+,;=%"


def har(findings: Findings) -> Iterator[str]:
    creator = json.dumps({"name": "Resthound", "version": __version__})
    yield f'{{"log": {{"version": "1.2", "creator": {creator}, "entries": ['
    for position, exchange in enumerate(findings.recording.exchanges()):
        entry = _entry(exchange, findings.origin(exchange.request) or _NO_ORIGIN)
        yield (",\n" if position else "\n") + json.dumps(entry)
    yield "\n]}}\n"


def _entry(exchange: Exchange, origin: str) -> dict[str, Any]:
    milliseconds = round(exchange.seconds * 1000, 3)
    outcome = exchange.outcome
    silence = {"_error": f"{outcome.reason}: {outcome.detail}"} if isinstance(outcome, NoResponse) else {}
    return {
        "startedDateTime": wording.moment(exchange.started).isoformat(timespec="milliseconds"),
        "time": milliseconds,
        "request": _request(exchange.request, origin),
        "response": _response(exchange.response or Response(0)) | silence,
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
        "_exchange": exchange.id,
    }


def _request(request: Request, origin: str) -> dict[str, Any]:
    target = quote_from_bytes(request.target, _SAFE_IN_URL)
    # postData has no field for an encoding, so that one is ours.
    body = {"postData": _content(request, request.body, "_encoding")} if request.body else {}
    return {
        "method": request.method,
        "url": origin + (target if target.startswith("/") else f"/{target}"),
        "queryString": [
            {"name": name, "value": value} for name, value in parse_qsl(request.query, keep_blank_values=True)
        ],
        **_common(request),
        **body,
    }


def _response(response: Response) -> dict[str, Any]:
    content = response.content
    cut = {"_truncated": True} if response.truncated else {}
    return {
        "status": response.status,
        "statusText": responses.get(response.status, ""),
        "content": {"size": len(content), **_content(response, content, "encoding"), **cut},
        "redirectURL": response.header("location") or "",
        **_common(response),
    }


def _common(message: Message) -> dict[str, Any]:
    headers = _headers(message.headers)
    return {
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": headers,
        "headersSize": -1,
        "bodySize": len(message.body),
    }


def _headers(headers: Headers) -> list[dict[str, str]]:
    return [{"name": name.decode(errors="replace"), "value": value.decode(errors="replace")} for name, value in headers]


def _content(message: Message, data: bytes, encoding_field: str) -> dict[str, str]:
    kind = {"mimeType": message.header("content-type") or ""}
    try:
        return kind | {"text": data.decode()}
    except UnicodeDecodeError:
        return kind | {"text": b64encode(data).decode(), encoding_field: "base64"}
