"""What a logged error says, and which of a request's records tells why it failed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from resthound.model.http import Exchange
from resthound.model.logs import Level, LogRecord
from resthound.model.traces import Thrown
from resthound.triage.attribution import RELAYED
from resthound.triage.bodies import read_body
from resthound.triage.stacks import EXCEPTION_NAME, Owner, Stack, parse_stack
from resthound.triage.templates import template_of

_FRAMES = 3
_LOGGER_FAILED = (
    "--- Logging error ---"  # Python then prints the error that was to be logged, and its logger's after it
)
_LINE = re.compile(r"\n[ \t]*(?=\S)")
_HEAD = re.compile(r"^.{0,130}?(?:\b(?:ERROR|ERR|FATAL|SEVERE|CRITICAL|error|fail|crit)\b[\]: ]|\[[EFC]\])[\]: |-]*")
_BRACKETED = re.compile(r"^(?:\d+ --- |\[[^\]]*\] ?|[:-] )+")
_FUNCTION = re.compile(r":\d+:(?:\S*\.)?(\w+)\(\) ")
# A request's line in an access log, or a dump of its headers: neither says why it failed.
_NO_CAUSE = re.compile(r"\b5\d\d\b.{0,8}\b[A-Z]{3,7} /|\b[A-Z]{3,7} +\"?/.*\b5\d\d\b|\{$|^Internal Server Error: /")


def said(record: LogRecord) -> str:
    """The first line of its message, less the time, level and thread. The function that logged it stays."""
    line = record.message.partition("\n")[0]
    text = _BRACKETED.sub("", _HEAD.sub("", line))
    function = _FUNCTION.search(line[: len(line) - len(text)])
    return f"{function[1]}: {text}" if function else text


def has_stack(record: LogRecord) -> bool:
    return bool(record.exception and record.exception.stack)


@lru_cache(maxsize=512)
def thrown_of(record: LogRecord) -> Thrown:
    thrown = record.exception
    if thrown is None:
        return Thrown(message=said(record))
    if record.message == _LOGGER_FAILED:
        return replace(thrown, stack=thrown.stack.rpartition("During handling of the above")[0] or thrown.stack)
    # The logger's own line may name an outer exception, or none. The stack's heading is the one to read.
    for found in _LINE.finditer(thrown.stack):
        if thrown.stack.startswith(("at ", "File ", "#0", "Traceback", "goroutine"), found.end()):
            break
        if EXCEPTION_NAME.match(thrown.stack, found.end()) and thrown.stack.startswith(record.message or "\0"):
            return replace(thrown, stack=thrown.stack[found.end() :])
    return thrown if thrown.message or thrown.type else replace(thrown, message=said(record))


@lru_cache(maxsize=512)
def signature(record: LogRecord) -> str:
    """Equal for records that one statement wrote for one reason."""
    thrown = thrown_of(record)
    if stack := parse_stack(thrown.stack):
        return f"{record.service} {likeness(stack)}"
    return " ".join((record.service, thrown.type, *template_of(thrown.message).key.split()[:6]))


def likeness(stack: Stack) -> str:
    """Equal for one exception as a log shows it and as an error page does."""
    own = [frame for frame in stack.frames if frame.owner is not Owner.FRAMEWORK]
    places = (f"{frame}:{frame.line}" for frame in (stack.frames[0], *own[:_FRAMES]))
    return " ".join((stack.type, *places))


def cause_among(records: Sequence[LogRecord], exchange: Exchange) -> LogRecord | None:
    """Of a failed request's records, in the order written.

    A service logs before its callers do, and its last error is the one that it did not recover from.
    """
    errors = [record for record in records if record.is_error and not _is_cut_short(record)]
    telling = [record for record in errors if has_stack(record)] or _better_than_the_reply(errors, exchange)
    telling = [record for record in telling if record.level in (Level.ERROR, Level.UNKNOWN)] or telling
    if len({record.service for record in telling}) > 1:
        telling = [record for record in telling if not RELAYED.search(_type_of(record))] or telling
        telling = [record for record in telling if record.service] or telling  # the same error, printed and exported
    return next((record for record in reversed(telling) if record.service == telling[0].service), None)


def masked_among(records: Sequence[LogRecord]) -> list[LogRecord]:
    """Of a request that succeeded. A stack at a lower level is of something that its author expects."""
    errors = (record for record in records if has_stack(record) and record.level in (Level.ERROR, Level.UNKNOWN))
    return list({signature(record): record for record in errors if not _is_cut_short(record)}.values())


def _is_cut_short(record: LogRecord) -> bool:
    """Python names the failing line and the exception last, so the start of its stack misleads."""
    return "Traceback (most recent" in thrown_of(record).stack and not _type_of(record)


def _type_of(record: LogRecord) -> str:
    thrown = thrown_of(record)
    stack = parse_stack(thrown.stack)
    return thrown.type or (stack.type if stack else "")


def _better_than_the_reply(errors: Sequence[LogRecord], exchange: Exchange) -> list[LogRecord]:
    """Errors without a stack count where the reply names no cause, or where they repeat it and say where it arose."""
    reply = read_body(exchange.response).message if exchange.response else ""
    errors = [record for record in errors if not _NO_CAUSE.search(said(record)[:500])]
    if template_of(reply).telling:
        return [record for record in errors if reply[:60] in " ".join(record.message[:4000].split())]
    return [record for record in errors if template_of(thrown_of(record).message).telling]
