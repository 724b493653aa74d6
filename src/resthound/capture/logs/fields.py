"""Records that come as named fields: JSON lines, logfmt and the attributes of OTLP."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from resthound.capture.logs.heads import level_of, stamp_of
from resthound.capture.logs.texts import FRAME, clipped
from resthound.model.logs import Level, LogRecord
from resthound.model.nesting import is_too_deep
from resthound.model.traces import Thrown

# Names are compared in lower case and without punctuation, a nested field's joined to its parent's. Best first.
_NAMES = {
    "time": "timestamp time ts t asctime datetime date timemillis instantepochsecond recordtimetimestamp",
    "level": "levelname level loglevel severitytext severity lvl l recordlevelname",
    "message": "message msg m renderedmessage event mt messagetemplate recordmessage fieldsmessage fieldsmsg",
    "service": "servicename service",
    "type": "exceptiontype errortype errtype errorkind errname errorname exceptionclass exceptionname thrownname "
    "contextexceptionclass exceptionexceptionclass exceptionexctype",
    "error": "exceptionmessage errormessage errmessage thrownmessage contextexceptionmessage "
    "exceptionexceptionmessage exceptionexcvalue error err exception panic",
    "path": "path requestpath urlpath httptarget requrl requesturi uri url httppath fieldspath",
}
_TRACE_ID = re.compile(r"(traceid|trace|^tr)$")
_REQUEST_ID = re.compile(r"(request|req|correlation)id$|^rid$")
_STACK_NAME = re.compile(r"stack|trace|exc|err|thrown|^x$|^m(sg|essage)?$|^text$")
_HEX_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])")
_PAIR = re.compile(r'([\w.@-]+)=("(?:\\.|[^"\\])*"|\S*)(?: +|$)')
_DEEPEST, _MOST_FIELDS, _LONGEST_ID = 4, 300, 200


def fields_in(line: str) -> Mapping[str, Any] | None:
    """Those of a JSON line or a logfmt line; None for any other."""
    if line.startswith("{") and line.rstrip().endswith("}") and not is_too_deep(line.encode(errors="replace")):
        try:
            found: Mapping[str, Any] = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            return None
        return found
    if line.startswith(("time=", "ts=", "t=", "level=", "timestamp=")):
        return dict(_pairs(line))
    return None


def record_of(fields: Mapping[str, Any], service: str, arrived: float) -> LogRecord:
    """A `service` that the user or Compose gave wins over the record's own."""
    flat: dict[str, Any] = {}
    for name, value in _flattened("", fields, 0):
        if len(flat) < _MOST_FIELDS and value not in (None, ""):
            flat.setdefault(name, value)

    def first(role: str) -> Any:
        return next((flat[name] for name in _NAMES[role].split() if name in flat), "")

    stamp, message, error, stack = stamp_of(first("time")), str(first("message")), str(first("error")), _stack(flat)
    if FRAME.search(error):
        error = ""
    if FRAME.search(message):
        message = message.partition("\n")[0]
    thrown = Thrown(clipped(str(first("type"))), clipped(error), clipped(stack)) if stack or first("type") else None
    trace_ids = (_HEX_ID.search(str(value).lower()) for name, value in flat.items() if _TRACE_ID.search(name))
    return LogRecord(
        arrived,
        service or str(first("service"))[:_LONGEST_ID],
        level_of(first("level")) or (Level.ERROR if error else Level.UNKNOWN),
        clipped(message if thrown or error in message else f"{message}: {error}".removeprefix(": ")),
        thrown,
        trace_id=next((found[0] for found in trace_ids if found and found[0].strip("0")), None),
        request_id=next((str(value)[:_LONGEST_ID] for name, value in flat.items() if _REQUEST_ID.search(name)), None),
        written=stamp.time if stamp else None,
        tick=stamp.tick if stamp else 0.0,
        path=clipped(str(first("path")).partition("?")[0]) or None,
    )


def _pairs(line: str) -> Iterator[tuple[str, str]]:
    position = 0
    while pair := _PAIR.match(line, position):
        position = pair.end()
        try:
            yield pair[1], json.loads(pair[2], strict=False) if pair[2].startswith('"') else pair[2]
        except ValueError:  # Go has escapes that JSON lacks
            yield pair[1], pair[2].strip('"').replace("\\n", "\n").replace("\\t", "\t")


def _flattened(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        if isinstance(value.get("class"), str) and isinstance(value.get("file"), str):
            yield f"{name}stack", _monolog_stack(value)
        for key, inner in value.items() if depth < _DEEPEST else ():
            yield from _flattened(name + re.sub(r"[\W_]", "", key[:100].lower()), inner, depth + 1)
    elif not isinstance(value, list):
        yield name, value.encode(errors="replace").decode() if isinstance(value, str) else value
    elif all(isinstance(item, str) for item in value):  # Ruby's backtrace
        yield from _flattened(name, "\n".join(value), depth)
    elif frames := "\n".join(filter(None, map(_frame_line, value))):
        yield name, frames
    else:  # .NET's scopes, and structlog's chain of exceptions
        for item in value if depth < _DEEPEST else ():
            yield from _flattened(name, item, depth + 1)


def _frame_line(frame: Any) -> str:
    """A frame that is given as fields, in the words of its language."""
    match frame:
        case {"class": owner, "method": method, "file": file, "line": line}:  # Log4j
            return f"\tat {owner}.{method}({file}:{line})"
        case {"filename": file, "lineno": line, "name": function}:  # structlog
            return f'  File "{file}", line {line}, in {function}'
        case {"func": function, "source": file, "line": line}:  # zerolog
            return f"{function}()\n\t{file}:{line}"
    return ""


def _monolog_stack(exception: Mapping[str, Any]) -> str:
    while isinstance(exception.get("previous"), Mapping):
        exception = exception["previous"]
    callers = exception.get("trace")
    lines = [f"{exception.get('class')}: {exception.get('message')} in {exception.get('file')}", "Stack trace:"]
    for number, caller in enumerate(callers if isinstance(callers, list) else ()):
        file, _, line = str(caller).rpartition(":")
        lines.append(f"#{number} {file}({line}): ")
    return "\n".join([*lines, f"#{len(lines) - 2} {{main}}"])


def _stack(flat: Mapping[str, Any]) -> str:
    """The first field with frames, whatever its logger calls it."""
    texts = (value for name, value in flat.items() if isinstance(value, str) and _STACK_NAME.search(name))
    # .NET's JSON console puts a whole stack on one line.
    return next(filter(FRAME.search, (re.sub(r"(?<=\S) {2,}(?=at |--->|--- )", "\n   ", text) for text in texts)), "")
