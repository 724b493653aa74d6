"""Reads log files and pipes: as they grow, through rotation and truncation, or whole once they are finished."""

import codecs
import gzip
import os
import re
import stat
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Self

from resthound.capture.logs.intake import LogIntake
from resthound.capture.logs.streams import Stream
from resthound.model.errors import UsageError
from resthound.model.logs import LogRecord

_POLL_SECONDS = 0.003  # a record is joined to its request by when it arrives, so this must be short
_CHUNK = 1 << 16
_MARK = 64  # bytes by which a file is known to be still the one that was read
_NAMED = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)
_STDIN = "-"


@dataclass(frozen=True, slots=True)
class LogFile:
    path: str  # "-" for standard input
    service: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `[SERVICE=]FILE`."""
        named = None if os.path.lexists(text) else _NAMED.fullmatch(text)
        return cls(os.path.expanduser(named[2]), named[1]) if named else cls(os.path.expanduser(text))  # noqa: PTH111

    def open(self) -> FileIO:
        """Does not wait for a named pipe's writer."""
        if self.path == _STDIN:
            return FileIO(0, closefd=False)
        return FileIO(self.path, opener=lambda path, flags: os.open(path, flags | getattr(os, "O_NONBLOCK", 0)))

    def unreadable(self, error: Exception) -> UsageError:
        return UsageError(f"--logs: cannot read {self.path}: {getattr(error, 'strerror', None) or error}")


def log_files(texts: Sequence[str]) -> list[LogFile]:
    """A file that is named twice is read once."""
    files = [LogFile.parse(str(text)) for text in texts]
    return list({os.path.realpath(file.path): file for file in files}.values())


@contextmanager
def following(files: Sequence[LogFile], intake: LogIntake) -> Iterator[None]:
    """Passes on what is written from now on."""
    done = threading.Event()
    with ExitStack() as stack:
        tails = []
        for file in files:
            try:
                tails.append(_Tail(file, intake))
            except OSError as error:
                raise file.unreadable(error) from None
            stack.callback(tails[-1].close)
        for tail in tails:
            thread = threading.Thread(target=tail.follow, args=(done,), name="logs", daemon=True)
            thread.start()
            stack.callback(thread.join, 2.0)
        stack.callback(done.set)
        yield


class _Tail:
    def __init__(self, source: LogFile, intake: LogIntake) -> None:
        self._source, self._intake = source, intake
        self._file = source.open()
        self._regular = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._mark = b""  # the last bytes that were read
        self._rotated: FileIO | None = None
        encoding = "utf-8"
        if self._regular:
            encoding = _encoding(self._file.read(2))
            self._file.seek(max(self._file.seek(0, os.SEEK_END) - _MARK, 0))
            self._mark = self._file.read(_MARK)
        self._write: Callable[[bytes], None] = intake.writer(source.service, encoding)

    def follow(self, done: threading.Event) -> None:
        try:
            while not done.is_set():
                if not self._read():
                    done.wait(_POLL_SECONDS)
            for _ in range(256):  # what is left, unless the service writes without end
                if not self._read():
                    break
        except (OSError, ValueError) as error:
            self._intake.complain(self._source.unreadable(error).message)

    def close(self) -> None:
        self._file.close()
        if self._rotated:
            self._rotated.close()

    def _read(self) -> bool:
        if self._regular:
            return self._read_file()
        if self._source.path == _STDIN and os.name == "posix":
            import select

            if not select.select([self._file], [], [], 0)[0]:
                return False
        return bool(self._pass_on(self._file))

    def _read_file(self) -> bool:
        # A service goes on writing to a renamed file until it is told to open the new one.
        if self._rotated and self._pass_on(self._rotated):
            return True
        self._file.seek(-len(self._mark), os.SEEK_CUR)
        if self._file.read(len(self._mark)) != self._mark:  # truncated, even if it has grown again since
            self._file.seek(0)
            self._mark = b""
        if data := self._pass_on(self._file):
            self._mark = (self._mark + data)[-_MARK:]
            return True
        if self._source.path == _STDIN:
            return False
        try:
            if os.path.samestat(Path(self._source.path).stat(), os.fstat(self._file.fileno())):
                return False
            replacement = self._source.open()
        except (FileNotFoundError, PermissionError):  # the new file is not ready yet
            return False
        if self._rotated:
            self._rotated.close()
        self._rotated, self._file, self._mark = self._file, replacement, b""
        return True

    def _pass_on(self, file: FileIO) -> bytes:
        if data := file.read(_CHUNK):
            self._write(data)
        return data or b""


def read_whole(source: LogFile) -> Iterator[LogRecord]:
    """The records of a finished file, which may be gzipped. They have no time of arrival."""
    try:
        with open(0 if source.path == _STDIN else source.path, "rb", closefd=source.path != _STDIN) as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            stream = Stream(source.service, _encoding(file.peek(2)[:2]))
            while data := file.read(_CHUNK):
                yield from stream.add(data, 0.0)
            yield from stream.close()
    except (OSError, EOFError, zlib.error) as error:
        raise source.unreadable(error) from None


def _encoding(start: bytes) -> str:
    """PowerShell's `>` writes UTF-16."""
    return {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(start, "utf-8")
