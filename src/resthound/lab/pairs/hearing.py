"""Puts pairs of failures, with their logs, before a panel of models, and makes a sheet of its rulings."""

import asyncio
import csv
import io
import mmap
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import groupby
from pathlib import Path

from resthound.files import write_file
from resthound.lab.pairs.groupings import Pair
from resthound.lab.pairs.judges import Evidence, Panel, Ruling
from resthound.model.http import Exchange
from resthound.model.text import one_line, spreadsheet_text
from resthound.store.reader import Recording
from resthound.summary.descriptions import describe

_COLUMNS = ("label", "run", "first", "second", "source", "first_judge", "second_judge", "arbiter", "reason")
_LINES_AFTER = 40  # of a log, from the line that names the request, for as long as they name no other trace
_TRACE_ID = re.compile(r"\b[0-9a-f]{32}\b")


async def hear(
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


def write_rulings(out: Path, rulings: Mapping[Pair, Ruling], source: str) -> None:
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
    write_file(out, text.getvalue().encode("utf-8-sig", errors="replace"))
