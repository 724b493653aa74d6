"""Tells a refusal that comes wrapped in a 2xx, such as `{"success": false}`, from a success.

Whether `"status": 0` means yes or no differs from API to API, so it is learned: the code beside data means yes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from resthound.model.http import Exchange, Response

_FLAGS = frozenset({"success", "succeeded", "successful", "issuccess", "ok"})
_CODES = ("code", "statuscode", "errcode", "errorcode", "errno", "retcode", "resultcode", "status")
_ERRORS = frozenset({"error", "errors", "errmsg", "errormsg", "errormessage", "errordescription"})
_MESSAGES = _ERRORS | {"msg", "message", "messages", "reason", "detail"}
_OCCASION = frozenset({"timestamp", "time", "path", "traceid", "requestid", "meta", "total"})
_OWN_FIELDS = _FLAGS | set(_CODES) | _MESSAGES | _OCCASION
_FAILED = frozenset({"error", "fail", "failed", "failure"})
# Looked for at both ends of a body, so that most replies need no parsing.
_SIGN = re.compile(rb'(?i)(?:succe\w+|"ok)"\s*:\s*false|(?:msg|message|"errors?|"reason)"\s*:')
_END = 200
_RARE = 5  # a code that comes with data this many times less often than the usual one does so by exception
_REFUSED = 400


class _Envelope(NamedTuple):
    says_no: bool
    code: tuple[str, int] | None  # the field, and its number
    has_data: bool


class Envelopes:
    """What one API's replies have shown so far. `earlier` gives replies to learn from, once there is a need."""

    def __init__(self, earlier: Callable[[], Iterable[Exchange]] | None = None) -> None:
        self._earlier = earlier
        self._learns_as_it_goes = earlier is None
        self._with_data: Counter[tuple[str, int]] = Counter()

    def opened(self, exchange: Exchange) -> Exchange:
        """The exchange, with its `refusal` set if it is one."""
        envelope = _envelope_of(exchange)
        if envelope is None:
            return exchange
        if self._learns_as_it_goes:
            self._learn(envelope)
        number = envelope.code[1] if envelope.code else 0
        if not (envelope.says_no or (exchange.status == 200 and self._code_says_no(envelope))):
            return exchange
        # APIs of this style give 500 to any refusal, so it is not taken for a crash.
        return replace(exchange, refusal=number if 400 <= number < 500 else _REFUSED)

    def _learn(self, envelope: _Envelope | None) -> None:
        if envelope and envelope.code and envelope.has_data and not envelope.says_no:
            self._with_data[envelope.code] += 1

    def _code_says_no(self, envelope: _Envelope) -> bool:
        if envelope.has_data or envelope.code is None:
            return False
        field, number = envelope.code
        if 200 <= number < 600:
            return number >= 400
        if self._earlier:
            earlier, self._earlier = self._earlier, None
            for exchange in earlier():
                self._learn(_envelope_of(exchange))
        usual = max((times for (name, _), times in self._with_data.items() if name == field), default=0)
        return self._with_data[envelope.code] * _RARE < usual


def _envelope_of(exchange: Exchange) -> _Envelope | None:
    response = exchange.outcome
    if not isinstance(response, Response) or not 200 <= response.status < 300 or not response.body:
        return None
    content = response.content
    if not (_SIGN.search(content, 0, _END) or _SIGN.search(content, max(len(content) - _END, _END // 2))):
        return None
    body = response.json()
    if not isinstance(body, dict):
        return None
    fields = {name.lower().replace("_", ""): value for name, value in body.items()}
    asked_for = exchange.request.path.rstrip("/").rpartition("/")[2].lower()  # as by GET /errors or GET /messages
    others = {
        name: value
        for name, value in fields.items()
        if name not in _OWN_FIELDS or (name == asked_for and isinstance(value, list))
    }
    if "id" in others:  # a resource that has such fields, as a failed job does
        return None
    has_data = any(value not in (None, "", [], {}) for value in others.values())
    return _Envelope(_says_no(fields, has_data), _code_of(fields) if len(others) <= 1 else None, has_data)


def _says_no(fields: dict[str, Any], has_data: bool) -> bool:
    flags = [fields[name] for name in _FLAGS & fields.keys() if isinstance(fields[name], bool)]
    if flags:
        return not any(flags) and (not has_data or any(fields.get(name) for name in _MESSAGES))
    if has_data:
        return False
    if isinstance(status := fields.get("status"), str) and not status.isdecimal():
        return status.lower() in _FAILED
    return _code_of(fields) is None and any(
        fields.get(name) and not isinstance(fields[name], int | float) for name in ("error", "errors")
    )


def _code_of(fields: dict[str, Any]) -> tuple[str, int] | None:
    for name in _CODES:
        if type(value := fields.get(name)) in (int, str) and re.fullmatch(r"-?[0-9]{1,12}", str(value)):
            return name, int(str(value))
    return None
