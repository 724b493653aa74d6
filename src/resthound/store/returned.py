"""Secrets that a server returned: finds them in its replies, and knows them again wherever they turn up.

Each gets a mask of its own, such as REDACTED-3, so that a recording still shows which values were equal.
"""

import html
import json
import re
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from resthound.model.http import Exchange, Message
from resthound.model.secret_names import is_credential_field, is_credential_parameter, is_secret_field, is_session_field
from resthound.model.slots import BODY, walk
from resthound.model.steps import Ref
from resthound.store.log_secrets import named_secrets
from resthound.store.secrets import MASK_BYTES, is_common, spellings

_KEPT = 10_000  # the secrets that were seen last
_SHORTEST, _LONGEST = 4, 16 << 10
_CHOSEN_PASSWORD = 8  # from this length, what another client sent and got back may be a real one

_STRING = rb'"((?:[^"\\]|\\.)*+)"'
_JSON_FIELD = re.compile(rb'"([\w.-]{1,80})"\s*:\s*(?:%s|(\[\s*"[^\]]*+\]))' % _STRING)
_XML_FIELD = re.compile(rb'<(?:\w{1,40}:)?([\w.-]{1,80})(?:\s[^<>]{0,500})?>([^<]+)</|\s([\w.-]{1,80})="([^"<]*)"')
_FORM_FIELD = re.compile(rb"(?:^|[?&#;]|\\u0026)([\w.-]{1,80})=([^&#\s\"'<>\\]+)")
_HINTS = (b"token", b"secret", b"pass", b"pwd", b"key", b"jwt", b'pin"', b"bearer")
# Where a server makes secrets, it often returns one under a name that says nothing.
_MINT = re.compile(rb"(api[-_]?keys?|access[-_]?keys?|tokens?|secrets?|credentials?)([/.;]|$)", re.IGNORECASE)
_MINTED = (b"key", b"value", b"sha1")
_OPAQUE = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=\\-]{20,}")
_HOLDER = re.compile(rb'"([\w.-]{1,80})"\s*:\s*\{([^{}]{1,4000}+)\}')
_BEARER = re.compile(rb'[Bb]earer(?: |"\s*:\s*")([\w.~+/=-]{20,}+)')
_URL_PASSWORD = re.compile(rb"""://[^/?#@:\s"'<>\\]{0,200}+:([^/?#@\s"'<>\\]{1,500}+)@""")
_WORD_WITH_DIGITS = re.compile(rb"(?=.*\d)[^\s(\[<]+")  # so not a line of code, as in password=form.get(
_TEXT_READ = 64 << 10
# What cannot be taken for a word, a path or a number, and so can be masked in any place.
_DISTINCT = re.compile(rb"(?=.*\d)(?=.*[A-Za-z]).{6,}|(?![a-z]{0,15}\Z).{12,}", re.DOTALL)
_NO_VALUE = re.compile(rb"[*xX.\s-]*|<.*>|\[.*\]")  # the server has masked it itself
_WORDS = bytes(byte if chr(byte).isalnum() and byte < 128 else 32 for byte in range(256))
_ESCAPE = re.compile(rb"%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[nrt]")


@dataclass(slots=True)
class _Secret:
    mask: bytes
    anchor: bytes | None  # one of its words, by which it is found in any text; None if it is too ordinary for that
    source: Ref | None = None


