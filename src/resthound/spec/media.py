"""Media types: which documented body one selects, and which concrete type stands for a wildcard."""

from collections.abc import Sequence
from typing import Final

from resthound.model.api import Content
from resthound.model.http import essence
from resthound.spec.schemas import Schemas

JSON: Final = "application/json"
FORM: Final = "application/x-www-form-urlencoded"
MULTIPART: Final = "multipart/form-data"
TEXT: Final = "text/plain"
BINARY: Final = "application/octet-stream"
EVENTS: Final = "text/event-stream"
JSON_LINES: Final = ("application/x-ndjson", "application/jsonl", "application/x-jsonlines")

_TYPICAL: Final = {
    "text": TEXT,
    "multipart": MULTIPART,
    "image": "image/png",
    "audio": "audio/mpeg",
    "video": "video/mp4",
}


def content_for(contents: Sequence[Content], media_type: str) -> Content | None:
    """The most exact of the documented bodies that covers the media type."""
    for content in contents:
        if content.media_type == media_type:
            return content
    wanted = essence(media_type)
    family = wanted.partition("/")[0]
    for pattern in (wanted, f"{family}/*+{wanted.rpartition('+')[2]}", f"{family}/*", "*/*"):
        for content in contents:
            if essence(content.media_type) == pattern:
                return content
    return None


def variants_of(contents: Sequence[Content], content: Content) -> list[Content]:
    """The body, and those whose media type differs from its own only in parameters such as `version=2`."""
    return [each for each in contents if essence(each.media_type) == essence(content.media_type)]


def concrete(media_type: str, content: Content | None, schemas: Schemas) -> str:
    """The media type itself, or for a wildcard one that it covers and that suits the body."""
    family, _, subtype = essence(media_type).partition("/")
    if "*" not in subtype:
        return media_type
    if subtype.startswith("*+"):
        return f"application/{subtype[2:]}"
    is_file = content is not None and schemas.shape(content.schema).get("format") == "binary"
    return _TYPICAL.get(family, BINARY if is_file else JSON)
