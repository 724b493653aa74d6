"""Puts the lines of one process together into records, so that a stack stays with the line that announced it."""

import re
from dataclasses import dataclass, field, replace

from resthound.capture.logs.fields import fields_in, record_of
from resthound.capture.logs.heads import Head, Stamp, read_head
from resthound.capture.logs.texts import FRAME, LONGEST_RECORD, clipped
from resthound.model.logs import Level, LogRecord
from resthound.model.traces import Thrown

_ONE_WRITE = 0.05  # seconds within which the lines of one message arrive
_MOST_LINES = 2000
_LONGEST_LINE = LONGEST_RECORD // 4

_TRACEBACK = re.compile(r"[\s+|]*(Exception Group )?Traceback \(most recent call last\)")
_UNCAUGHT = re.compile(r"Exception in thread|Unhandled exception|panic:|fatal error:|thread '.* panicked at ")
_OPENING = re.compile(
    r"(?:[\w$]+(?:\.|::|\\))*\w*(?:Exception|Error)\b(?::| \[| \(|$)"
    r"|[^\s:]+:\d+:in [`'].*: .*\([A-Z][\w:]*\)$"
)
# After one of these comes another exception of the same chain.
_LINK = re.compile(
    r"\s*(Caused by|Causing:|Wrapped by:|Suppressed:|Next [\w\\]+|\[cause\]|\[previous exception\]|--->|"
    r"The above exception was|During handling of the above)"
)
_BETWEEN_FRAMES = re.compile(
    r"\.\.\. \d+ |goroutine \d+ |created by |\[signal |Stack trace:|\[stacktrace\]|--- End of |\"?\}|"
    r"[\w./-]+\.[\w.*()\[\]-]+(\(.*\))?$|panic\(.*\)$"  # Go names a function on a line of its own
)
_PYTHON_SOURCE = re.compile(r'(?m)^( *)(File ".*|Traceback .*)(\n\1 +.*)*\Z')
_ALARM = re.compile(r"(?i)error|exception|fail|panic")
_ACCESS = re.compile(r"\b(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +\"?/.*\b[1-5]\d\d\b")
_RAILS_TAG = re.compile(r"\[([0-9a-f-]{32,36})\](?: |$)")


