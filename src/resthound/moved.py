"""Keeps released import paths working, for modules that hold the arguments and results of the Python API."""

import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Final

# Below `resthound`, from the released name to today's. A package takes its modules with it.
MOVED: Final = {
    "bench": "lab.bench",
    "bench.kubernetes": "lab.kubernetes",
    "bench.local": "lab.local",
    "stats": "lab.stats",
    "summary.experiment": "lab.study.runs",
    "summary.labels": "lab.pairs.labels",
    "summary.pairs": "lab.pairs.groupings",
    "summary.study": "lab.study",
    "tester.graph.listing": "tester.listing",
}


def _new_name(name: str) -> str | None:
    package, _, inner = name.partition(".")
    if package != "resthound":
        return None
    old = max((old for old in MOVED if f"{inner}.".startswith(f"{old}.")), key=len, default=None)
    return old and f"{package}.{MOVED[old]}{inner.removeprefix(old)}"


class _Alias(Loader):
    """Answers an old name with the very module of the new one."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_new_name(module.__name__) or "")


def spec_of(name: str) -> ModuleSpec | None:
    return ModuleSpec(name, _Alias()) if _new_name(name) else None
