"""Runs a plugin's check for an exported pytest test. Such files name this module, so it must stay where it is."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from resthound.checks.seen import Seen, Traffic
from resthound.model.http import Exchange, Headers, Request, Response
from resthound.plugins.loading import PluginError, load

_OF_A_RECORDING = ("history", "trace", "logs", "step")
_NOT_AS_FAR = (0, 401, 403, 404)


class _Live:
    """A `Seen` that declines what only a recording has, since an empty answer would pass the test."""

    def __init__(self, operation: str, seen: Seen, skip: Callable[[str], NoReturn]) -> None:
        self.operation, self._seen, self._skip = operation, seen, skip

    def __getattr__(self, name: str) -> Any:
        if name in _OF_A_RECORDING:
            self._skip(f"the check reads seen.{name}: use resthound replay")
        return getattr(self._seen, name)


def breach(plugin: str, check: str, operation: str, status: int, reply: Any, skip: Callable[[str], NoReturn]) -> Any:
    """The check's message. `reply` is the exported client's, and `status` the one that was recorded."""
    plugged = next((each for each in load([Path(plugin)]) if each.declared.check == check), None)
    if plugged is None:
        raise PluginError(f"plugin {plugin} has no check named {check}")
    if reply.status != status and reply.status in _NOT_AS_FAR:
        skip(f"the request no longer gets as far: {reply!r}")
    method, target, headers, body = reply.sent
    request = Request(method, target.encode(), _encoded(headers), body)
    exchange = Exchange(1, request, Response(reply.status, _encoded(reply.headers), reply.body), 0, 0)
    return plugged.call(_Live(operation, Seen(Traffic(None), exchange, None, None), skip), operation)


def _encoded(headers: Mapping[str, str]) -> Headers:
    return tuple((name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items())
