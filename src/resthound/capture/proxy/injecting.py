"""Proxies between services. They make one chosen call of a request fail, and let all other traffic pass."""

import asyncio
import json
import math
import ssl
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from resthound.capture.proxy.flight import Flight
from resthound.capture.proxy.relay import Relay
from resthound.capture.proxy.rewriting import Rewriter
from resthound.capture.proxy.server import Proxy
from resthound.capture.proxy.upstream import Link
from resthound.model.errors import UsageError
from resthound.model.http import NoResponse, Request, Silence
from resthound.model.injections import InjectedFailure, Injection, InjectionKind, InjectionPort, PassedCall
from resthound.model.text import one_line
from resthound.model.trees import template_of
from resthound.net.context import caller_of, ids_of
from resthound.net.framing import Head, split_request_line
from resthound.net.urls import BaseUrl

_REMEMBERED = 500  # requests
_MOST_CALLS = 500  # of one request
_BODY = json.dumps({"error": "a failure injected by Resthound"}).encode()
_ERROR = b"HTTP/1.1 %d Injected\r\nContent-Type: application/json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"


@dataclass(slots=True)
class _Watched:
    """One request of ours."""

    injection: Injection | None
    calls: list[PassedCall] = field(default_factory=list)
    matched: int = 0
    chosen: tuple[object, ...] | None = None  # the call that was hit, as its retries will look too
    releases: list[Callable[[], None]] = field(default_factory=list)

    def hits(self, call: PassedCall, looks: tuple[object, ...]) -> bool:
        injection = self.injection
        if injection is None or not injection.matches(call.service, call.method, call.path):
            return False
        self.matched += 1
        self.chosen = looks if self.matched == injection.first else self.chosen
        return looks == self.chosen and sum(each.hit for each in self.calls) < (injection.count or math.inf)


class Injector:
    """An `Interceptor` that listens while it is entered."""

    def __init__(self, ports: Sequence[InjectionPort], host: str, timeout: float) -> None:
        self.timeout, self._host = timeout, host
        self._ports = {each.service: each for each in ports}
        self._proxies: list[Proxy] = []
        self._watched: OrderedDict[str, _Watched] = OrderedDict()  # by trace id and by request id
        self._injected: list[InjectedFailure] = []
        self._in_flight: set[str] = set()  # the trace ids of our requests
        self._bare: dict[str, str] = {}  # by service: the first call without trace context during one of those
        self.counts: Counter[tuple[str, str]] = Counter()  # by service: calls in "all", "ours", "bare", "unreachable"

    @property
    def services(self) -> Collection[str]:
        return self._ports.keys()

    async def __aenter__(self) -> Self:
        for port in self._ports.values():
            self._proxies.append(proxy := _Port(self, port))
            try:
                await proxy.bind(self._host, port.port)
            except UsageError as error:
                await self.__aexit__()
                what = str(error) if "cannot listen" in str(error) else "its URL is its own port"
                hint = "PORT must be free, and URL is where the service itself listens"
                raise UsageError(f"--inject {port.service}: {what}", hint=hint) from None
            await proxy.serve()
        return self

    async def __aexit__(self, *_: object) -> None:
        for proxy in self._proxies:
            await proxy.settle(1)
            proxy.close()

    def begin(self, trace_id: str, request_id: str, injection: Injection | None) -> None:
        self._watched[trace_id] = self._watched[request_id] = _Watched(injection)
        self._in_flight.add(trace_id)
        while len(self._watched) > 2 * _REMEMBERED:
            self._watched.popitem(last=False)

    def end(self, trace_id: str, exchange: int) -> None:
        self._in_flight.discard(trace_id)
        if (watched := self._watched.get(trace_id)) and (injection := watched.injection):
            watched.injection = None
            self._injected += [
                InjectedFailure(
                    exchange, injection, call.time, call.span_id, call.method, call.path, call.status or None
                )
                for call in watched.calls
                if call.hit
            ]
            for release in watched.releases:
                release()

    def calls(self, trace_id: str | None) -> Sequence[PassedCall]:
        watched = self._watched.get(trace_id or "")
        return watched.calls if watched else ()

    def take_injected(self) -> list[InjectedFailure]:
        taken, self._injected = self._injected, []
        return taken

    def meet(self, service: str, head: Head, release: Callable[[], None]) -> tuple[PassedCall | None, Injection | None]:
        """The call if it is for a request of ours, and what is to be done to it."""
        verb, target, _ = split_request_line(head.start)
        request = Request(verb.decode(errors="replace"), target, head.headers)
        ids = ids_of(request)
        watched = next(filter(None, (self._watched.get(each or "") for each in ids)), None)
        self.counts.update([(service, "all"), *[(service, "ours")] * bool(watched)])
        if self._in_flight and not any(ids):
            self.counts[service, "bare"] += 1
            self._bare.setdefault(service, f"{request.method} {one_line(template_of(request.path), 80)}")
        if watched is None or len(watched.calls) >= _MOST_CALLS:
            return None, None
        caller = next((each.service for each in reversed(watched.calls) if each.status is None), None)
        call = PassedCall(service, request.method, request.path, caller, caller_of(request), time.time())
        call.hit = watched.hits(call, (verb, target, head.framing.get(b"content-length")))
        watched.calls.append(call)
        watched.releases += [release] if call.hit else []
        return call, watched.injection if call.hit else None

    def remarks(self) -> Iterator[str]:
        for service, port in self._ports.items():
            if not self.counts[service, "all"]:
                yield f"No call came to port {port.port}, so none to {service} was failed: point its callers there."
            elif self.counts[service, "unreachable"] == self.counts[service, "all"]:
                yield f"--inject could not reach {service} at {port.url}, so every call to it failed."
            elif not self.counts[service, "ours"]:
                yield (
                    f"Calls came to port {port.port} without our trace context, so none to {service} was failed: "
                    "its callers must pass on traceparent, B3 or X-Request-Id."
                )
            elif service in self._bare:
                yield (
                    f"{self.counts[service, 'bare']:,} of {self.counts[service, 'all']:,} calls to {service}, such as "
                    f"{self._bare[service]}, had no trace context, and such a call is never failed."
                )