@dataclass(slots=True)
class _Draft:
    head: Head | None
    arrived: float
    latest: float
    tag: str | None
    lines: list[str] = field(default_factory=list)
    framed: bool = False
    python: bool = False
    linked: bool = False  # a further exception was announced, and its frames are yet to come

    def add(self, line: str, arrived: float) -> None:
        if len(self.lines) >= _MOST_LINES:
            del self.lines[_MOST_LINES // 2]
        self.lines.append(clipped(line, _LONGEST_LINE))
        self.latest = arrived
        if FRAME.match(line):
            self.framed, self.linked = True, False
        elif _TRACEBACK.match(line):
            self.python, self.linked = True, False
        elif _LINK.match(line):
            self.linked = True

    def give_back(self, arrived: float) -> list[str]:
        """A last line that looked like more of an exception's message, but came in one piece with the next stack."""
        unindented = self.python and not any(line[:1].isspace() or not line for line in self.lines[-2:])
        is_next = unindented and arrived == self.latest and not _ACCESS.search(self.lines[-1], 0, 300)
        return [self.lines.pop()] if is_next else []

    @property
    def alarming(self) -> bool:
        if self.head and self.head.level:
            return self.head.level in (Level.WARNING, Level.ERROR)
        return bool(_ALARM.search(self.lines[0], 0, 300)) and not _ACCESS.search(self.lines[0], 0, 300)

    def takes(self, line: str, arrived: float) -> bool:
        """For a line that has no head."""
        at_once = arrived - self.latest < _ONE_WRITE
        if _TRACEBACK.match(line):
            # Python's default format is the bare message, written in one piece with the stack.
            bare = self.head is None and arrived == self.latest and not _ACCESS.search(self.lines[0], 0, 300)
            return self.linked or "|" in line[:20] or (not self.framed and (bare or self._announces(at_once)))
        if not line or line[0].isspace() or self.linked or _LINK.match(line):
            return True
        if self.python:  # the exception's name and message come last
            return at_once or self.lines[-1][:1].isspace()
        if _UNCAUGHT.match(line):
            return False
        if len(self.lines) == 1 and self.lines[0].startswith("thread '") and self.lines[0].endswith(":"):
            return True  # a Rust panic's message
        if _OPENING.match(line):
            is_rubys_cause = self.framed and at_once and bool(FRAME.match(line))
            return is_rubys_cause or (not self.framed and self._announces(at_once) and not FRAME.match(line))
        quotes_source = self.framed and not self.lines[-1] and _OPENING.match(self.lines[-2])  # as Ruby does
        if quotes_source or FRAME.match(line) or _BETWEEN_FRAMES.match(line):
            return True
        return not self.framed and at_once and self.alarming

    def _announces(self, at_once: bool) -> bool:
        """Whether a stack that follows is this record's, and not one that was printed without a logger."""
        stated = self.head is not None and self.head.level is not Level.UNKNOWN
        return self.alarming or (stated and at_once and not _ACCESS.search(self.lines[0], 0, 300))


class Assembler:
    """For the output of one process."""

    def __init__(self, service: str) -> None:
        self._service = service
        self._draft: _Draft | None = None

    def add(self, line: str, arrived: float, stamp: Stamp | None = None) -> list[LogRecord]:
        """The records that this line shows to be whole. `stamp` is the time that a container's runtime put on it."""
        if (fields := fields_in(line)) is not None:
            return [*self.flush(), _stamped(record_of(fields, self._service, arrived), stamp)]
        if tag := _RAILS_TAG.match(line):
            line = line[tag.end() :]
        if line.startswith("! "):  # Dropwizard marks each line of a stack
            line = line[2:]
        head = None if FRAME.match(line) else read_head(line)
        draft, whole = self._draft, []
        if draft is None or head or (tag and draft.tag not in (None, tag[1])) or not draft.takes(line, arrived):
            announcement = draft.give_back(arrived) if draft and _TRACEBACK.match(line) else []
            whole = self.flush()
            if not line:
                return whole
            if stamp and not (head and head.stamp and head.stamp.tick < 1):
                head = head._replace(stamp=stamp) if head else Head(stamp, Level.UNKNOWN)
            draft = self._draft = _Draft(head, arrived, arrived, None, announcement)
        draft.tag = draft.tag or (tag[1] if tag else None)
        draft.add(line, arrived)
        return whole

    def is_quiet(self, since: float) -> bool:
        """Whether the open record may be taken as whole. Python's stack is not, until it has named its exception."""
        draft = self._draft
        return (
            draft is not None
            and draft.latest <= since
            and not (draft.python and _PYTHON_SOURCE.search("\n".join(draft.lines[-3:])))
        )

    def peek(self) -> list[LogRecord]:
        """The open record, as far as it has come."""
        draft = self._draft
        if draft is None:
            return []
        head, text = draft.head or Head(None, Level.UNKNOWN), clipped("\n".join(draft.lines).rstrip())
        record = LogRecord(
            draft.arrived,
            self._service,
            head.level,
            draft.lines[0] if draft.framed else text,
            Thrown(stack=text) if draft.framed else None,
            request_id=draft.tag,
        )
        # Winston's and Pino's text formats put the fields after the message.
        if not draft.framed and '"stack' in text and (fields := fields_in(text[text.find(' {"') + 1 :])):
            record = replace(record, exception=record_of(fields, "", 0).exception)
        return [_stamped(record, head.stamp)]

    def flush(self) -> list[LogRecord]:
        whole, self._draft = self.peek(), None
        return whole


def _stamped(record: LogRecord, stamp: Stamp | None) -> LogRecord:
    return replace(record, written=stamp.time, tick=stamp.tick) if stamp and record.written is None else record
