"""The strings and numbers that stand in a source folder or a jar. Nothing of it is run."""

import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from resthound.files import read_file
from resthound.model.errors import UsageError
from resthound.model.secret_names import may_be_credential
from resthound.tester.compose.values.hosts import is_address, with_reserved_hosts

_SOURCES = frozenset({
    ".java", ".kt", ".scala", ".groovy", ".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rb", ".php", ".cs", ".rs", ".c",
    ".cc", ".cpp", ".h", ".swift", ".ex", ".dart",
})  # fmt: skip
_ARCHIVES = (".jar", ".war")
_NOT_OURS = frozenset({"node_modules", "vendor", "venv", "site-packages", "__pycache__"})
_BUILT = frozenset({"target", "build", "dist"})
_LARGEST_FILE = 1 << 20
_MOST_FILES = 20_000
_LONGEST = 60  # characters. What is longer is a message, a query or a key
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|(?<!\S)#[ !][^\n]*|\"\"\".*?(?:\"\"\"|\Z)"""
    r"""|(["'`])(?P<text>(?:\\.|(?!\1)[^\\\n]){0,2000})\1|(?<![\w.])(?P<number>-?\d[\d_]{0,20}(?:\.\d{1,20})?)(?![\dxX.])""",
    re.DOTALL,
)
_NAME_BEFORE = re.compile(r"""(\w+)["']?\]?\s*(?::\s*\w+\s*)?(?:[:=!]=*>?|,|(?:\.equals)?\()\s*\Z""")
_LIKE_A_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.-]{20,}")
# The server might open a path, call a host or run a statement that it is handed.
_NO_VALUE = re.compile(
    r"(?i)^[/~]|\.\.[/\\]|^(?!https?:)\w+:/|^jdbc:|\b(select|insert|update|delete|drop|truncate)\s+\S+\s+\S"
)
_POOL_SIZES = {
    7: 2,
    8: 2,
    9: 4,
    10: 4,
    11: 4,
    12: 4,
    15: 3,
    16: 2,
    17: 4,
    18: 4,
    19: 2,
    20: 2,
}  # JVM specification, 4.4
_POOL_NUMBERS = {3: ">i", 4: ">f", 5: ">q", 6: ">d"}


def read_constants(paths: Sequence[Path]) -> dict[str, tuple[Any, ...]]:
    """By the name of the file or class that holds them, since that often is an operation's name too."""
    found: dict[str, dict[Any, None]] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"--constants {path}: no such file or folder")
        count = 0
        for number, (name, values) in enumerate(_units(path)):
            if number >= _MOST_FILES:
                raise UsageError(
                    f"--constants {path}: over the limit of {_MOST_FILES:,} files", hint="name a folder in it"
                )
            kept = dict.fromkeys(_sendable(values))
            count += len(kept)
            found.setdefault(name, {}).update(kept)
        if not count:
            raise UsageError(f"--constants {path}: it holds no strings or numbers", hint="name source code or a jar")
    return {name: tuple(values) for name, values in found.items() if values}


def _units(path: Path) -> Iterator[tuple[str, Iterable[Any]]]:
    if path.suffix.lower() in _ARCHIVES and not path.is_dir():
        yield from _in_archive(path)
        return
    for file in _files_in(path) if path.is_dir() else [path]:
        data = read_file(file)
        is_class = file.suffix == ".class"
        yield file.stem.partition("$")[0], _in_class(data) if is_class else _in_source(data.decode(errors="replace"))


def _files_in(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(each for each in folders if each not in _NOT_OURS | _BUILT and not each.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.endswith(".min.js")):
            if file.suffix in (*_SOURCES, ".class") and file.is_file() and file.stat().st_size <= _LARGEST_FILE:
                yield file


def _in_archive(path: Path) -> Iterator[tuple[str, Iterable[Any]]]:
    """Of a jar that holds its libraries too, only the package of the main class is read."""
    try:
        with zipfile.ZipFile(path) as archive:
            small = {each.filename: each for each in archive.infolist() if each.file_size <= _LARGEST_FILE}
            manifest = (
                archive.read(entry).decode(errors="replace") if (entry := small.get("META-INF/MANIFEST.MF")) else ""
            )
            main = re.search(r"(?m)^Start-Class: (\w+\.\w+)\.", manifest) or re.search(
                r"(?m)^Main-Class: (\w+\.\w+)\.", manifest
            )
            classes = [name for name in small if name.endswith(".class")]
            own = [name for name in classes if main and f"/{main[1].replace('.', '/')}/" in f"/{name}"]
            for name in own or classes:
                yield PurePosixPath(name).stem.partition("$")[0], _in_class(archive.read(name))
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError, EOFError) as error:
        raise UsageError(f"--constants {path}: not a jar that can be read ({error})") from None


def _in_class(data: bytes) -> list[Any]:
    """The literals of its constant pool. Whole numbers below 32,768 stand in the code itself, and are not read."""
    texts: dict[int, str] = {}
    numbers: list[float] = []
    strings, at, index = [], 10, 1
    with suppress(IndexError, KeyError, struct.error):  # a damaged class gives what came before the damage
        while data[:4] == b"\xca\xfe\xba\xbe" and index < int.from_bytes(data[8:10]):
            tag, word = data[at], int.from_bytes(data[at + 1 : at + 3])
            if tag == 1:
                texts[index], size = data[at + 3 : at + 3 + word].decode(errors="replace"), 2 + word
            elif tag in _POOL_NUMBERS:
                numbers += struct.unpack_from(_POOL_NUMBERS[tag], data, at + 1)
                size = struct.calcsize(_POOL_NUMBERS[tag])
            else:
                strings += [word] if tag == 8 else []
                size = _POOL_SIZES[tag]
            at, index = at + 1 + size, index + 1 + (tag in (5, 6))
    return [*(texts[index] for index in strings if index in texts), *numbers]


def _in_source(code: str) -> Iterator[Any]:
    for token in _TOKEN.finditer(code):
        if (number := token["number"]) is not None:
            yield (float if "." in number else int)(number.replace("_", ""))
        elif token["text"]:
            name = _NAME_BEFORE.search(code[max(token.start() - 80, 0) : token.start()])
            if not (name and may_be_credential(name[1])):
                yield re.sub(r"""\\(["'\\])""", r"\1", token["text"])


def _sendable(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if not isinstance(value, str):
            yield from [value] if abs(value) < 1e19 else []
        elif value.strip() and len(value) <= _LONGEST and value.isprintable():
            is_unfit = _LIKE_A_KEY.fullmatch(value) or _NO_VALUE.search(value) or is_address(value)
            yield from [] if is_unfit else [with_reserved_hosts(value)]