class _Port(Proxy):
    def __init__(self, injector: Injector, port: InjectionPort) -> None:
        url = BaseUrl.parse(port.url)
        super().__init__(
            url, lambda _: None, timeout=math.inf, tls=ssl.create_default_context() if url.scheme == "https" else None
        )
        self.rewriter = Rewriter(url, stamps=False)
        self.injector, self.service = injector, port.service

    def _relay(self) -> Relay:
        return _FailingRelay(self)


class _FailingRelay(Relay):
    def __init__(self, port: _Port) -> None:
        super().__init__(port)
        self._port = port
        self._call: PassedCall | None = None
        self._kind: InjectionKind | None = None  # of what is being done to that call

    def _begin(self, head: Head) -> None:
        self._call, injection = self._port.injector.meet(self._port.service, head, self._release)
        self._kind = injection.kind if injection else None
        if self._call and injection and not injection.kind.arrives:
            self._call.status = 0
            if injection.kind is InjectionKind.ERROR:
                self._reply(_ERROR % (injection.status, len(_BODY)) + _BODY * (self._call.method != "HEAD"))
            else:
                self._client.abort()
            self._close()
            return
        if injection and injection.kind is InjectionKind.DELAY:
            asyncio.get_running_loop().call_later(injection.seconds, self._release)
        super()._begin(head)

    def _use(self, link: Link, flight: Flight) -> None:
        super()._use(link, flight)
        if self._kind is InjectionKind.DELAY:
            link.transport.pause_reading()

    def _release(self) -> None:
        if self._kind is InjectionKind.DELAY:
            self._kind = None
            if self._link and self._link.open:
                self._link.transport.resume_reading()

    def _reply(self, data: bytes) -> None:
        if self._kind is not InjectionKind.LOST_REPLY:
            super()._reply(data)

    def _land(self, silence: NoResponse | None) -> None:
        if self._call and self._flight:
            self._call.status = self._flight.reply.status
        if silence and silence.reason is Silence.UNREACHABLE:
            self._port.injector.counts[self._port.service, "unreachable"] += 1
        if self._kind is InjectionKind.LOST_REPLY:
            self._closing = True
            self._client.abort()
        super()._land(silence)
