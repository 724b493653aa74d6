"""The one reader of the files that users name: whole, within a limit on size, and with one line if it fails."""

import os
from pathlib import Path
from typing import Final

from resthound.model.errors import UsageError
from resthound.model.text import DOCUMENT_BYTES

TRAFFIC_BYTES: Final = 1 << 30  # HAR and trace files; browsers cannot save half of that
_CHUNK: Final = 1 << 20


def opening_of(path: Path) -> bytes:
    """Enough of a file to tell its kind. Nothing of a pipe, which can be read only once, nor of what cannot be read."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(1024)
    except (OSError, ValueError):
        pass
    return b""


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
