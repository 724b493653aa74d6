"""Taps the HTTP clients that are installed. A tap reads a stream only as the suite does, and changes no result."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import aclosing, suppress
from functools import partial, wraps
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.parse import quote

import pytest

from resthound.model.http import BODY_LIMIT
from resthound.pytest_plugin.recorder import Call, Recorder


def tap_clients(recorder: Recorder, patches: pytest.MonkeyPatch) -> None:
    for name, class_name, method, tap in _TAPS:
        try:
            module = import_module(name)
            owner = getattr(module, class_name)
            original = getattr(owner, method)
        except (ImportError, AttributeError):
            continue
        patches.setattr(owner, method, wraps(original)(tap(recorder, original, module)))


def _tap_requests(recorder: Recorder, original: Any, _: ModuleType) -> Any:
    def send(session: Any, request: Any, **options: Any) -> Any:
        hooks = getattr(request, "hooks", None)
        if not hasattr(request, "body") or not isinstance(hooks, dict) or not isinstance(hooks.get("response"), list):
            return original(session, request, **options)
        call = recorder.begin(request.method, request.url, request.headers.items(), request.body)

        # `send` returns only the last of a chain of redirects; a hook sees this request's own response.
        def on_response(response: Any, **_: Any) -> None:
            if call.answer(response.status_code, response.headers.items(), unpacked=True):
                _follow(call, response, "iter_content", partial(_copied, encoding=response.encoding))

        # A list of its own, since threads may send one prepared request at once.
        hooks["response"] = [on_response, *hooks["response"]]
        try:
            with call:
                return original(session, request, **options)
        finally:
            hooks["response"] = [hook for hook in hooks["response"] if hook is not on_response]

    return send


def _tap_httpx(recorder: Recorder, original: Any, _: ModuleType) -> Any:
    def send(client: Any, request: Any) -> Any:
        with _begin_httpx(recorder, request) as call:
            return _answer_httpx(call, request, original(client, request), "iter_bytes", _copied)

    return send


def _tap_async_httpx(recorder: Recorder, original: Any, _: ModuleType) -> Any:
    async def send(client: Any, request: Any) -> Any:
        with _begin_httpx(recorder, request) as call:
            return _answer_httpx(call, request, await original(client, request), "aiter_bytes", _copied_async)

    return send


def _begin_httpx(recorder: Recorder, request: Any) -> Call:
    return recorder.begin(request.method, str(request.url), request.headers.raw, getattr(request, "_content", None))


def _answer_httpx(call: Call, request: Any, response: Any, reader: str, copied: Any) -> Any:
    call.body = getattr(request, "_content", None)  # an in-process transport has read an upload by now
    if call.answer(response.status_code, response.headers.raw, unpacked=True):
        _follow(call, response, reader, copied)
    return response


def _follow(call: Call, response: Any, reader: str, copied: Callable[[Call, Any], Any]) -> None:
    """Copies the body as the response's own reader hands it out."""
    if isinstance(loaded := getattr(response, "_content", None), bytes):
        call.end(loaded)
        return
    read = getattr(response, reader)

    def read_once(*arguments: Any, **options: Any) -> Any:
        vars(response).pop(reader, None)  # so that the response pickles and is freed as ever
        return copied(call, read(*arguments, **options))

    setattr(response, reader, read_once)


def _copied(call: Call, chunks: Iterable[Any], encoding: str | None = None) -> Iterator[Any]:
    for chunk in chunks:
        call.receive(chunk.encode(encoding or "utf-8", "replace") if isinstance(chunk, str) else chunk)
        yield chunk
    call.end()


async def _copied_async(call: Call, chunks: Any) -> AsyncIterator[bytes]:
    async with aclosing(chunks):
        async for chunk in chunks:
            call.receive(chunk)
            yield chunk
    call.end()


def _tap_werkzeug(recorder: Recorder, original: Any, module: ModuleType) -> Any:
    def run(client: Any, environ: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        with _begin_wsgi(recorder, environ, _peek(environ.get("wsgi.input"))) as call:
            chunks, status, headers = original(client, environ, *arguments, **options)
            call.headers = _wsgi_headers(environ)  # now with the client's cookies
            # A body of known length is no stream, and a test may never read it.
            length = headers.get("Content-Length", type=int)
            if call.answer(int(status.split()[0]), headers.items()) and length is not None and length <= BODY_LIMIT:
                read = list(chunks)
                call.end(b"".join(read))
                if not isinstance(chunks, list):
                    chunks = module.ClosingIterator(read, getattr(chunks, "close", None))
            return chunks, status, headers

    return run


def _tap_django(recorder: Recorder, original: Any, _: ModuleType) -> Any:
    def handle(handler: Any, environ: dict[str, Any]) -> Any:
        payload = getattr(environ.get("wsgi.input"), "_FakePayload__content", None)
        with _begin_wsgi(recorder, environ, payload and payload.getvalue()) as call:
            response = original(handler, environ)
            if call.answer(response.status_code, response.items()) and not response.streaming:
                call.end(response.content)
            return response

    return handle


def _begin_wsgi(recorder: Recorder, environ: dict[str, Any], body: bytes | None) -> Call:
    host = environ.get("HTTP_HOST") or f"{environ.get('SERVER_NAME')}:{environ.get('SERVER_PORT')}"
    path = f"{environ.get('SCRIPT_NAME', '')}{environ.get('PATH_INFO', '')}".encode("latin-1", "replace")
    query = quote(str(environ.get("QUERY_STRING", "")).encode("latin-1", "replace"), safe="%&=+,;:@/?[]|")
    url = f"{environ.get('wsgi.url_scheme')}://{host}{quote(path, safe='/:@,;=')}?{query}"
    return recorder.begin(environ.get("REQUEST_METHOD", "GET"), url, _wsgi_headers(environ), body)


def _wsgi_headers(environ: dict[str, Any]) -> list[tuple[Any, Any]]:
    headers = {
        name.removeprefix("HTTP_").replace("_", "-").lower(): value
        for name, value in environ.items()
        if name.startswith(("HTTP_", "CONTENT_")) and value != ""
    }
    return list(headers.items())


def _peek(stream: Any) -> bytes | None:
    with suppress(AttributeError, OSError, ValueError):
        position = stream.tell()
        stream.seek(position)  # fails before anything is consumed, if there is no way back
        body: bytes = stream.read(BODY_LIMIT)
        stream.seek(position)
        return body
    return None


# Starlette's TestClient is a client of httpx2 where that is installed, else of httpx.
_TAPS = (
    ("requests", "Session", "send", _tap_requests),
    ("httpx", "Client", "_send_single_request", _tap_httpx),
    ("httpx", "AsyncClient", "_send_single_request", _tap_async_httpx),
    ("httpx2", "Client", "_send_single_request", _tap_httpx),
    ("httpx2", "AsyncClient", "_send_single_request", _tap_async_httpx),
    ("werkzeug.test", "Client", "run_wsgi_app", _tap_werkzeug),
    ("django.test.client", "ClientHandler", "__call__", _tap_django),
)
