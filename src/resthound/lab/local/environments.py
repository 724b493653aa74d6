"""Cached Python environments for `pip:` requirements, made by uv."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from uv import find_uv_bin

from resthound.model.errors import UsageError
from resthound.model.text import one_line
from resthound.store.cache import cache_folder

_PARTS = re.compile(r"(-r|-e)?\s*(.*?)(\[[^\]]*\])?", re.DOTALL)  # a flag, a name or a path, and extras
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Environment:
    """Counts as installed only once a marker is written, so an interrupted installation is simply made again."""

    def __init__(self, requirements: Sequence[str], folder: Path) -> None:
        """Paths start in `folder`. Other content there makes another environment, so that no run has stale code."""
        resolved = sorted(_resolved(text, folder) for text in requirements)
        self._requirements = [word for word, _ in resolved]
        self._python = Path(sys.executable).resolve()
        contents = [word + digest for word, digest in resolved]
        key = sha256(repr((contents, str(self._python), sys.version_info[:2])).encode()).hexdigest()[:16]
        self.path = cache_folder() / "environments" / key
        self.bin = self.path / "bin"
        self._marker = self.path / "installed.txt"

    @property
    def installed(self) -> bool:
        return self._marker.is_file() and (self.bin / "python").exists()

    def install(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.installed:
                    self._build(lock.fileno())
        except OSError as error:
            raise UsageError(
                f"cannot install into {self.path.parent}: {error.strerror}",
                hint="set RESTHOUND_CACHE to another folder",
            ) from None

    def _build(self, lock: int) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        python = f"--python={self.bin / 'python'}"
        self._uv(lock, "venv", "--no-project", f"--python={self._python}", str(self.path))
        self._uv(lock, "pip", "install", "--compile-bytecode", python, *self._requirements)
        self._marker.write_text(self._uv(lock, "pip", "freeze", python))

    def _uv(self, lock: int, *arguments: str) -> str:
        # uv shares the lock, so that nobody starts afresh under an installer whose orchestrator was killed.
        done = subprocess.run(
            [find_uv_bin(), "--color=never", *arguments],
            cwd=self.path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            pass_fds=[lock],
            check=False,
        )
        if done.returncode:
            raise UsageError(
                f"cannot install {', '.join(self._requirements)}: {one_line(done.stderr, 600)}",
                hint="uv installs it, and reads UV_DEFAULT_INDEX and SSL_CERT_FILE but none of pip's settings",
            )
        return done.stdout


def _resolved(text: str, folder: Path) -> tuple[str, str]:
    """As uv takes it, and a digest of the files that decide what is installed."""
    parts = _PARTS.fullmatch(text)
    assert parts, "every part is optional"
    flag, name, extras = parts.groups("")
    exists = ("/" in name or name.endswith(_ARCHIVES)) and os.path.exists(folder / name)  # noqa: PTH110 (any text)
    if "://" in name or not (flag or exists or name.startswith(".")):
        if text.startswith("-"):
            raise UsageError(f"pip: {text!r} is not a requirement", hint="only -r FILE and -e FOLDER are understood")
        return text, ""
    path = (folder / name).resolve()
    if path.is_dir():  # in place, so that its code is read when it runs, as a script's is
        return f"--editable={path}{extras}", _digest([path / each for each in _BUILD_FILES])
    return f"--requirement={path}" if flag == "-r" else f"{path}{extras}", _digest([path])


def _digest(files: Sequence[Path]) -> str:
    digest = sha256()
    for file in files:
        with suppress(OSError):  # uv says what is missing
            digest.update(file.read_bytes())
    return digest.hexdigest()
