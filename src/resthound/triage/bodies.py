"""What a server says in an error body, whether that is JSON, HTML, XML or plain text."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from resthound.model.http import Response

_LONGEST_BODY = 400_000  # Django's debug page has its traceback some 100 kB in
_DEEPEST = 8

# Fields that describe the occasion, not the error.
_INCIDENTAL = re.compile(
    r"(?i)(.*(time|timestamp|date)|ts|path|ur[il]|instance|method|host|links?|href|info|docs?|documentation.*|"
    r"(request|trace|span|correlation|error|incident|event|log)?[_-]?(id|ref|reference)|traceparent|"
    r"status(_?code)?|success|ok|input|request|headers|body|query|params|rejectedValue|version)"
)
_STACK_FIELD = re.compile(r"(?i)(stack|back)?_?trace(back)?|stack")
_INVISIBLE = re.compile(r"(?is)<(style|script)\b.*?(</\1>|\Z)")
_BREAK = re.compile(r"(?i)<!--|-->|</?(br|p|div|pre|li|tr|h\d|title|textarea|body|hr|message|error)\b[^<>]*>")
_TAG = re.compile(r"<[/!?]?[A-Za-z][^<>]*>")
_NO_CHARACTER = re.compile(r"&#\d{100,};?")  # `unescape` raises on a number too long for `int`
_MARKUP = re.compile(r"(?i)\s*<(!doctype|\?xml|[a-z]\w*[\s>])")
_XML_INCIDENTAL = re.compile(r"(?i)<(timestamp|path|instance|requestid|traceid)>[^<]*</\1>")
_DATED_LINE = re.compile(r"(?m)^\s*(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? \w+ \w+ .*\d\d:\d\d.*$")


@dataclass(frozen=True, slots=True)
class Said:
    message: str = ""  # the words about the error, on one line
    text: str = ""  # all of it as plain text, stack traces included


def read_body(response: Response) -> Said:
    return read_text(response.text[:_LONGEST_BODY])


def read_text(text: str) -> Said:
    parts = list(_parts("", text, 0))
    words = dict.fromkeys(" ".join(part.split()) for name, part in parts if not _is_stack(name))
    # Stack fields first: their own heading names the exception better than a message beside them does.
    whole = "\n".join(part for _, part in sorted(parts, key=lambda named: not _is_stack(named[0])))
    return Said("; ".join(filter(None, words)), whole)


def _is_stack(name: str) -> bool:
    return bool(_STACK_FIELD.fullmatch(name))


def _parts(name: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    """Each piece of text with the name of its field. A body quoted within a body is opened too."""
    if depth > _DEEPEST:
        return
    if isinstance(value, dict):
        for key in sorted(value)[:50]:
            if not _INCIDENTAL.fullmatch(key[:100]):
                if key == "loc" and isinstance(value[key], list):
                    yield key, ".".join(map(str, value[key]))
                else:
                    yield from _parts(key, value[key], depth + 1)
    elif isinstance(value, list):
        for item in value[:200]:
            yield from _parts(name, item, depth + 1)
    elif isinstance(value, str):
        yield from _text_parts(name, value.removeprefix("\ufeff"), depth)
    elif isinstance(value, int) and name.lower() in ("code", "errno", "errorcode", "error_code"):
        yield name, f"{name} {value}"


def _text_parts(name: str, text: str, depth: int) -> Iterator[tuple[str, str]]:
    if text.lstrip()[:1] in ("{", "[", '"'):
        try:
            inner = json.loads(text)
        except (ValueError, RecursionError):
            pass
        else:
            yield from _parts(name, inner, depth + 1)
            return
    if _MARKUP.match(text) and "</" in text:
        shown = _BREAK.sub("\n", _XML_INCIDENTAL.sub("", _INVISIBLE.sub("", text)))
        text = _DATED_LINE.sub("", html.unescape(_NO_CHARACTER.sub("", _TAG.sub(" ", shown)))).strip()
    yield name, text
