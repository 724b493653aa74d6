"""`resthound pairs`: how good is each grouping strategy?"""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from resthound.cli.options import grouped
from resthound.model.errors import UsageError
from resthound.model.text import one_line, printable
from resthound.settings.declaring import Group
from resthound.settings.pairs import JudgeSettings, SampleSettings, ScoreSettings

_JUDGES = "--llm-url http://localhost:11434/v1 --llm-model qwen3 --llm-model gemma3 --arbiter llama3.3"
_COLUMNS = {
    "accuracy": ("accuracy", ".1%"),
    "precision": ("precision", ".1%"),
    "recall": ("recall", ".1%"),
    "mcc": ("MCC", ".3f"),
    "splits_per_fault": ("splits", ".2f"),
    "merges_per_fault": ("merges", ".2f"),
}


def register(app: typer.Typer) -> None:
    pairs = typer.Typer(no_args_is_help=True, help="Measure how well each strategy groups failures.")
    pairs.command(epilog="Example: resthound pairs sample results -o pairs.csv")(sample)
    pairs.command(epilog=f"Example: resthound pairs judge pairs.csv {_JUDGES}")(judge)
    pairs.command(epilog="Example: resthound pairs score pairs.csv second-opinion.csv")(score)
    app.add_typer(pairs, name="pairs", epilog="Example: resthound pairs sample results -o pairs.csv")


@grouped
def sample(settings: Annotated[SampleSettings, Group(SampleSettings)]) -> None:
    """Write a sheet of pairs of failures, each to be labelled duplicate or distinct."""
    from resthound.jobs import pairs

    count, out = pairs.sample_with(settings), settings.out
    print(f"wrote {count} pairs to {out}; label each duplicate or distinct, then run `pairs score`", file=sys.stderr)


@grouped
def judge(settings: Annotated[JudgeSettings, Group(JudgeSettings)]) -> None:
    """Have two language models and an arbiter label a sheet. The same command resumes."""
    from resthound.jobs import judging

    def say(text: str) -> None:
        print(one_line(text, 400), file=sys.stderr)

    done = judging.judge_with(settings, say)
    agreement, kappa = _figure(done.agreement, ".1%"), _figure(done.kappa, ".3f")
    print(printable(f"{done.labelled} of {done.pairs} pairs are model-labelled in {done.sheet}"))
    print(
        f"The judges agree on {agreement} of {done.both_judged}; kappa {kappa}. The arbiter decided {done.arbitrated}."
    )
    print(f"Questions: {done.usage}.")
    if done.pairs and not done.labelled:
        raise UsageError("no pair could be labelled", hint="see the warning above")


@grouped
def score(
    settings: Annotated[ScoreSettings, Group(ScoreSettings)],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Score every strategy against the labels of sheets, and against ground truth."""
    from resthound.jobs import pairs

    scores = pairs.score(settings.sheets, settings.truth, settings.grouping)
    print(json.dumps(scores, indent=2) if as_json else printable("\n".join(_lines(scores))))


def _lines(scores: Mapping[str, Any]) -> Iterator[str]:
    for name, labelled in scores["label_sets"].items():
        yield f"Against {name}: {labelled['pairs']} of {scores['pairs']} sampled pairs"
        yield from _table(labelled["strategies"])
        for test in labelled["mcnemar"]:
            if test["second"] == "origin":
                counts = f"{test['only_second_right']} to {test['only_first_right']}"
                yield f"  origin against {test['first']}: alone right {counts}, McNemar p = {test['p']:.3g}"
        yield ""
    if scores["all_pairs"]:
        yield f"Against the truth: all {scores['all_pairs']['origin']['pairs']:,} pairs; splits and merges per fault"
        yield from _table(scores["all_pairs"])
    for both in scores["agreement"]:
        agreement, kappa = _figure(both["agreement"], ".1%"), _figure(both["kappa"], ".3f")
        yield f"{both['first']} and {both['second']} agree on {agreement} of {both['pairs']} pairs; kappa {kappa}"


def _table(strategies: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    columns = {key: column for key, column in _COLUMNS.items() if key in strategies["origin"]}
    yield f"  {'strategy':<16}" + "".join(f"{title:>11}" for title, _ in columns.values())
    for name, measures in strategies.items():
        yield f"  {name:<16}" + "".join(f"{_figure(measures[key], form):>11}" for key, (_, form) in columns.items())


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
