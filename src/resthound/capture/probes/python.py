"""Python: coverage.py's data files, counted by coverage.py's own report."""

import json
import shutil
from contextlib import closing
from pathlib import Path
from threading import Lock
from typing import Any

from coverage import Coverage, CoverageData
from coverage.exceptions import ConfigError, CoverageException

from resthound.capture.probes.reading import Measures, Unreadable
from resthound.model.code import Count

_SOURCES = "sources"  # the agent's copies, for a service whose files are not on this machine
# Where coverage.py looks for its settings, in order, and the sign that a file has some.
_SETTINGS = {
    ".coveragerc": b"",
    "setup.cfg": b"[coverage:",
    "tox.ini": b"[coverage:",
    "pyproject.toml": b"[tool.coverage",
}

# coverage.py parses the sources, and CPython 3.11's parser fails when two threads use it at once.
_parser = Lock()


class PythonReader:
    def __init__(self, path: Path, cwd: Path, scratch: Path) -> None:
        """`path` is a data file or a folder of them. The settings of coverage.py in `cwd` apply."""
        self._path, self._cwd, self._scratch = path, cwd, scratch
        self._executed: dict[str, set[Any]] = {}  # arcs where branches are measured, else lines
        self._branches: bool | None = None
        self._counted: tuple[int, Measures] | None = None

    def read(self) -> Measures:
        found = self._path.glob(".coverage*") if self._path.is_dir() else [self._path]
        for file in found:
            if file.is_file() and file.name != ".coveragerc":
                self._absorb(file)
        if not self._executed:
            raise Unreadable(
                f"coverage.py has measured nothing in {self._path}; "
                "the service needs the agent, the package coverage, and a `source` that names its code"
            )
        size = len(self._executed) + sum(map(len, self._executed.values()))
        if self._counted is None or self._counted[0] != size:
            with _parser:
                self._counted = size, self._analyse()
        return self._counted[1]

    def _absorb(self, file: Path) -> None:
        copy = shutil.copyfile(file, self._scratch / "copy")  # reading must not lock or change the service's file
        try:
            with closing(CoverageData(copy)) as data:
                data.read()
                for name in data.measured_files():
                    if self._branches not in (None, data.has_arcs()):
                        raise Unreadable(f"only some of the data in {self._path} was measured with branches")
                    self._branches = data.has_arcs()
                    executed = data.arcs(name) if self._branches else data.lines(name)
                    self._executed.setdefault(name, set()).update(executed or ())
        except CoverageException:
            raise Unreadable(f"{file} is not a whole data file of coverage.py") from None

    def _analyse(self) -> Measures:
        merged, report = self._scratch / "merged", self._scratch / "report.json"
        executed = {self._located(name): each for name, each in self._executed.items()}
        with closing(CoverageData(merged)) as data:
            data.erase()
            (data.add_arcs if self._branches else data.add_lines)(executed)
            data.touch_files(executed)  # files that never ran count too
        try:  # in this process, since starting coverage.py costs several times what a small service's report does
            reporter = Coverage(merged, data_suffix=False, config_file=self._settings() or False)
            reporter.load()
            with closing(reporter.get_data()):
                reporter.json_report(outfile=str(report))
        except (CoverageException, ConfigError, ImportError) as error:
            raise Unreadable(f"coverage.py: {error}") from None
        totals = json.loads(report.read_bytes())["totals"]
        branch = Count(totals["covered_branches"], totals["num_branches"]) if totals.get("num_branches") else None
        return Measures(Count(totals["covered_lines"], totals["num_statements"]), branch)

    def _settings(self) -> Path | None:
        files = ((self._cwd / name, sign) for name, sign in _SETTINGS.items())
        return next((file for file, sign in files if file.is_file() and sign in file.read_bytes()), None)

    def _located(self, name: str) -> str:
        own, copy = self._cwd / name, self._path / _SOURCES / name.lstrip("/")
        return str(copy if not own.exists() and copy.is_file() else own)
