"""Turns the bytes of one file or pipe into records, keeping apart the services whose lines it mixes."""

import codecs
import re

from resthound.capture.logs.assembly import Assembler
from resthound.capture.logs.fields import fields_in
from resthound.capture.logs.heads import LEVELS, Stamp, stamp_of
from resthound.model.logs import LogRecord

_LONGEST_LINE = 1 << 20  # the rest of a longer one is dropped
_MOST_PROCESSES = 200
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))|[\x00\ufeff]+")
# How Compose and Foreman, `kubectl logs --prefix` and the journal name the process before each line.
_PROCESS = re.compile(
    r"(?:\d\d:\d\d:\d\d )?(?P<compose>[A-Za-z][\w.-]{0,80}) +\|(?: |$)"
    r"|\[pod/(?P<pod>[\w.-]+/[\w.-]+)\] ?"
    r"|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? \S+ (?P<unit>[\w.@-]+\[\d+\]): ?"
)
_INSTANCE = re.compile(r"^.*/|[-_.]\d+$|\[\d+\]$")
# Of `docker logs --timestamps`, and of a Kubernetes node's files.
_RUNTIME_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}(?:Z|[+-][\d:]{5}))(?: std(?:out|err) [FP])?(?: |$)")


class Stream:
    """Not safe across threads."""

    def __init__(self, service: str = "", encoding: str = "utf-8") -> None:
        self._service = service
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._partial = ""
        self._partial_since = 0.0
        self._processes: dict[str, Assembler] = {}

    def add(self, data: bytes, arrived: float) -> list[LogRecord]:
        """Takes any piece of the output, and gives the records that are now whole."""
        *lines, rest = self._decoder.decode(data).split("\n")
        records = []
        for line in lines:
            records += self._line((self._partial + line)[:_LONGEST_LINE], self._partial_since or arrived)
            self._partial, self._partial_since = "", 0.0
        if rest and len(self._partial) < _LONGEST_LINE:
            self._partial, self._partial_since = self._partial + rest, self._partial_since or arrived
        return records

    def peek(self) -> list[LogRecord]:
        return [record for process in self._processes.values() for record in process.peek()]

    def flush(self, quiet_since: float) -> list[LogRecord]:
        """The open records to which nothing was added after that time."""
        if self._partial:  # a buffer holds the rest of this line, and so of its record
            return []
        quiet = [each for each in self._processes.values() if each.is_quiet(quiet_since)]
        return [record for process in quiet for record in process.flush()]

    def close(self) -> list[LogRecord]:
        last, self._partial = self._partial, ""
        records = self._line(last, self._partial_since) if last else []
        return records + [record for process in self._processes.values() for record in process.flush()]

    def _line(self, line: str, arrived: float) -> list[LogRecord]:
        stamp: Stamp | None = None
        if line.startswith('{"log":') and (docker := fields_in(line)) and "stream" in docker:
            line, stamp = str(docker["log"]), stamp_of(docker.get("time"))
        line, process = _ESCAPE.sub("", line).rstrip().lstrip("\r"), ""
        found = _PROCESS.match(line)
        if found and (name := found[found.lastgroup or 0]).lower() not in LEVELS:
            line, process = line[found.end() :], name
        if found := _RUNTIME_STAMP.match(line):
            line, stamp = line[found.end() :], stamp_of(found[1])
        if process not in self._processes and len(self._processes) >= _MOST_PROCESSES:
            process = ""
        if process not in self._processes:
            self._processes[process] = Assembler(self._service or _INSTANCE.sub("", process))
        return self._processes[process].add(line, arrived, stamp)
