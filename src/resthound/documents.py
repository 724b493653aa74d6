"""The YAML and JSON files in which users keep settings, logins, hints, baselines and experiments."""

from pathlib import Path
from typing import Any

from resthound.files import read_file


def read_document(path: Path, *, as_written: bool = False) -> Any:
    """None for a file with nothing but comments."""
    from resthound.spec.documents import parse_document  # slow to import

    return parse_document(read_file(path), str(path), as_written=as_written)
