"""Reads and writes the files that users name: whole or not at all, within a limit, and with one line if it fails."""

import errno
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Final

from resthound.model.errors import UsageError
from resthound.model.text import DOCUMENT_BYTES, one_line

TRAFFIC_BYTES: Final = 1 << 30  # HAR and trace files; browsers cannot save half of that
_CHUNK: Final = 1 << 20
# Unicode, and what Windows saves. Among rarer encodings, a short file often finds a wrong one that fits as well.
_ENCODINGS: Final = (
    "ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "cp950", "gb18030",
)  # fmt: skip


def opening_of(path: Path) -> bytes:
    """Enough of a file to tell its kind. Nothing of a pipe, which can be read only once, nor of what cannot be read."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(1024)
    except (OSError, ValueError):
        pass
    return b""


def first_sign(data: bytes) -> bytes:
    """The first visible ASCII character, which tells JSON and markup from the rest in any encoding."""
    return found[0] if (found := re.search(rb"[!-~]", data)) else b""


def read_file(path: Path, limit: int = DOCUMENT_BYTES) -> bytes:
    """A pipe or a device has no size to ask for, so it is read piece by piece."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            pieces, wanted, total = [], size or _CHUNK, 0
            while max(size, total) <= limit and (piece := file.read(wanted)):
                pieces.append(piece)
                wanted, total = _CHUNK, total + len(piece)
    except IsADirectoryError:
        raise UsageError(f"{path}: this is a folder", hint="name a file in it") from None
    except OSError as error:
        raise UsageError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None
    except ValueError:
        raise UsageError(f"{str(path)!r} is not the name of a file") from None
    if max(size, total) > limit:
        raise UsageError(f"{path}: larger than the limit of {limit >> 20} MB")
    return b"".join(pieces)


def decode_file(data: bytes, name: str) -> str:
    """The text of a user's file. An encoding that is not Unicode is a guess, so a note names it."""
    from charset_normalizer import from_bytes  # slow to import

    # A spec may mention a charset that is not its own, so such words are not heeded. The usual threshold
    # rules out UTF-8 that has a few emoji or box lines.
    found = from_bytes(data, cp_isolation=list(_ENCODINGS), preemptive_behaviour=False, threshold=0.5).best()
    if found is None:
        raise UsageError(f"{name}: this is a binary file, or text in an unknown encoding", hint="save text as UTF-8")
    if not found.encoding.startswith(("ascii", "utf")):
        _note(
            f"{one_line(name)} is read as {found.encoding}. If that is wrong, save it as UTF-8 with a byte-order mark."
        )
    return str(found)


@cache
def _note(text: str) -> None:
    logging.getLogger("resthound").warning("Note: %s", text)


def read_text(path: Path) -> str:
    return decode_file(read_file(path), str(path))


def write_file(path: Path, content: bytes | Iterable[bytes]) -> None:
    """As `replace_file`, and makes the folder if need be. Raises UsageError."""
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def replace_file(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Leaves the old file, or none, unless all was written. A pipe or a device is just written to. Raises OSError."""
    chunks = [content] if isinstance(content, bytes) else content
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())  # some file systems tell only now that they are full


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty draft that takes the file's place, and its permissions, if the block ends well. A link is followed."""
    final = path.resolve()
    draft = final.with_name(f".{final.name[:50]}.{os.urandom(4).hex()}")
    if final.exists() and not os.access(final, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    try:
        draft.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
