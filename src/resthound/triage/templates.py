"""Messages with what varies taken out, and whether what is left says anything."""

import html
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import combinations, takewhile
from urllib.parse import quote

from resthound.triage.stacks import EXCEPTION_NAME

_HOLE = "…"
_LONGEST = 600
_LONGEST_PLAIN = 250  # anything longer is likely to be a page
_WORDS_KEPT = 40
_MOST_ECHOES = 3

_VARYING = re.compile(
    r"\b\w{2,10}://[^\s\"']+"  # URLs
    r"|(?<![\w.+-])[\w.+-]+@[\w.-]+"  # e-mail addresses, and Java's Object@1b2c
    r"|(?<![\w/>])(?:/[^\s/\"':]*){2,}"  # paths
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d+ )?[A-Z][a-z]{2}\b"
    r"|\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
    r"|\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(?:%[0-9a-fA-F]{2})+"
    r"|(?<![\w-])(?=[\w-]*\d)[\w-]{8,}"  # generated ids
    r"|(?<![A-Za-z\d])[-+]?\d[\w.:+-]*"
)
_QUOTED = re.compile(r"""(?<!\w)b?(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|`([^`]*)`)(?!\w)""")
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w.$]{1,80}", re.ASCII)
_OF_THE_REQUEST = re.compile(r"(?i)(un(known|recognized|expected)( \w+){1,2}|token|character|string|literal):? ?$")
# One bug names whichever type it was given.
_TYPE_NAMES = re.compile(
    r"\b(int|str|float|bool|boolean|list|dict|NoneType|number|string|array|object|(START|VALUE)_[A-Z_]+)\b"
)
_WORD = re.compile(r"[^\W\d]\w*")
_WORD_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# Words that only a message about a cause would use.
_TECHNICAL = frozenset(
    """nil null none undefined nan pointer dereference index bounds range overflow underflow division divide zero
    parse parsing unmarshal marshal deserialize serialize decode encode codec syntax cast convert conversion literal
    constraint duplicate unique foreign column relation sql sqlite deadlock locked violates violation attribute operand
    subscriptable iterable callable argument unsupported illegal invalid malformed missing exist exists eof recursion
    refused denied panic exit fatal boundary multipart utf regexp regex pattern empty long large negative""".split()  # noqa: SIM905
)
_BLAND = frozenset(
    """internal server error errors exception unknown unexpected unhandled generic general http api app application
    service system runtime status response request upstream downstream gateway bad unavailable failed failure fail err
    code id web java lang timeout a an the of to in on at for with from by is was be been has have had not no it this
    that your our we you could can cannot unable process processing processed complete handle handling operation call
    message available temporarily healthy about blank see logs log details more and or
    while during timed out time""".split()  # noqa: SIM905
)
_APOLOGY = re.compile(
    r"(?i)oops|sorry|apolog|wrong|try again|later|contact|support|administrator|developers|notified|unexpected|"
    r"unknown error|occurr?ed|encountered|problem|intern|server error|bad gateway|service unavailable|time-out|"
    r"fehler|erreur|errore|inesperad|fout|ocurri|ocorreu"
)
_CODE_NAME = re.compile(r"\w*(?:Exception|Error)\b|\b[A-Za-z]+_\w+|\b[a-z]+[A-Z]\w+|\b[A-Z][a-z]+[A-Z]\w+(?=[:(\[])")
_STOCK_PHRASES = re.compile(
    r"(?i)(received|sent) an invalid response|proxy error|upstream connect error.*|"
    r"(no|null) message available|(^|[;…] )null\b(?! \w)|contact \S+|(was|were) unable to complete"
)


@dataclass(frozen=True, slots=True)
class Template:
    text: str  # to show
    key: str  # its words
    variants: frozenset[str]  # the key less words that the request also has, and that may be its echo
    specific: bool  # says something about the cause
    telling: bool  # and more than a type, which many bugs share: it may join failures of different operations
    technical: bool = False  # has a name from code, or a word that only a message about a cause would use
    quoting: bool = False  # held a value of the request, which a catch-all's text does not


