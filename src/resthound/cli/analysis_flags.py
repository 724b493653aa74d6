"""The flags that say how failures are grouped. A command under `@grouped` takes them all as `analysis: Analysis`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from resthound.cli.options import Group
from resthound.triage.settings import DEFAULT_STRATEGY

if TYPE_CHECKING:
    from resthound.summary.settings import AnalysisSettings
else:
    AnalysisSettings = Any  # `grouped` evaluates annotations, and the real import would slow every command's start


def _flag(metavar: str, help: str, *, show_default: bool = False) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Faults", show_default=show_default)


_STRATEGY = "origin, or one of the paper's: payload_only, operation_only, trace_payload, trace_operation, hybrid."


def grouping_flags(
    *,
    target: Annotated[
        str | None, _flag("SERVICE", "The service under test. By default, that of the first server span.")
    ] = None,
    rules: Annotated[Path | None, _flag("FILE", "Your rules for merging and splitting faults.")] = None,
    payload_threshold: Annotated[
        float | None, _flag("0..1", "How similar bodies must be for the paper's strategies. By default 0.7.")
    ] = None,
    payload_preprocess: Annotated[
        list[str] | None, _flag("STEP", "Clean bodies so before comparing them. Repeatable. By default, mask.")
    ] = None,
) -> AnalysisSettings:
    from resthound.jobs.analysis import analysis_settings

    return analysis_settings(
        target=target, rules=rules, payload_threshold=payload_threshold, payload_preprocess=payload_preprocess or ()
    )


# For a command that applies every strategy.
Grouping: TypeAlias = Annotated[AnalysisSettings, Group(grouping_flags)]


def analysis_flags(
    *,
    grouping: Grouping,
    strategy: Annotated[
        str, _flag("NAME", f"How to group failures: {_STRATEGY}", show_default=True)
    ] = DEFAULT_STRATEGY,
    baseline: Annotated[Path | None, _flag("FILE", "Faults that you accept. They are marked and fail no run.")] = None,
) -> AnalysisSettings:
    from resthound.jobs.analysis import analysis_settings

    chosen = analysis_settings(strategy=strategy, baseline=baseline)
    return replace(grouping, strategy=chosen.strategy, baseline=chosen.baseline)


Analysis: TypeAlias = Annotated[AnalysisSettings, Group(analysis_flags)]


def flags_to_repeat(values: Mapping[str, Any]) -> list[str]:
    """The flags that make another command group faults alike. A recording keeps only the target."""
    flags = []
    for name in ("baseline", "rules", "strategy", "payload_threshold", "payload_preprocess"):
        given = values[name]
        if given is not None and (name, given) != ("strategy", DEFAULT_STRATEGY):
            listed = given if isinstance(given, list | tuple) else [given]
            flags += [f"--{name.replace('_', '-')}={value}" for value in listed]
    return flags
