"""Resthound tests REST APIs across microservices. Start with `resthound.test`; docs/python.md has the rest."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from resthound.api import (
        demo,
        faults,
        import_traffic,
        inspect,
        judge_pairs,
        measure_coverage,
        record,
        replay,
        sample_pairs,
        score_pairs,
        test,
        test_async,
        write_report,
    )
    from resthound.jobs.bench import check_experiment, run_experiment
    from resthound.jobs.comparing import compare_experiments
    from resthound.jobs.testing import Tested
    from resthound.model.errors import UsageError
    from resthound.model.faults import Fault
    from resthound.plugins.decorators import before_request, check
    from resthound.store.reader import Recording
    from resthound.summary.results import Summary

__version__ = "0.1.0"
__all__ = [
    "Fault",
    "Recording",
    "Summary",
    "Tested",
    "UsageError",
    "before_request",
    "check",
    "check_experiment",
    "compare_experiments",
    "demo",
    "faults",
    "import_traffic",
    "inspect",
    "judge_pairs",
    "measure_coverage",
    "record",
    "replay",
    "run_experiment",
    "sample_pairs",
    "score_pairs",
    "test",
    "test_async",
    "write_report",
]

# Each name is loaded when it is first used, so that importing the package stays quick. The rest are in `api`.
_HOMES = {
    "Fault": "model.faults",
    "Recording": "store.reader",
    "Summary": "summary.results",
    "Tested": "jobs.testing",
    "UsageError": "model.errors",
    "before_request": "plugins.decorators",
    "check": "plugins.decorators",
    "check_experiment": "jobs.bench",
    "compare_experiments": "jobs.comparing",
    "run_experiment": "jobs.bench",
}


class _ReleasedPaths:
    """Asks `moved.py` about our modules, but not about the pytest plugin, which every pytest run loads."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name.startswith("resthound.") and name not in ("resthound.moved", "resthound.pytest_plugin"):
            return import_module("resthound.moved").spec_of(name)
        return None


sys.meta_path.insert(0, _ReleasedPaths())

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'resthound' has no attribute {name!r}")
        return getattr(import_module(f"resthound.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
