"""Serves an ASGI or WSGI object on a free port of loopback, in this process."""

import asyncio
import inspect
import socket
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware

from resthound.launch.exceptions import ExceptionWatcher
from resthound.model.errors import UsageError
from resthound.model.logs import LogRecord
from resthound.net import loop

_STOP_SECONDS = 5  # for requests that the application has not finished


@dataclass(frozen=True, slots=True)
class OnLoop:
    """An application whose pools and clients may belong to an event loop that is running already."""

    app: Any
    event_loop: asyncio.AbstractEventLoop


@asynccontextmanager
async def served(app: Any, logs: Callable[[Sequence[LogRecord]], None]) -> AsyncIterator[str]:
    """Yields its origin."""
    app, home = (app.app, app.event_loop) if isinstance(app, OnLoop) else (app, None)
    watcher = ExceptionWatcher(logs)
    watched = _watched_asgi(app, watcher) if _is_asgi(app) else _watched_wsgi(app, watcher)
    with watcher.installed():
        async with _listening(watched, watcher, home) as port:
            yield f"http://127.0.0.1:{port}"


def _is_asgi(app: Any) -> bool:
    if callable(app) and not inspect.isclass(app):
        if inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__):
            return True
        for count, is_asgi in ((2, False), (3, True)):
            with suppress(TypeError, ValueError):
                inspect.signature(app).bind(*range(count))
                return is_asgi
    hint = "if it makes the application, call it first" if callable(app) else "import it, and give the object itself"
    raise UsageError(f"app takes an ASGI or WSGI application, not this {type(app).__name__}", hint=hint)


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the caller's

    async def serve_on(self, listener: socket.socket) -> None:
        with suppress(SystemExit):  # its answer to a start that fails
            await self.serve([listener])


@asynccontextmanager
async def _listening(app: Any, watcher: ExceptionWatcher, home: asyncio.AbstractEventLoop | None) -> AsyncIterator[int]:
    quiet: dict[str, Any] = {"log_config": None, "ws": "none", "proxy_headers": False}
    server = _Uvicorn(uvicorn.Config(app, interface="asgi3", timeout_graceful_shutdown=_STOP_SECONDS, **quiet))
    # With the protocol named, asyncio turns off Nagle's algorithm, which would cost each reply 40 ms.
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        port, serving = listener.getsockname()[1], server.serve_on(listener)
        ended = asyncio.run_coroutine_threadsafe(serving, home) if home else loop.Worker(loop.run, serving).result
        try:
            while not server.started:
                if ended.done():
                    lines = "\n".join(watcher.outside_requests).splitlines()
                    raise UsageError("the application failed to start", output=lines[-20:])
                await asyncio.sleep(0.01)
            yield port
        finally:
            server.should_exit = True
            await asyncio.wait([asyncio.wrap_future(ended)], timeout=2 * _STOP_SECONDS)


def _watched_asgi(app: Any, watcher: ExceptionWatcher) -> Callable[..., Any]:
    async def watched(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        with watcher.serving(headers.get(b"traceparent", ""), headers.get(b"x-request-id")):
            try:
                await app(scope, receive, send)
            except Exception as error:
                watcher.report(error)
                raise

    return watched


def _watched_wsgi(app: Any, watcher: ExceptionWatcher) -> Any:
    def watched(environ: Any, start_response: Any) -> Iterable[bytes]:
        environ["wsgi.input_terminated"] = True
        with watcher.serving(environ.get("HTTP_TRACEPARENT", ""), environ.get("HTTP_X_REQUEST_ID")):
            try:
                body = app(environ, start_response)
                with closing(body) if hasattr(body, "close") else nullcontext():
                    return list(body)
            except Exception as error:
                watcher.report(error)
                raise

    return WSGIMiddleware(watched)
