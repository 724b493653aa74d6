"""Has language models label a sheet of pairs. Their replies are cached, so the same command resumes."""

import asyncio
import csv
import io
import mmap
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from resthound.jobs.advising import open_models
from resthound.jobs.pairs import sheet_pairs
from resthound.llm.judges import Evidence, Panel, Ruling
from resthound.model.advice import ModelAccess
from resthound.model.errors import UsageError
from resthound.model.http import Exchange
from resthound.model.text import one_line, spreadsheet_text
from resthound.net import loop
from resthound.stats.agreement import Confusion
from resthound.store.reader import Recording
from resthound.store.redaction import Redactor
from resthound.store.schema import is_recording
from resthound.summary.labels import describe
from resthound.summary.pairs import Pair

_ELSEWHERE = re.compile(r"(.+?)@(https?://.+)")
_COLUMNS = ("label", "run", "first", "second", "source", "first_judge", "second_judge", "arbiter", "reason")
_LINES_AFTER = 40  # of a log, from the line that names the request, for as long as they name no other trace
_TRACE_ID = re.compile(r"\b[0-9a-f]{32}\b")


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
    rulings = loop.run(_hear(panel, pairs, logs, access.parallel, say))
    labels = {pair: each.final.label == "duplicate" for pair, each in rulings.items() if each.final}
    if any(same is not None and labels.get(pair) != same for pair, same in earlier.items()):
        raise UsageError(f"{out} holds other labels", hint="choose another name, or add --force; no reply is lost")
    _write(out, rulings, f"model-labelled: {named[0][0]} and {named[1][0]}, arbiter {named[2][0]}")
    both = Confusion.of(
        (each.first.label == "duplicate", each.second.label == "duplicate")
        for each in rulings.values()
        if each.first and each.second
    )
    arbitrated, ledger = sum(bool(each.arbiter) for each in rulings.values()), models.ledger
    return Judged(out, len(pairs), len(labels), arbitrated, both.total, both.accuracy, both.kappa, ledger.statement())


async def _hear(
    panel: Panel, pairs: Sequence[Pair], logs: Path | None, parallel: int, say: Callable[[str], None]
) -> dict[Pair, Ruling]:
    rulings = dict.fromkeys(pairs, Ruling())
    cases = enumerate(_cases(pairs, logs), 1)

    async def work() -> None:
        for number, (pair, first, second) in cases:
            rulings[pair] = await panel.rule(first, second)
            if number % 50 == 0:
                say(f"{number} of {len(pairs)} pairs")

    async with AsyncExitStack() as stack:
        for chat in (panel.first, panel.second, panel.arbiter):
            await stack.enter_async_context(chat.endpoint.connected())
        await asyncio.gather(*(work() for _ in range(parallel)))
    return rulings


def _cases(pairs: Sequence[Pair], logs: Path | None) -> Iterator[tuple[Pair, Evidence, Evidence]]:
    for run, its_pairs in groupby(pairs, key=lambda pair: pair.run):
        with Recording(run) as recording:
            folder = logs or recording.path.parent / "logs"
            for pair in its_pairs:
                yield pair, _evidence(recording, pair.first, folder), _evidence(recording, pair.second, folder)


def _evidence(recording: Recording, number: int, logs: Path) -> Evidence:
    exchange = recording.exchange(number)
    trace = recording.trace(exchange)
    excerpts = [f"{path.stem}: {text}" for path in sorted(logs.glob("*.log")) if (text := _excerpt(path, exchange))]
    each = 1400 // max(len(excerpts), 1)
    # A stack names its exception first in some languages and last in others.
    cut = [text if len(text) <= each else f"{text[: each // 2]} … {text[-each // 2 :]}" for text in excerpts]
    return Evidence(*describe(exchange, trace), "\n".join(cut))


def _excerpt(path: Path, exchange: Exchange) -> str:
    """What a log says of a request, found by its trace id or its request id."""
    marks = [mark for mark in (exchange.trace_id, exchange.request_id) if mark]
    with (
        suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log,
    ):
        for at in (found for mark in marks if (found := log.find(mark.encode())) >= 0):
            lines: list[str] = []
            for line in log[log.rfind(b"\n", 0, at) + 1 : at + 20_000].decode(errors="replace").splitlines():
                ours = any(mark in line for mark in marks)
                if len(lines) == _LINES_AFTER or (not ours and _TRACE_ID.search(line)):
                    break
                lines.append(one_line(line, 300))
            return "\n".join(lines)
    return ""


def _write(out: Path, rulings: Mapping[Pair, Ruling], source: str) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for pair, ruling in rulings.items():
        run = Path(os.path.relpath(pair.run, out.resolve().parent)).as_posix()
        label, *votes = (
            each.label if each else "" for each in (ruling.final, ruling.first, ruling.second, ruling.arbiter)
        )
        reason = spreadsheet_text(one_line(ruling.final.reason, 400)) if ruling.final else ""
        writer.writerow([label, spreadsheet_text(run), pair.first, pair.second, source, *votes, reason])
    try:
        out.write_bytes(text.getvalue().encode("utf-8-sig", errors="replace"))
    except OSError as error:
        raise UsageError(f"cannot write {out}: {error.strerror}") from None
