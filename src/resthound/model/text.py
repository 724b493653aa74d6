"""Text as users type it and as terminals may show it."""

import re

from resthound.model.errors import UsageError

DOCUMENT_BYTES = 64 << 20  # the most for a spec, settings, an experiment or labels

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def printable(text: str) -> str:
    """Spells out what a terminal would act on or XML cannot carry. Tabs and line feeds stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int = 200) -> str:
    line = printable(" ".join(text[: limit * 20].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run some cells as formulas; after an apostrophe they are text."""
    text = printable(text)
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(("=", "+", "-", "@", "'")) else text


def parse_duration(value: str | float) -> float:
    """Seconds, from a number or from text such as `90s`, `10m` or `1h30m`."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text += "s"
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION.findall(text))
    if seconds <= 0 or _DURATION.sub("", text).strip():
        raise UsageError(f"{value!r} is not a length of time", hint="write it as 90s, 10m or 1h30m")
    return seconds
