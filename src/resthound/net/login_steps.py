"""What the earlier steps of one login have given: cookies, and values such as a CSRF token."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from html.parser import HTMLParser
from urllib.parse import quote, unquote

from resthound.model.auth import Call, Taking
from resthound.model.errors import UsageError
from resthound.model.http import Headers, Request, Response, is_json
from resthound.model.slots import follow, tokens_of
from resthound.net.calls import FORM
from resthound.net.fields import to_bytes
from resthound.net.sessions import cookies_of

_ORIGIN = re.compile(r"(?i)(?:https?://[^/?]*)?")
_PLACEHOLDER = re.compile(rb"\{(\w+)\}|%7B(\w+)%7D")


class Gathered:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        self.cookies: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by the origin that set them

    def take(self, takings: tuple[Taking, ...], reply: Response, origin: str) -> None:
        self.cookies[origin] |= cookies_of(reply)[0]
        for taking in takings:
            found = _found(taking, reply, self.cookies[origin])
            if type(found) not in (str, int) or not str(found) or not str(found).isprintable():
                raise UsageError(f"its reply has no {taking.source} {taking.selector!r} to take as {{{taking.name}}}")
            self.values[taking.name] = str(found)

    def call(self, call: Call) -> Call:
        """Each value is escaped for its place, so a server's text cannot add a field or lead to another host."""
        start = found.end() if (found := _ORIGIN.match(call.url)) else 0
        url = call.url[:start] + self._filled(to_bytes(call.url[start:]), _in_url).decode(errors="replace")
        media_type = Request(call.method, b"", call.headers).media_type
        escape = _in_json if is_json(media_type) else _in_url if media_type == FORM else str
        return Call(call.method, url, self.headers(call.headers), self._filled(call.body, escape))

    def headers(self, headers: Headers) -> Headers:
        return tuple((name, self._filled(value, str)) for name, value in headers)

    def _filled(self, data: bytes, escape: Callable[[str], str]) -> bytes:
        def value(found: re.Match[bytes]) -> bytes:
            name = (found[1] or found[2]).decode()
            return to_bytes(escape(self.values[name])) if name in self.values else found[0]

        return _PLACEHOLDER.sub(value, data)


def _in_url(text: str) -> str:
    return quote(text, "")


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _found(taking: Taking, reply: Response, cookies: dict[str, str]) -> object:
    match taking.source:
        case "header":
            return reply.header(taking.selector)
        case "cookie":
            return unquote(cookies.get(taking.selector, ""))
        case "html":
            page = _Page()
            page.feed(reply.text)
            return page.named.get(taking.selector)
    return follow(reply.json(), tokens_of(taking.selector))


class _Page(HTMLParser):
    """The values of a page's `input` and `meta` elements."""

    def __init__(self) -> None:
        super().__init__()
        self.named: dict[str | None, str | None] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("input", "meta"):
            given = dict(attrs)
            self.named.setdefault(given.get("name"), given.get("value" if tag == "input" else "content"))