class ReturnedSecrets:
    def __init__(self) -> None:
        self._known: OrderedDict[bytes, _Secret] = OrderedDict()
        self._by_anchor: dict[bytes, tuple[bytes, ...]] = {}
        self._test_data: OrderedDict[bytes, None] = OrderedDict()
        self._count = 0
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._known)

    def learn(self, exchange: Exchange, *, login: bool, generated: bool) -> None:
        """A value that a tester made up is no secret when it comes back, and a replay needs it."""
        request, response = exchange.request, exchange.response
        sent = [value for name, value, _ in _fields(request) if _names_secret(name)] if request.body else []
        with self._lock:
            for value in sent:
                if value not in self._known and (generated or len(value) < _CHOSEN_PASSWORD or is_common(value)):
                    self._test_data[value] = None
                    self._test_data.move_to_end(value)
                    if len(self._test_data) > _KEPT:
                        self._test_data.popitem(last=False)
            if response is None or not response.body:
                return
            fresh: list[bytes] = []
            for name, value in _secrets_in(exchange, response, login=login):
                if value in self._known:
                    self._known.move_to_end(value)
                elif value not in self._test_data and not (generated and _was_sent(value, exchange)):
                    self._add(value, numbered=not (login or is_credential_field(name.decode())))
                    fresh.append(value)
            if fresh and generated and exchange.succeeded:
                self._locate(set(fresh), exchange.id, response)

    def _add(self, value: bytes, *, numbered: bool) -> None:
        self._count += numbered
        words = value.translate(_WORDS).split() if _DISTINCT.fullmatch(value) and not is_common(value) else []
        anchor = max(words, key=lambda word: (not word.isalpha(), len(word)), default=None)
        self._known[value] = _Secret(b"%s-%d" % (MASK_BYTES, self._count) if numbered else MASK_BYTES, anchor)
        if anchor:
            self._by_anchor[anchor] = (*self._by_anchor.get(anchor, ()), value)
        if len(self._known) > _KEPT:
            oldest, secret = self._known.popitem(last=False)
            if secret.anchor and (others := tuple(v for v in self._by_anchor.pop(secret.anchor) if v != oldest)):
                self._by_anchor[secret.anchor] = others

    def _locate(self, values: set[bytes], number: int, reply: Message) -> None:
        for slot, text in walk({BODY: reply.json()}):
            if isinstance(text, str) and (value := _bytes(text)) in values and value in self._known:
                values.remove(value)
                self._known[value].source = Ref(number, slot)

    def source_of(self, text: str) -> Ref | None:
        """The reply from which a replay can take a live value in place of this masked one."""
        secret = self._known.get(_bytes(text))
        return secret.source if secret else None

    def mask_of(self, text: str) -> str | None:
        secret = self._known.get(_bytes(text))
        return secret.mask.decode() if secret else None

    def masked(self, data: bytes) -> bytes:
        """The distinct ones, wherever they stand. The cost does not grow with their number."""
        if not self._by_anchor:
            return data
        separated = data + b" " + _ESCAPE.sub(b" ", data) if b"%" in data or b"\\" in data else data
        with self._lock:
            anchors = self._by_anchor.keys() & separated.translate(_WORDS).split()
            found = {value: self._known[value].mask for anchor in anchors for value in self._by_anchor[anchor]}
        for value in sorted(found, key=len, reverse=True):
            for spelling in _spellings(value):
                data = _replaced(data, spelling, found[value])
        return data

    def masked_fields(self, content: bytes, media_type: str) -> bytes:
        """Those of any kind, under a secret's name."""
        pieces, done = [], 0
        for name, value, (start, end) in _fields_in(content, media_type) if self._known else ():
            if (secret := self._known.get(value)) and start >= done and _names_secret(name, session=True):
                pieces += [content[done:start], secret.mask]
                done = end
        return b"".join([*pieces, content[done:]]) if pieces else content


def _secrets_in(exchange: Exchange, reply: Message, *, login: bool) -> Iterator[tuple[bytes, bytes]]:
    mints = _MINT.search(exchange.request.target.partition(b"?")[0]) is not None
    logs_in = login and exchange.request.method != "GET"
    for name, value, _ in _fields(reply, always=mints or login):
        if not _SHORTEST <= len(value) <= _LONGEST or MASK_BYTES in value or _NO_VALUE.fullmatch(value):
            continue
        # A refusal says under a field's name what is wrong with that field.
        if exchange.status >= 400 and (b" " in value or not _DISTINCT.fullmatch(value) or _is_code(value)):
            continue
        session = logs_in and is_session_field(name.decode()) and _DISTINCT.fullmatch(value)
        if _names_secret(name) or session or (mints and name.lower() in _MINTED and _OPAQUE.fullmatch(value)):
            yield name, value
    links = b" ".join([reply.content, *(value for name, value in reply.headers if name.lower() == b"location")])
    for name, written in _FORM_FIELD.findall(links) if b"=" in links and _may_hold(links) else ():
        value = unquote_to_bytes(written)
        if is_credential_parameter(name.decode()) and _DISTINCT.fullmatch(value) and MASK_BYTES not in value:
            yield name, value[:_LONGEST]
    for name, value in _outside_fields(reply, exchange.status, issues=mints or logs_in):
        if _DISTINCT.fullmatch(value) and len(value) <= _LONGEST and MASK_BYTES not in value:
            yield name, value


