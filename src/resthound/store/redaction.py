"""Masks credentials in everything that is stored, and leaves the rest byte for byte as it was."""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from operator import is_, itemgetter
from typing import Any, overload
from urllib.parse import unquote_to_bytes

from resthound.model import secret_names
from resthound.model.api import SpecSource
from resthound.model.http import Exchange, Headers, NoResponse, Request, Response, essence
from resthound.model.logs import LogRecord
from resthound.model.slots import Location, Slot, value_at, walk
from resthound.model.steps import Step
from resthound.model.traces import Span, Thrown
from resthound.store.log_secrets import without_named_secrets
from resthound.store.returned import ReturnedSecrets
from resthound.store.secrets import MASK, MASK_BYTES, Secrets

__all__ = ["MASK", "Redactor"]


_NUMERIC_FIELDS = (b"password", b"pin")  # under the other names, a number is a count or an id
_LOGIN_PATH = re.compile(
    rb"(log[-_]?[io]n(_check)?|sign[-_]?in|auth(enticate|entication|orize)?|tokens?|sessions?)([/.;]|$)", re.IGNORECASE
)
# At a login: a JWT, signed or encrypted, wherever it stands, and a long value under the names that Django's logins use.
_ISSUED = re.compile(
    rb"eyJ[\w-]{8,8192}+(?:\.[\w-]*){2}(?:\.[\w-]+){0,2}"
    rb'|("(?:access|refresh|key)"\s*:\s*")[\w.~+/=-]{32,}+(?=")'
)

_SCHEME = re.compile(rb"(basic|bearer|digest|token|negotiate|ntlm|apikey|dpop) +", re.IGNORECASE)
_COOKIE = re.compile(rb"(?:([^=;]*)=)?([^;]+)")
_PAIR = re.compile(rb"[?&#;]([\w.%\[\]-]{1,80})=([^&#\s\"'<>]+)")
_QUERY_PAIR = re.compile(rb"[?&]([^&=?]{1,200})=([^&]+)")
_USERINFO = re.compile(rb"://[^/?#@\s\"'<>\\]{1,500}@")
_NAME_PART = re.compile(rb"[^.\[\]]+")
_JSON_NAME = re.compile(rb'"([^"\\]{0,200}+(?:\\u[^"\\]{4,200}+){0,50})"\s*:\s*')
_PART = re.compile(
    rb'(; name="?((?<=")[^"]{1,200}|[^";\s]{1,200})[^\r]*\r\n(?:[^\r]+\r\n){0,5}\r\n).*?(?=\r\n--|\Z)', re.DOTALL
)
_ELEMENT = re.compile(rb"(<(?:\w{1,40}:)?([\w.-]{1,80})(?:\s[^<>]*)?>)[^<]+(?=</)")
_end_of_json = json.JSONDecoder(strict=False, parse_int=str).raw_decode

_EQUALS, _AT, _QUOTE = b'=@"'  # as numbers, they are found several times as fast
_name_of, _value_of = itemgetter(0), itemgetter(1)

_OPAQUE_ENCODINGS = ("br", "zstd")
_NAMES_CACHED = 4096
_LONGEST_NAME = 1000


@lru_cache(maxsize=_NAMES_CACHED)
def _parameter(written: bytes) -> tuple[bytes, tuple[bytes, ...], bool]:
    """Its plain name, the parts of a name such as `user[ssn]`, and whether it is the name of a credential."""
    name = _plain(unquote_to_bytes(written))
    return name, tuple(_NAME_PART.findall(name)), secret_names.is_credential_parameter(name.decode("latin-1"))


def _is_credential_header(name: bytes) -> bool:
    return secret_names.is_credential_header(name.decode("latin-1"))


def _is_secret_name(name: bytes) -> bool:
    return secret_names.is_secret_field(name.decode("latin-1"))


