"""Asks Jaeger, Tempo or Zipkin for one trace. Requests go only to the URL that the user gave."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from resthound.capture.traces.files import read_spans
from resthound.model.errors import UsageError
from resthound.model.http import Headers, NoResponse, Request, Response
from resthound.model.seams import Transport
from resthound.model.text import one_line
from resthound.model.traces import Span
from resthound.net.urls import BaseUrl

_UI_PAGE = re.compile(r"/(search|trace/\w+|zipkin(/.*)?|api(/v\d)?(/traces?)?)$")
_SEARCH_MARGIN = 3600  # seconds around a request, which allows for clocks that differ
_SECONDS_BETWEEN_SURVEYS = 0.5


class QueryError(Exception):
    """The back end gave no usable answer this time."""


@dataclass(frozen=True, slots=True)
class _Kind:
    name: str
    probe: str
    recognises: Callable[[Response], bool]
    trace: str
    search: Callable[[str, str, float, float], str] | None = None  # from a service, tags as JSON, and two times


def _has(key: str) -> Callable[[Response], bool]:
    return lambda reply: isinstance(document := reply.json(), dict) and (key in document or not document)


def _search_v1(service: str, tags: str, start: float, end: float) -> str:
    query = {"service": service, "tags": tags, "raw": "true", "start": int(start * 1e6), "end": int(end * 1e6)}
    return f"/api/traces?{urlencode(query)}"


def _search_v3(service: str, tags: str, start: float, end: float) -> str:
    earliest, latest = (time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(each)) for each in (start, end))
    query = {"service_name": service, "attributes": tags, "start_time_min": earliest, "start_time_max": latest}
    depth = dict.fromkeys(("search_depth", "num_traces"), "20")  # Jaeger 2.12 knows only the second, and needs it
    return "/api/v3/traces?" + _spelled_both_ways(query | {"raw_traces": "true"} | depth, "query.")


def _spelled_both_ways(query: dict[str, str], prefix: str = "") -> str:
    """Older releases of API v3 know only `raw_traces`, which newer ones deprecate for `rawTraces`."""
    camel = {re.sub("_(.)", lambda found: found[1].upper(), name): value for name, value in query.items()}
    return urlencode({prefix + name: value for name, value in (query | camel).items()})


# Jaeger is asked for raw spans: its adjusters move the start times that attribution reads.
_RAW_V3 = _spelled_both_ways({"raw_traces": "true"})
_KINDS = (
    _Kind("Jaeger", "/api/services", _has("data"), "/api/traces/{}?raw=true", _search_v1),
    _Kind("Jaeger (API v3)", "/api/v3/services", _has("services"), "/api/v3/traces/{}?" + _RAW_V3, _search_v3),
    _Kind("Zipkin", "/api/v2/services", lambda reply: isinstance(reply.json(), list), "/api/v2/trace/{}"),
    _Kind("Tempo", "/api/echo", lambda reply: reply.text.strip() == "echo", "/api/traces/{}"),
)


class TraceBackend:
    def __init__(self, transport: Transport, url: BaseUrl, headers: Headers, target: str | None) -> None:
        self._transport = transport
        self._url = url
        self._headers = ((b"Accept", b"application/json"), (b"Accept-Encoding", b"gzip"), *headers)
        self._target = target
        self._kind = _KINDS[0]
        self._base = url.base_path
        self._keeps_our_ids = False
        self._last_survey = float("-inf")
        self._search: tuple[str, str] | None = None  # the service and the version digit that found a request id

    async def detect(self) -> str:
        """Finds out what answers at the URL, which may also be a page of its UI, and names it."""
        denied = None
        for base in dict.fromkeys((self._url.base_path, _UI_PAGE.sub("", self._url.base_path))):
            for kind in _KINDS:
                self._base, self._kind = base, kind
                try:
                    reply = await self._get(kind.probe)
                except QueryError as error:
                    raise UsageError(f"--traces-url {self._url}: {error}") from None
                if reply.status == 200 and kind.recognises(reply):
                    return kind.name
                denied = reply.status if reply.status in (401, 403) else denied
        if denied:
            raise UsageError(
                f"{self._url} answers {denied}", hint="give its credentials or tenant with --traces-header"
            )
        raise UsageError(
            f"no Jaeger, Tempo or Zipkin answers at {self._url}",
            hint="their query ports are usually 16686, 3200 and 9411",
        )

    async def spans(self, trace_id: str | None, request_id: str | None, started: float) -> list[Span]:
        if trace_id and (spans := await self._spans(self._kind.trace.format(trace_id))):
            self._keeps_our_ids = True
            return spans
        if request_id and not (trace_id and self._keeps_our_ids):
            return await self._by_request_id(request_id, started)
        return []

    async def _by_request_id(self, request_id: str, started: float) -> list[Span]:
        if (search := self._kind.search) is None:
            return []
        window = max(0, started - _SEARCH_MARGIN), time.time() + _SEARCH_MARGIN
        for service, digit in [self._search] if self._search else await self._searches():
            value = request_id[:14] + digit + request_id[15:] if digit and len(request_id) == 36 else request_id
            spans = await self._spans(search(service, json.dumps({"guid:x-request-id": value}), *window))
            # A release that does not read the tags answers with any of the service's traces.
            ours = {span.trace_id for span in spans if span.request_id == value}
            if ours:
                self._search = service, digit
                return [span for span in spans if span.trace_id in ours]
        return []

    async def _searches(self) -> list[tuple[str, str]]:
        """A search needs a service and the id as Envoy rewrote it. Trying them all is costly, so it is rationed."""
        if time.monotonic() < self._last_survey + _SECONDS_BETWEEN_SURVEYS:
            return []
        self._last_survey = time.monotonic()
        document: Any = (await self._get(self._kind.probe)).json()
        listed = document.get("data") or document.get("services") if isinstance(document, dict) else None
        services = [str(name) for name in listed or ()]
        targets = [name for name in services if self._target in (name, name.rpartition(".")[0])]
        return [(service, digit) for digit in ("9", "", "a", "b") for service in targets or services]

    async def _spans(self, path: str) -> list[Span]:
        reply = await self._get(path)
        if reply.status == 404 or (reply.status == 500 and b"trace not found" in reply.content):  # early API v3
            return []
        if reply.status != 200:
            raise QueryError(f"it answered {reply.status} {one_line(reply.text, 100)}".strip())
        try:
            return read_spans(reply.content, "its answer") if reply.body else []
        except UsageError as error:
            raise QueryError(error.message) from None

    async def _get(self, path: str) -> Response:
        outcome = await self._transport.send(Request("GET", (self._base + path).encode(), self._headers))
        if isinstance(outcome, NoResponse):
            raise QueryError(f"no answer ({outcome.detail or outcome.reason})")
        return outcome
