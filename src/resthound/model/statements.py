"""What a database span ran, under OpenTelemetry's old and current conventions, OpenTracing's and Micrometer's."""

import re
from functools import lru_cache
from typing import NamedTuple

from resthound.model.traces import Span

_TEXT = ("db.query.text", "db.statement", "sql.query", "jdbc.query[0]")
_OPERATION = ("db.operation.name", "db.operation")
_TABLE = ("db.collection.name", "db.sql.table", "db.mongodb.collection")
_SYSTEM = ("db.system.name", "db.system", "db.type")
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_LITERAL = re.compile(r"'(?:[^']|'')*'|(?<=: )\"[^\"]*\"|(?<=\":)\"[^\"]*\"|%s|%\(\w+\)s|(?<![\w-])\$?\d[\w.-]*")
_LIST = re.compile(r"\?(?:\s*,\s*\?)+")
_KEY = re.compile(r"(?<=:)\S+")
_VERB = re.compile(r"[A-Za-z]+")
_READS = re.compile(r"select|find\w*|aggregate|count\w*|h?m?get\w*|query|exists|smembers|lrange")
_WRITES = re.compile(r"(insert|update|delete|replace|merge|upsert|findandmodify|findoneand)\w*")
_ADDS_AGAIN = re.compile(r"(?is)insert\b(?!.*\b(ignore|replace|conflict|duplicate|not exists)\b)|insert(one|many)")
_INCREMENTS = re.compile(r"(?is)update\b.*?\b(\w+)\W?\s*=\s*\(?(?:\S+\.)?\W?\1\W?\s*[-+]")
_TABLE_NAME = re.compile(r"(?i)\b(?:from|join|into)\s+(?:[^\s.(),]+\.)*[\"`\[]?(\w+)")
_COLLECTION = re.compile(r"(?i)(?:find|insert|aggregate|count)\w* (\w+)(?: \W|$)")
# Go's otelsql gives these the statement too, though they do not run it.
_NOT_RUN = re.compile(r"sql\.(conn\.prepare|rows)")


class Statement(NamedTuple):
    text: str  # with a question mark for each value
    verb: str  # in lower case

    @property
    def reads(self) -> bool:
        return bool(_READS.fullmatch(self.verb)) and not self.writes

    @property
    def writes(self) -> bool:
        return bool(_WRITES.fullmatch(self.verb))

    @property
    def tables(self) -> frozenset[str]:
        """That it reads or inserts into, in lower case and without their schema."""
        collection = _COLLECTION.match(self.text)
        return frozenset(
            name.lower() for name in _TABLE_NAME.findall(self.text) or ([collection[1]] if collection else [])
        )

    @property
    def accumulates(self) -> bool:
        """Whether running it twice does more than running it once."""
        return bool(_ADDS_AGAIN.match(self.text) or _INCREMENTS.match(self.text))


def statement_of(span: Span) -> Statement | None:
    if not span.attributes or _NOT_RUN.match(span.name):
        return None
    text, operation, system = (_first(span, names) for names in (_TEXT, _OPERATION, _SYSTEM))
    if not (text or system):
        return None
    if system == "mongodb" and text.isalpha():  # Python's gives the command alone, whatever the collection
        operation, text = text, ""
    if operation and not text[:1].isalpha():  # no text, or a document as MongoDB's is
        text = " ".join(filter(None, (operation, _first(span, _TABLE), text)))
    return _statement(_KEY.sub("?", text) if system == "redis" else text or span.name)


def _first(span: Span, names: tuple[str, ...]) -> str:
    return next((str(span.attributes[name]) for name in names if name in span.attributes), "")


@lru_cache(maxsize=4096)
def _statement(text: str) -> Statement:
    text = _LIST.sub("?", _LITERAL.sub("?", " ".join(_COMMENT.sub(" ", text).split())))
    verb = found[0].lower() if (found := _VERB.search(text)) else ""
    return Statement(text, "select" if verb == "with" and not _WRITES.search(text.lower()) else verb)