def template_of(message: str, values: Iterable[str] = ()) -> Template:
    """`values` are what the request sent: we know them, where a log parser has to guess."""
    sent = {value for value in values if value.strip()}
    text, quoting = message, False
    for value in sorted(sent, key=lambda value: (-len(value), value)):
        before, text = text, _without(value, text)
        quoting |= text != before and not value.startswith("/")
    text = _QUOTED.sub(lambda found: _unquoted(found, sent), text[:_LONGEST])
    text = " ".join(re.sub(f"{_HOLE}+", _HOLE, _VARYING.sub(_HOLE, text)).split())
    words = _WORD.findall(_TYPE_NAMES.sub("", text))[:_WORDS_KEPT]
    said = _STOCK_PHRASES.sub("", text)
    technical, plain = _is_technical(said), _plain_words(said)
    specific = technical or plain > 0
    telling = (technical and _says_something(EXCEPTION_NAME.sub("", said))) or plain > 1
    return Template(text, " ".join(words), _variants(words, sent), specific, telling, technical, quoting)


def without_words(template: Template, words: Collection[str]) -> Template:
    """For words that have turned out to vary."""
    masked = template_of(_WORD.sub(lambda found: _HOLE if found[0] in words else found[0], template.text))
    return replace(masked, quoting=template.quoting)


def _variants(words: list[str], sent: set[str]) -> frozenset[str]:
    known = {word.lower() for value in sent for word in _WORD.findall(value[:200])}
    echoes = [at for at, word in enumerate(words) if word.lower() in known][-_MOST_ECHOES:]
    omissions = (omitted for size in range(len(echoes)) for omitted in combinations(echoes, size + 1))
    return frozenset(" ".join(word for at, word in enumerate(words) if at not in omitted) for omitted in omissions)


def _without(value: str, text: str) -> str:
    """Takes out a value that is too distinctive to be a word of the message itself."""
    if value.isascii() and (len(value) < 3 or (value.isalpha() and value.islower() and len(value) < 12)):
        return text
    if value[:1].isalnum() and value[:1].isascii() and value[0].lower() not in text and value[0].upper() not in text:
        return text
    escaped = (json.dumps(value)[1:-1], repr(value)[1:-1], html.escape(value), quote(value, errors="replace"))
    for form in dict.fromkeys((value, *escaped, " ".join(value.split()), value.lower(), value.upper())):
        text = _without_form(form, text)
    # A long value is often quoted only in part.
    start = text.find(value[:16]) if len(value) > 16 else -1
    if start < 0:
        return text
    quoted = sum(takewhile(bool, map(str.__eq__, text[start:], value)))
    return text[:start] + _HOLE + text[start + quoted :]


def _without_form(form: str, text: str) -> str:
    """Wherever it is not part of a longer word."""
    first, *others = text.split(form)
    pieces = [first]
    for piece in others:
        inside = (form[0].isalnum() and pieces[-1][-1:].isalnum()) or (form[-1].isalnum() and piece[:1].isalnum())
        pieces += [form if inside else _HOLE, piece]
    return "".join(pieces)


def _unquoted(found: re.Match[str], sent: set[str]) -> str:
    """A quoted name from the server's code stays. Anything else in quotes is data."""
    inner = found[1] or found[2] or found[3] or ""
    is_call = re.fullmatch(r"[\w.$]+\([\w., ]*\)", inner)  # as Java's null pointer messages quote them
    is_name = (is_call or _IDENTIFIER.fullmatch(inner)) and inner not in sent
    return found[0] if is_name and not _OF_THE_REQUEST.search(found.string[: found.start()][-40:]) else _HOLE


def _plain_words(text: str) -> int:
    """The words of an application's own message, such as "order has no address", that an apology would not use."""
    parts = [] if len(text) > _LONGEST_PLAIN else re.split("[;:] ", EXCEPTION_NAME.sub("", text))
    said = " ".join(part for part in parts if not _APOLOGY.search(part))
    return len({word.lower() for word in _WORD_PART.findall(said)} - _BLAND)


def _is_technical(text: str) -> bool:
    if any(word.lower() in _TECHNICAL for word in _WORD_PART.findall(text)):
        return True
    return _says_something(" ".join(_CODE_NAME.findall(text)))


def _says_something(text: str) -> bool:
    return any(word.lower() not in _BLAND for word in _WORD_PART.findall(text))
