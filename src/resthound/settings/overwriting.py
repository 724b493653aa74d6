"""Keeps a command from writing over a file that it was given to read. Not even --force allows that."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from resthound.model.errors import UsageError

# Each flag that names a file to write, with the input that it may be meant to bring up to date.
_OUTPUTS = {
    "out": "learn-from",
    "output": None,
    "status-file": None,
    "save-hints": "hints",
    "write-baseline": "baseline",
}


def check_outputs(paths: Mapping[str, Any]) -> None:
    """`paths` has the values of a command's flags and arguments that name files, by key."""
    for (key, output), (other, given) in product(_files(paths), repeat=2):
        if key in _OUTPUTS and other not in (key, _OUTPUTS[key]):
            with suppress(OSError, ValueError):
                if output.is_file() and output.samefile(given):
                    raise UsageError(
                        f"--{key} would replace {given}, which is also given as {other}", hint="choose another name"
                    )
                if (
                    other in _OUTPUTS
                    and not output.exists()
                    and output.name != "-"
                    and output.resolve() == given.resolve()
                ):
                    raise UsageError(f"--{key} and --{other} both name {given}", hint="choose another name")


def _files(paths: Mapping[str, Any]) -> Iterator[tuple[str, Path]]:
    for key, value in paths.items():
        listed = value if isinstance(value, list | tuple) else [value]
        yield from ((key, Path(each)) for each in listed if each and isinstance(each, str | Path))
