"""The media type of an upload, told by its first bytes, and the file name extension that goes with it."""

import re
from typing import Final

from resthound.model.http import essence
from resthound.spec.media import BINARY, TEXT
from resthound.spec.scalars import bytes_of

_OFFICE: Final = "application/vnd.openxmlformats-officedocument"
# Each with its extension and its signature. The first that matches counts.
_TYPES: Final = {
    "image/png": ("png", rb"\x89PNG"),
    "image/jpeg": ("jpg", rb"\xff\xd8\xff"),
    "image/gif": ("gif", rb"GIF8[79]a"),
    "image/webp": ("webp", rb"RIFF....WEBP"),
    "image/svg+xml": ("svg", rb"(<\?xml[^>]*>\s*)?<svg"),
    "application/pdf": ("pdf", rb"%PDF-"),
    f"{_OFFICE}.spreadsheetml.sheet": ("xlsx", rb"PK\x03\x04.*xl/workbook"),
    f"{_OFFICE}.wordprocessingml.document": ("docx", rb"PK\x03\x04.*word/document"),
    "application/zip": ("zip", rb"PK\x03\x04"),
    "application/gzip": ("gz", rb"\x1f\x8b"),
    "audio/mpeg": ("mp3", rb"ID3[\x02-\x04]"),
    "audio/wav": ("wav", rb"RIFF....WAVE"),
    "video/mp4": ("mp4", rb"\x00...ftyp"),
    "application/xml": ("xml", rb"<\?xml"),
    "application/json": ("json", rb'\s*(\[\s*)?\{\s*"'),
    "text/csv": ("csv", rb"[^\x00-\x1f,;]*[,;][^\x00-\x1f]*\r?\n[^\x00-\x1f,;]*[,;]"),
}
_ALIASES: Final = {"image/jpg": "image/jpeg", "application/x-zip-compressed": "application/zip"}
_ALIASES.update({"application/csv": "text/csv", "application/x-gzip": "application/gzip"})


def type_of_file(content: str) -> str:
    data = bytes_of(content)
    found = next((kind for kind, (_, signature) in _TYPES.items() if re.match(signature, data, re.DOTALL)), None)
    return found or (TEXT if content.replace("\n", "").isprintable() else BINARY)


def extension_of(media_type: str) -> str:
    if media_type in _TYPES:
        return _TYPES[media_type][0]
    return {BINARY: "bin", TEXT: "txt"}.get(media_type) or re.sub(r".*\W", "", media_type)


def covers(declared: str, media_type: str) -> bool:
    """Whether a file of the type may be sent where the description declares this one, which may be a wildcard."""
    wanted = essence(declared)
    return _ALIASES.get(wanted, wanted) in ("", "*/*", BINARY, media_type, f"{media_type.partition('/')[0]}/*")
