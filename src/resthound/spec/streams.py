"""The items of a streamed body: JSON lines, and server-sent events as the HTML standard parses them."""

import re
from collections.abc import Iterator
from typing import Any, Final

EVENT_FIELDS: Final = ("event", "data", "id", "retry")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\n|\r)")


def lines_of(text: str, *, ended: bool) -> Iterator[str]:
    """Those that are not blank. Unless the stream has `ended`, what follows the last line feed may be half a line."""
    lines = text.removeprefix("\ufeff").split("\n")
    return filter(str.strip, lines if ended else lines[:-1])


def events_of(text: str) -> Iterator[dict[str, Any]]:
    """Each finished event that has data, in the form that OpenAPI 3.2 describes."""
    event: dict[str, Any] = {}
    text = text.removeprefix("\ufeff")
    for line in _LINE.finditer(text, 0, max(text.rfind("\n"), text.rfind("\r")) + 1):
        name, _, value = line[1].partition(":")
        value = value.removeprefix(" ")
        if not line[1]:
            if "data" in event:
                yield event | {"data": "\n".join(event["data"])}
            event = {}
        elif name == "data":
            event.setdefault(name, []).append(value)
        elif name in ("event", "id"):
            event[name] = value
        elif name == "retry" and re.fullmatch("[0-9]{1,18}", value):
            event[name] = int(value)
