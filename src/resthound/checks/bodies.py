"""What a recorded body can prove, and how to name a place in it without the values that vary."""

from typing import Any

from resthound.checks.seen import Seen
from resthound.model.api import Schema
from resthound.model.http import BODY_LIMIT, Message, Response
from resthound.model.nesting import is_too_deep
from resthound.spec.schemas import Schemas
from resthound.store.secrets import MASK, NUMBERED_MASK

# Ours, and the one in Schemathesis's HAR files.
_MASKS = (MASK, "[Filtered]")


def is_whole(message: Message) -> bool:
    """Whether `content` is all that was sent: not cut short, left out, or packed or nested beyond our reading."""
    if isinstance(message, Response) and (message.truncated or message.status == 206):
        return False
    if not message.body:
        length = message.header("content-length")
        unannounced = length is None and message.header("transfer-encoding") is None
        return length == "0" or (unannounced and not isinstance(message, Response))
    content = message.content
    if len(content) >= BODY_LIMIT or is_too_deep(content):
        return False
    return message.coding in ("", "identity") or content is not message.body


def has_all_headers(seen: Seen) -> bool:
    """Some exporters keep none of a response's headers but those that describe its body."""
    response = seen.exchange.response
    names = (name.lower() for name, _ in (response.headers if response else ()))
    return seen.purpose is not None or any(name not in (b"content-type", b"content-length") for name in names)


def is_masked(value: Any) -> bool:
    text = str(value)
    return any(mask in text for mask in _MASKS)


def is_ambiguous(value: Any) -> bool:
    """Whether masking may have made it equal to another value. A numbered mask does not."""
    return is_masked(NUMBERED_MASK.sub("", str(value)))


def general_place(schemas: Schemas, schema: Schema, tokens: tuple[str, ...]) -> tuple[str, ...]:
    """The tokens, with a star for each array index and each key that the schema does not name."""
    place = []
    candidates = [schema]
    for token in tokens:
        flats = [flat for each in candidates[:50] for _, flat in schemas.branches(each)]
        candidates = [flat["properties"][token] for flat in flats if token in flat.get("properties", ())]
        place.append(token if candidates else "*")
        if not candidates:
            inner = (flat.get(keyword) for flat in flats for keyword in ("items", "additionalProperties"))
            candidates = [each for each in inner if isinstance(each, dict)]
    return tuple(place)
