"""What a worker of `bench serve` does with one experiment."""

import sys
from pathlib import Path

from resthound.lab.server.worker import work


def _run(experiment: Path, out: Path, backend: str) -> None:
    # Loaded only once the worker can be cancelled.
    from rich.console import Console

    from resthound.jobs.bench import require_a_deployment, run_experiment
    from resthound.jobs.reporting import write_report

    console = Console(stderr=True, force_terminal=False)
    folder = run_experiment(experiment, out, backend=backend, console=console)
    console.print("writing the report")
    write_report(folder.path, "html", folder.path / "report.html")
    require_a_deployment(folder)


if __name__ == "__main__":
    sys.exit(work(_run, *sys.argv[1:]))
