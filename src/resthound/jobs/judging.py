"""Has language models label a sheet of pairs. Their replies are cached, so the same command resumes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from resthound.jobs.advising import open_models
from resthound.jobs.pairs import sheet_pairs
from resthound.lab.pairs.hearing import hear, write_rulings
from resthound.lab.pairs.judges import Panel
from resthound.lab.stats.agreement import Confusion
from resthound.model.advice import ModelAccess
from resthound.model.errors import UsageError
from resthound.net import loop
from resthound.settings.pairs import JudgeSettings
from resthound.store.redaction import Redactor
from resthound.store.schema import is_recording

_ELSEWHERE = re.compile(r"(.+?)@(https?://.+)")


@dataclass(frozen=True, slots=True)
class Judged:
    sheet: Path
    pairs: int
    labelled: int
    arbitrated: int
    both_judged: int
    agreement: float | None  # of the two judges
    kappa: float | None
    usage: str


def judge(
    sheet: Path,
    judges: Sequence[str],
    arbiter: str,
    access: ModelAccess,
    *,
    out: Path | None = None,
    logs: Path | None = None,
    overwrite: bool = False,
    say: Callable[[str], None] = lambda _: None,
) -> Judged:
    """A model is `NAME`, or `NAME@URL` when it has a server of its own."""
    if len(judges) != 2 or len({*judges, arbiter}) != 3:
        raise UsageError("judging takes three different models", hint="give --llm-model twice, and --arbiter")
    pairs = sorted(sheet_pairs(sheet))
    out = out or sheet.with_name(f"{sheet.stem}.model-labelled.csv")
    if out.resolve() == sheet.resolve() or not out.parent.is_dir():
        raise UsageError(f"cannot write {out}", hint="name a new file in a folder that exists")
    if is_recording(out):
        raise UsageError(f"{out} is a recording", hint="give the sheet another name")
    if logs and not logs.is_dir():
        raise UsageError(f"--logs {logs} is not a folder")
    earlier = sheet_pairs(out) if out.exists() and not overwrite else {}
    models = open_models(access, Redactor(), lambda trouble: say(f"Warning (language model): {trouble}."))
    named = [found.groups() if (found := _ELSEWHERE.fullmatch(each)) else (each,) for each in (*judges, arbiter)]
    panel = Panel(*(models.chat(*each) for each in named))
    rulings = loop.run(hear(panel, pairs, logs, access.parallel, say))
    labels = {pair: each.final.label == "duplicate" for pair, each in rulings.items() if each.final}
    if any(same is not None and labels.get(pair) != same for pair, same in earlier.items()):
        raise UsageError(f"{out} holds other labels", hint="choose another name, or add --force; no reply is lost")
    write_rulings(out, rulings, f"model-labelled: {named[0][0]} and {named[1][0]}, arbiter {named[2][0]}")
    both = Confusion.of(
        (each.first.label == "duplicate", each.second.label == "duplicate")
        for each in rulings.values()
        if each.first and each.second
    )
    arbitrated, ledger = sum(bool(each.arbiter) for each in rulings.values()), models.ledger
    return Judged(out, len(pairs), len(labels), arbitrated, both.total, both.accuracy, both.kappa, ledger.statement())


def judge_with(settings: JudgeSettings, say: Callable[[str], None]) -> Judged:
    sheet, judges, out, logs = settings.sheet, settings.llm_model, settings.out, settings.logs
    return judge(sheet, judges, settings.arbiter, settings.llm, out=out, logs=logs, overwrite=settings.force, say=say)
