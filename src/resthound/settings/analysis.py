"""How failures are grouped into faults, and which faults fail a command."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from resthound.documents import read_document
from resthound.model.faults import Check
from resthound.settings.declaring import Flag, Group, settings_of
from resthound.triage.settings import DEFAULT_STRATEGY

if TYPE_CHECKING:
    from resthound.summary.settings import AnalysisSettings

_STRATEGY = "origin, or one of the paper's: payload_only, operation_only, trace_payload, trace_operation, hybrid."

Target: TypeAlias = Annotated[
    str | None, Flag("SERVICE", "The service under test. By default, that of the first server span.")
]


Plugins: TypeAlias = Annotated[
    tuple[Path, ...],
    Flag("FILE.py", "Load your own checks and request hooks. Repeatable.", name="plugin", panel="Faults"),
]


def analysis_settings(
    *,
    strategy: Annotated[str, Flag("NAME", f"How to group failures: {_STRATEGY}")] = DEFAULT_STRATEGY,
    target: Target = None,
    rules: Annotated[Path | None, Flag("FILE", "Your rules for merging and splitting faults.")] = None,
    baseline: Annotated[Path | None, Flag("FILE", "Faults that you accept. They are marked and fail no run.")] = None,
    payload_threshold: Annotated[
        float | None, Flag("0..1", "How similar bodies must be for the paper's strategies. By default 0.7.")
    ] = None,
    payload_preprocess: Annotated[
        Sequence[str], Flag("STEP", "Clean bodies so before comparing them. Repeatable. By default, mask.")
    ] = (),
    plugins: Plugins = (),
) -> "AnalysisSettings":
    """Reads and checks the files now, so that a mistake in one shows before a long run."""
    from resthound.plugins.checks import checks_of
    from resthound.summary.settings import AnalysisSettings
    from resthound.triage.baseline import parse_baseline
    from resthound.triage.payload import parse_payload
    from resthound.triage.rules import parse_rules
    from resthound.triage.strategies import check_strategy

    payload = {"threshold": payload_threshold, "preprocess": ",".join(payload_preprocess) or None}
    checks = checks_of(plugins)
    return AnalysisSettings(
        strategy=check_strategy(strategy),
        target=target,
        payload=parse_payload(payload, "the options") if set(payload.values()) != {None} else None,
        rules=parse_rules(read_document(rules), str(rules), [each.name for each in checks]) if rules else (),
        baseline=parse_baseline(read_document(baseline), strategy, str(baseline)) if baseline else frozenset(),
        checks=checks,
    )


Analysis: TypeAlias = Annotated["AnalysisSettings", Group(analysis_settings, panel="Faults")]
# For a command that applies every strategy.
Grouping: TypeAlias = Annotated[
    "AnalysisSettings", Group(analysis_settings, panel="Faults", without=("strategy", "baseline", "plugin"))
]


def flags_to_repeat(values: Mapping[str, Any]) -> list[str]:
    """The flags that make another command group faults alike. A recording keeps only the target."""
    flags = []
    for keyword, setting in settings_of(Group(analysis_settings, without=("target",))).items():
        if (given := values[keyword]) not in (None, setting.default):
            flags += [f"--{setting.key}={value}" for value in (given if setting.many else [given])]
    return flags


def settle_fail_on(settings: Any) -> None:
    """For settings with `fail_on` and `analysis`: a name can be looked up only once the plugins are loaded."""
    from resthound.checks.table import parse_fail_on

    object.__setattr__(settings, "fail_on", parse_fail_on(_names(settings.fail_on), settings.analysis.checks))


def _names(values: str | Iterable[object]) -> tuple[str, ...]:
    return (
        (values,) if isinstance(values, str) else tuple(each if isinstance(each, str) else str(each) for each in values)
    )


def _completions() -> list[str]:
    from resthound.checks.table import CHECKS

    return ["all", "none", *map(str, CHECKS), *(f"{name}:{kind}" for name in CHECKS for kind in CHECKS[name].kinds)]


FailOn: TypeAlias = Annotated[
    tuple[Check, ...],
    Flag(
        "CHECK[:KIND]",
        "The checks whose faults fail a run, or all, or none. By default: server_error,no_response.",
        collect=_names,
        choices=_completions,
    ),
]
