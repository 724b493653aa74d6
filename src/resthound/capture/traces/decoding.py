"""What the readers of all trace formats share: JSON, ids, times, and the error for data that cannot be read."""

import base64
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from google.protobuf.message import DecodeError

from resthound.model.traces import Span

GZIP_MARK = b"\x1f\x8b"
_HEX = re.compile("[0-9a-f]+")
_PLAIN_ID = re.compile("0*[1-9a-f][0-9a-f]*")
_LATEST = 2**63 - 1
_WRONG_SHAPE = (
    DecodeError, AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError,
    msgspec.DecodeError,  # which is no ValueError in msgspec 0.19
)  # fmt: skip


class UnreadableError(ValueError):
    """The data is not what it was taken for. The message says why, in one line."""


class TooLargeError(UnreadableError):
    pass


class Batch(NamedTuple):
    spans: list[Span]
    rejected: int  # spans without usable ids

    @classmethod
    def of(cls, found: Iterable[Span | None]) -> "Batch":
        everything = list(found)
        spans = [span for span in everything if span is not None]
        return cls(spans, len(everything) - len(spans))


@contextmanager
def reading(form: str) -> Iterator[None]:
    """Readers take the shape of a document for granted; this turns any other shape into an UnreadableError."""
    try:
        yield
    except UnreadableError:
        raise
    except _WRONG_SHAPE as error:
        raise UnreadableError(f"not valid {form} ({error})") from None


def unpack(data: bytes, limit: int) -> bytes:
    """Undoes gzip or zlib compression, up to a size."""
    try:
        if data.startswith(GZIP_MARK):
            plain = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        else:
            plain = zlib.decompressobj().decompress(data, limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError(f"the compressed data is damaged ({error})") from None
    if len(plain) > limit:
        raise TooLargeError(f"it unpacks to more than {limit >> 20} MiB")
    return plain


def parse_json(data: bytes | str) -> Any:
    """Raises json.JSONDecodeError. Bad UTF-8 and lone surrogates are replaced, so that all text can be stored."""
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        text = data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace")
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))


def hex_id(value: Any, digits: int) -> str | None:
    """An id in lower-case hex of full length, from hex (perhaps without leading zeros) or base64. Zero is no id."""
    if not value or not isinstance(value, str) or len(value) > digits:
        return None
    if len(value) == digits and _PLAIN_ID.fullmatch(value):
        return value
    text = value.lower()
    if not _HEX.fullmatch(text):
        try:
            text = base64.b64decode(value, altchars=b"-_", validate=True).hex()
        except ValueError:
            return None
        if len(text) not in (16, digits):
            return None
    return text.zfill(digits) if text.strip("0") else None


def binary_id(value: bytes, digits: int) -> str | None:
    return value.hex().zfill(digits) if len(value) * 2 <= digits and value.strip(b"\0") else None


def nanoseconds(value: Any, unit: int = 1) -> int:
    """A time given as a number or as text. One that no signed 64-bit integer holds counts as unknown."""
    try:
        moment = int(value or 0) * unit
    except ValueError:
        moment = int(float(value) * unit)
    return moment if 0 <= moment <= _LATEST else 0
