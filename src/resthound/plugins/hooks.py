"""Lets a plugin's hooks set headers on each request."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from resthound.model.api import Api
from resthound.model.errors import UsageError
from resthound.model.http import Headers, Request
from resthound.model.secret_names import is_credential_header, may_be_credential
from resthound.model.slots import Location
from resthound.model.text import one_line
from resthound.net.fields import checked_header
from resthound.net.placing import with_credentials
from resthound.plugins.loading import Plugged, PluginError, load
from resthound.store.redaction import Redactor

_OF_THE_FRAMING = (b"content-length", b"transfer-encoding")


class HookError(PluginError):
    """Unlike the error of a check, it does not come again when the recording is analysed."""


class Hooks:
    def __init__(self, paths: Iterable[Path], api: Api, redactor: Redactor) -> None:
        self._hooks = [each for each in load(paths) if each.declared.check is None]
        self.exist = bool(self._hooks)
        self._redactor = redactor
        schemes = api.security_schemes.values()
        self._declared = {scheme.parameter.lower() for scheme in schemes if scheme.location is Location.HEADER}

    def __call__(self, request: Request, with_login: bool) -> Request:
        """A request that lacks credentials on purpose gets none from a hook, or it would seem to get in without."""
        for hook in self._hooks:
            try:
                headers = _headers_from(hook, request)
            except PluginError as error:
                raise HookError(self._redactor.text(error.message), hint=error.hint) from error.__cause__
            for name, _ in headers:
                if may_be_credential(name.decode()):
                    self._redactor.add_header(name)
            headers = tuple(each for each in headers if with_login or not self._logs_in(each[0].decode()))
            request = with_credentials(request, headers, {}, {})
        return request

    def _logs_in(self, header: str) -> bool:
        return header.lower() in self._declared or is_credential_header(header)


def _headers_from(hook: Plugged, request: Request) -> Headers:
    returned = hook.call(request, one_line(f"{request.method} {request.path}", 120))
    if not isinstance(returned, Mapping | None):
        raise hook.misbehaved(f"returned a {type(returned).__name__}", "return a dict of headers, or None")
    headers = []
    for name, value in (returned or {}).items():
        if not isinstance(name, str) or not isinstance(value, str | bytes | int | float):
            raise hook.misbehaved(f"gave the header {name!r} a {type(value).__name__}", "names and values are text")
        try:
            text = value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
            headers.append(checked_header(name, text))
        except UsageError as error:
            raise hook.misbehaved(f"returned a bad header: {error}") from None
        if headers[-1][0].lower() in _OF_THE_FRAMING:
            raise hook.misbehaved(f"set {name}, which follows from the body")
    return tuple(headers)