def _outside_fields(reply: Message, status: int, *, issues: bool) -> Iterator[tuple[bytes, bytes]]:
    """Those that are the whole reply, stand in a text, or have their name on the object that holds them."""
    content = reply.content
    if issues and status < 300 and _OPAQUE.fullmatch(whole := content.strip().strip(b'"')):
        yield b"token", whole
    if b"@" in content:
        yield from ((b"password", value) for value in _URL_PASSWORD.findall(content))
    if not _may_hold(content):
        return
    yield from ((b"token", value) for value in _BEARER.findall(content) if _OPAQUE.fullmatch(value))
    for holder, inner in _HOLDER.findall(content):
        if _names_secret(name := holder.removesuffix(b"s")) or name == b"credential":
            for field, value, _ in _JSON_FIELD.findall(inner):
                if (field.lower() in _MINTED or holder == b"secrets") and _OPAQUE.fullmatch(value):
                    yield name, _unescaped(value)
    if status >= 500 or b'\\":' in content:  # an error page shows variables, and a text may hold a document
        text = content[:_TEXT_READ].decode(errors="replace")
        for label, found in named_secrets(html.unescape(text) if reply.media_type == "text/html" else text):
            if _WORD_WITH_DIGITS.fullmatch(value := _bytes(found[0])):
                yield label.encode(), value


def _is_code(value: bytes) -> bool:
    return re.fullmatch(rb"[a-z_.-]+|[A-Z_.-]+", value) is not None


def _was_sent(value: bytes, exchange: Exchange) -> bool:
    request = exchange.request
    places = (request.body, request.target.partition(b"?")[2])
    return any(b'"%s"' % each in places[0] or b"=" + each in places[1] for each in _spellings(value))


@lru_cache(maxsize=4096)
def _names_secret(name: bytes, *, session: bool = False) -> bool:
    return is_secret_field(name.decode()) or (session and is_session_field(name.decode()))


def _may_hold(content: bytes) -> bool:
    """A quick look, which spares most bodies a search field by field."""
    return any(map(content.lower().__contains__, _HINTS))


def _fields(message: Message, *, always: bool = False) -> Iterator[tuple[bytes, bytes, tuple[int, int]]]:
    return _fields_in(message.content, message.media_type, always=always)


def _fields_in(
    content: bytes, media_type: str, *, always: bool = False
) -> Iterator[tuple[bytes, bytes, tuple[int, int]]]:
    """Each text field's name, value and place. Read from the bytes, so a stream or a broken document counts too."""
    if not (always or _may_hold(content)):
        return
    if "xml" in media_type:
        for found in _XML_FIELD.finditer(content):
            at = 2 if found[1] else 4
            yield found[at - 1], found[at], found.span(at)
    elif "urlencoded" in media_type:
        for found in _FORM_FIELD.finditer(content):
            yield found[1], unquote_to_bytes(found[2].replace(b"+", b" ")), found.span(2)
    else:
        for found in _JSON_FIELD.finditer(content):
            if found[2] is not None:
                yield found[1], _unescaped(found[2]), found.span(2)
            elif _names_secret(name := found[1].removesuffix(b"s")):
                for item in re.compile(_STRING).finditer(content, *found.span(3)):
                    if _OPAQUE.fullmatch(item[1]):  # "tokens" may also be the words of a text
                        yield name, _unescaped(item[1]), item.span(1)


def _unescaped(written: bytes) -> bytes:
    if b"\\" in written:
        with suppress(ValueError):
            return _bytes(json.loads(b'"%s"' % written, strict=False))
    return written


@lru_cache(maxsize=256)
def _spellings(value: bytes) -> tuple[bytes, ...]:
    return tuple(sorted(spellings(value.decode(errors="replace")) | {value}))


def _replaced(data: bytes, old: bytes, new: bytes) -> bytes:
    """Not where it is only the start of a longer word."""
    first, *rest = data.split(old)
    return first + b"".join([(old if piece[:1].isalnum() else new) + piece for piece in rest])


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