def _plain(name: bytes) -> bytes:
    return name.lower().translate(None, b"-_ \t")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class Redactor:
    """`names` are masked as headers, parameters and body fields; `parameters` only as headers and parameters."""

    def __init__(
        self, names: Iterable[str] = (), secrets: Iterable[str] = (), *, parameters: Iterable[str] = ()
    ) -> None:
        listed = [name for several in names for name in several.split(",")]
        listed += [json.dumps(name)[1:-1] for name in listed]  # many JSON writers escape all but ASCII
        self._fields = frozenset(_plain(_bytes(name)) for name in listed) - {b""}
        self._parameters = self._fields | {_plain(_bytes(name)) for name in parameters}
        self._secrets = Secrets()
        self._returned = ReturnedSecrets()
        self._ordinary_headers: set[bytes] = set()
        self._ordinary_attributes: set[str] = set()
        for secret in secrets:
            self.add_secret(secret)

    def add_secret(self, text: str) -> None:
        self._secrets.add(text)

    def add_header(self, name: bytes) -> None:
        """Masks this header from now on, whatever its name looks like."""
        if _plain(name) not in self._parameters:
            self._parameters |= {_plain(name)}
            self._ordinary_headers = set()

    def text(self, text: str) -> str:
        """Free text, such as a log line or an error message."""
        raw = _bytes(text)
        masked = self._free_text(raw)
        return text if masked == raw else masked.decode(errors="replace")

    def exchange(self, exchange: Exchange, *, generated: bool = False) -> Exchange:
        """In a `generated` request, a password sent to a login is test data, which a replay needs."""
        request, outcome = exchange.request, exchange.outcome
        path, mark, query = request.target.partition(b"?")
        login = request.method != "DELETE" and _LOGIN_PATH.search(path) is not None
        self._returned.learn(exchange, login=login, generated=generated)
        if query:
            query = self._free_text(self._pairs(mark + query, _QUERY_PAIR))[1:]
        request = self._message(request, login and not generated)
        if isinstance(outcome, Response):
            outcome = self._message(outcome, login)
        else:
            outcome = NoResponse(outcome.reason, self.text(outcome.detail))
        target = self._masked(_without_userinfo(path), words=False) + mark + query
        if target != request.target:
            request = replace(request, target=target)
        if request is exchange.request and outcome is exchange.outcome:
            return exchange
        return Exchange(
            exchange.id, request, outcome, exchange.started, exchange.seconds, exchange.trace_id, exchange.request_id
        )

    def step(self, step: Step) -> Step:
        """A returned secret that is masked gains a reference to its reply, so that a replay can take a live one."""
        values = {slot: self._input(slot, value) for slot, value in step.values.items()}
        raw_body = step.raw_body and self._content(step.raw_body, essence(step.media_type or ""), login=False)
        note = step.note and self.text(step.note)
        if (raw_body, note) == (step.raw_body, step.note) and all(map(is_, values.values(), step.values.values())):
            return step
        refs = {
            slot: source
            for slot, value in walk(step.values)
            if isinstance(value, str)
            and value_at(values, slot) != value
            and (source := self._returned.source_of(value))
        }
        return replace(step, values=values, refs={**refs, **step.refs}, raw_body=raw_body, note=note)

    def _input(self, slot: Slot, value: Any) -> Any:
        if slot.location is Location.HEADER or self._parameters:
            name = _plain(_bytes(slot.name))
            header = slot.location is Location.HEADER and _is_credential_header(name)
            if header or name in (self._fields if slot.location is Location.PATH else self._parameters):
                return MASK
        if not (self._fields or self._secrets.any_known or self._returned):
            return value
        return self._returned_under(slot.name, value) or self._value(value, self._literals)

    def _returned_under(self, name: str, value: Any) -> str | None:
        return self._returned.mask_of(value) if isinstance(value, str) and secret_names.is_secret_field(name) else None

    def spans(self, spans: list[Span]) -> list[Span]:
        """Most batches hold no secret, which one search shows."""
        return spans if self._are_clean(spans) else list(map(self.span, spans))

    def _are_clean(self, spans: Iterable[Span]) -> bool:
        texts: list[str | None] = []
        for span in spans:
            texts += (span.name, span.message, span.path, span.route, span.peer)
            if span.attributes:
                if not self._ordinary_attributes.issuperset(span.attributes):
                    return False
                texts += [value for value in span.attributes.values() if type(value) is str]
            for thrown in span.exceptions:
                texts += (thrown.message, thrown.stack)
        everything = _bytes("&" + " &".join(filter(None, dict.fromkeys(texts))))
        return self._free_text(everything) == everything

    def span(self, span: Span) -> Span:
        if self._are_clean((span,)):
            return span
        return replace(
            span,
            name=self.text(span.name),
            message=self.text(span.message),
            path=span.path and self.text(span.path),
            route=span.route and self.text(span.route),
            peer=span.peer and self.text(span.peer),
            exceptions=tuple(map(self._thrown, span.exceptions)),
            attributes={key: self._attribute(key, value) for key, value in span.attributes.items()},
        )

    def output(self, text: str) -> str:
        """What a server printed, which may name secrets that no request has shown."""
        return without_named_secrets(self.text(text), lambda name: _plain(name.encode()) in self._parameters)

    def log(self, record: LogRecord) -> LogRecord:
        masked, found = self.output, record.exception
        thrown = found and Thrown(found.type, masked(found.message), masked(found.stack))
        path = record.path and masked(record.path)
        return replace(record, message=masked(record.message), exception=thrown, path=path)

    def _thrown(self, thrown: Thrown) -> Thrown:
        return Thrown(thrown.type, self.text(thrown.message), self.text(thrown.stack))

    def setting(self, key: str, value: Any) -> Any:
        """The target's name and the base path steer analysis, so a short secret that equals one leaves it alone."""
        if key == "url" and isinstance(value, str):
            return self._location(value)
        return value if key in ("source", "target") else self._value(value, self.text, credentials=key != "skipped")

    def spec(self, source: SpecSource) -> SpecSource:
        documents = {
            self._location(location): self._secrets.masked(content, words=False)
            for location, content in source.documents.items()
        }
        return SpecSource(self._location(source.root), documents)

    def _location(self, url: str) -> str:
        masked = self._secrets.masked(self._pairs(_without_userinfo(_bytes(url))), words=False)
        return masked.decode(errors="surrogatepass")

    def _masked(self, data: bytes, *, words: bool = True) -> bytes:
        return self._secrets.masked(self._returned.masked(data), words=words)

    def _literals(self, text: str) -> str:
        return self._masked(_bytes(text)).decode(errors="surrogatepass")

    def _value(self, value: Any, mask_text: Callable[[str], str], *, credentials: bool = False) -> Any:
        def masked(name: Any, item: Any) -> Any:
            if isinstance(name, str):
                plain = _plain(_bytes(name))
                if plain in self._fields or (credentials and isinstance(item, str) and _is_credential_header(plain)):
                    return MASK
                if isinstance(item, str) and self._is_common_secret(plain, _bytes(item)):
                    return MASK
                if mask := self._returned_under(name, item):
                    return mask
            if isinstance(item, str):
                return mask_text(item)
            if isinstance(item, list | tuple):
                return [masked(None, element) for element in item]
            if isinstance(item, Mapping):
                return {key: masked(key, element) for key, element in item.items()}
            return item

        return masked(None, value)

    def _attribute(self, key: str, value: str | int | float | bool) -> str | int | float | bool:
        if key not in self._ordinary_attributes:
            name = _plain(_bytes(key.rpartition(".")[2]))
            # A convention's own attribute, such as http.route, is not a field that the user listed.
            own = key.count(".") > 0 and ".header." not in key and key.startswith(("http.", "url.", "rpc.", "service."))
            if _is_credential_header(name) or (name in self._parameters and not own):
                return MASK
            if len(self._ordinary_attributes) < _NAMES_CACHED:
                self._ordinary_attributes.add(key)
        return self.text("&" + value)[1:] if isinstance(value, str) else value

    @overload
    def _message(self, message: Request, login: bool) -> Request: ...
    @overload
    def _message(self, message: Response, login: bool) -> Response: ...
    def _message(self, message: Request | Response, login: bool) -> Request | Response:
        headers, body = self._headers(message.headers), message.body
        if body:
            content = message.content
            masked = self._content(content, message.media_type, login)
            if masked != content:
                body, headers = masked, _describing(headers, masked, unpacked=content is not message.body)
            elif message.coding in _OPAQUE_ENCODINGS and isinstance(message, Response) and self._guards_body(login):
                return Response(message.status, headers, b"", truncated=True)  # nothing can check what it holds
        if headers == message.headers and body is message.body:
            return message
        if isinstance(message, Request):  # `replace` would take a tenth of the time that storing does
            return Request(message.method, message.target, headers, body)
        return Response(message.status, headers, body, message.truncated, message.broken_off)

    def _guards_body(self, login: bool) -> bool:
        return login or bool(self._fields) or self._secrets.any_given

    def _headers(self, headers: Headers) -> Headers:
        ordinary = self._ordinary_headers
        if not ordinary.issuperset(map(_name_of, headers)):
            headers = tuple([pair if pair[0] in ordinary else (pair[0], self._header(*pair)) for pair in headers])
        values = b" ".join(map(_value_of, headers))
        if self._free_text(values) != values:
            headers = tuple((name, self._free_text(value)) for name, value in headers)
        return headers

    def _header(self, name: bytes, value: bytes) -> bytes:
        plain = _plain(name)
        if plain not in self._parameters and not _is_credential_header(plain):
            if len(self._ordinary_headers) < _NAMES_CACHED:
                self._ordinary_headers.add(name)
            return value
        if plain in (b"cookie", b"setcookie"):
            return _COOKIE.sub(self._cookie, value, count=1 if plain == b"setcookie" else 0)
        scheme = found[0] if (found := _SCHEME.match(value)) else b""
        self._secrets.learn(value[len(scheme) :])
        if scheme.lower().startswith(b"basic"):
            with suppress(ValueError):
                self._secrets.learn(b64decode(value[len(scheme) :]).partition(b":")[2])
        return value and scheme + MASK_BYTES

    def _cookie(self, found: re.Match[bytes]) -> bytes:
        if found[1] is None:
            return found[0] if found[0].endswith(b"=") and found[0].count(b"=") == 1 else MASK_BYTES
        if secret_names.may_be_credential(found[1].decode("latin-1")):
            self._secrets.learn(found[2])
        return found[1] + b"=" + MASK_BYTES

    def _free_text(self, data: bytes) -> bytes:
        if _EQUALS in data:
            data = self._pairs(data)
        if _QUOTE in data and b'":' in data:
            data = self._returned.masked_fields(self._json_fields(data, login=False), "")
        return self._masked(_without_userinfo(data))

    def _pairs(self, data: bytes, pair: re.Pattern[bytes] = _PAIR) -> bytes:
        def masked(found: re.Match[bytes]) -> bytes:
            name, parts, is_credential = _parameter(found[1])
            listed = self._parameters and (name in self._parameters or not self._fields.isdisjoint(parts))
            if not (is_credential or listed):
                return found[0]
            if pair is _QUERY_PAIR:
                self._secrets.learn(found[2])
            return found[0][: -len(found[2])] + MASK_BYTES

        return pair.sub(masked, data)

    def _content(self, content: bytes, media_type: str, login: bool) -> bytes:
        def unless_secret(found: re.Match[bytes]) -> bytes:
            value = found[0][len(found[1]) :]
            return found[1] + MASK_BYTES if self._is_secret_field(found[2], value, login) else found[0]

        if "urlencoded" in media_type:
            content = re.sub(rb"((?:^|&)([^&=]*)=)[^&]+", unless_secret, content)
        if self._may_hold_secret_fields(content, login):
            if "multipart/" in media_type:
                content = _PART.sub(unless_secret, content)
            if "xml" in media_type:
                content = _ELEMENT.sub(unless_secret, content)
            content = self._json_fields(content, login)
            if login:
                content = _ISSUED.sub(self._issued, content)
        return self._masked(self._returned.masked_fields(content, media_type))

    def _issued(self, found: re.Match[bytes]) -> bytes:
        name = found[1] or b""
        self._secrets.learn(found[0][len(name) :])
        return name + MASK_BYTES

    def _may_hold_secret_fields(self, content: bytes, login: bool) -> bool:
        """A quick look, which spares most bodies a search field by field."""
        if login or b"oken" in content or b"ecret" in content:
            return True
        if any(map(content.__contains__, self._secrets.common)):
            return True
        return bool(self._fields) and any(map(_plain(content).__contains__, self._fields))

    def _json_fields(self, content: bytes, login: bool) -> bytes:
        """Edits in place, so that the rest keeps its spelling and ill-formed JSON is covered too."""
        text, pieces, done = content.decode("latin-1"), list[bytes](), 0
        for found in _JSON_NAME.finditer(content):
            name, start = _plain(found[1]), found.end()
            is_value = text.startswith('"', start) or (
                login and name in _NUMERIC_FIELDS and text[start : start + 1].isdigit()
            )
            if start < done or not (name in self._fields or (is_value and _is_secret_name(name))):
                continue
            try:
                value, end = _end_of_json(text, start)
            except (ValueError, RecursionError):
                value, end = "", len(text)
            if value is not None and self._is_secret_field(name, content[start + 1 : end - 1], login):
                pieces += (content[done:start], b'"%s"' % MASK_BYTES)
                done = end
        return b"".join((*pieces, content[done:]))

    def _is_secret_field(self, name: bytes, value: bytes, login: bool) -> bool:
        name, parts, _ = _parameter(name[:_LONGEST_NAME])
        last = parts[-1] if parts else name
        if secret_names.is_credential_field(last.decode("latin-1")) or (login and _is_secret_name(last)):
            self._secrets.learn(value)
            return True
        return name in self._fields or not self._fields.isdisjoint(parts) or self._is_common_secret(last, value)

    def _is_common_secret(self, name: bytes, value: bytes) -> bool:
        return value in self._secrets.common and _is_secret_name(name)


def _without_userinfo(data: bytes) -> bytes:
    return _USERINFO.sub(b"://%s@" % MASK_BYTES, data) if _AT in data else data


def _describing(headers: Headers, body: bytes, *, unpacked: bool) -> Headers:
    """The headers, made true of a body that masking has changed."""
    return tuple(
        (name, b"%d" % len(body) if name.lower() == b"content-length" else value)
        for name, value in headers
        if not (unpacked and name.lower() == b"content-encoding")
    )
