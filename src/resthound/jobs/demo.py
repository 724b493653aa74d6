"""A small experiment on the bundled system."""

from pathlib import Path

from rich.console import Console

from resthound.jobs.bench import run_experiment
from resthound.lab.bench.catalogue.entries import demo_experiment
from resthound.lab.bench.plan import plan_from
from resthound.store.experiments import ExperimentFolder


def run_demo(out: Path, console: Console | None = None) -> ExperimentFolder:
    """Runs that `out` already holds are kept, as in any experiment."""
    return run_experiment(plan_from(demo_experiment(), "the demo", Path.cwd()), out, console=console)
