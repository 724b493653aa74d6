"""Files on their way to and from the server, as ZIP. Whoever unpacks trusts nothing that an archive says."""

import io
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.store.experiments import NO_ROOM

CHUNK = 1 << 18
_DEEPEST = 64  # folders, far below the depth at which Python's own file functions run out of stack
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


class TooLarge(UsageError):
    """More than the receiver allows."""


@dataclass(frozen=True, slots=True)
class Limits:
    size: int  # bytes, once unpacked
    files: int


class _Outlet(io.RawIOBase):
    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        data, self._written = bytes(self._written), bytearray()
        return data


def pack(root: Path, paths: Iterable[Path]) -> Iterator[bytes]:
    """The archive piece by piece, so that results of any size need neither memory nor disk."""
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        for path in paths:
            name = os.fsencode(path.relative_to(root)).decode(errors="backslashreplace")
            if path.is_dir():
                archive.mkdir(name)
                continue
            try:
                member = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
                file = path.open("rb")
            except FileNotFoundError:  # a draft that its writer has renamed since
                continue
            member.compress_type = zipfile.ZIP_DEFLATED
            with file, archive.open(member, "w") as packed:
                while chunk := file.read(CHUNK):
                    packed.write(chunk)
                    yield outlet.drain()
    yield outlet.drain()


def unpack(source: IO[bytes], into: Path, limits: Limits) -> None:
    """`into` is new or empty. Only plain files and folders are made, so no path can lead out through a link."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            _check(members, limits)
            for member in members:
                _extract(archive, member, inside(into, member.filename))
    except _DAMAGE as error:
        raise UsageError(f"the archive cannot be read: {one_line(str(error))}") from None
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        raise UsageError(f"the archive cannot be unpacked: {error.strerror or error}") from None


def inside(folder: Path, name: str) -> Path:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\0" in name or len(path.parts) > _DEEPEST:
        raise UsageError(f"{one_line(name)!r} is not a path inside the folder")
    return folder / path


def _check(members: list[zipfile.ZipInfo], limits: Limits) -> None:
    if len(members) > limits.files:
        raise TooLarge(f"the archive holds {len(members):,} files, and the limit is {limits.files:,}")
    # zipfile never gives more of a member than its stated size, so the statement can be relied on.
    if (size := sum(member.file_size for member in members)) > limits.size:
        raise TooLarge(f"the archive unpacks to {size:,} bytes, and the limit is {limits.size:,}")
    for member in members:
        name = one_line(member.filename)
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise UsageError(f"{name!r} in the archive is a link or a device", hint="pack the file itself")
        # zipfile expands the other methods without a bound on memory.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UsageError(f"{name!r} in the archive is neither stored nor deflated")


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> None:
    if member.filename.endswith("/"):
        path.mkdir(parents=True, exist_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as packed, path.open("xb") as file:
        shutil.copyfileobj(packed, file, CHUNK)
    if member.external_attr >> 16 & stat.S_IXUSR:
        path.chmod(path.stat().st_mode | stat.S_IXUSR)
