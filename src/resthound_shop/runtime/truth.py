"""Ground truth: which planted fault a request hit, written to a file that only evaluation reads.

A fault is recognised afterwards, from where its exception was raised, so nothing of this shows in a stack,
a message or a span.
"""

import json
import sys
from pathlib import Path
from traceback import walk_tb
from types import FrameType

from opentelemetry import trace
from opentelemetry.context import Context

from resthound_shop.planted import FAULTS
from resthound_shop.runtime.peers import PeerError
from resthound_shop.schemas.stock import HEAVIEST_RATE_GRAMS, QuoteQuery


class Ledger:
    _service: str
    _path: Path

    def open(self, service: str, folder: Path) -> None:
        self._service = service
        self._path = folder / f"planted-{service}.jsonl"
        names = (f"{fault.name}\n" for fault in FAULTS if fault.service == service)
        self._path.with_suffix(".txt").write_text("".join(names), encoding="utf-8")

    def note_exception(self, error: Exception, context: Context | None = None) -> None:
        frames = [frame for frame, _ in walk_tb(error.__traceback__)]
        own = [frame for frame in frames if frame.f_globals.get("__name__", "").startswith("resthound_shop.services.")]
        frame = (own or frames)[-1]
        if not _arose_downstream(error, frame):
            self._note(frame, [base.__name__ for base in type(error).__mro__], context)

    def note_stall(self) -> None:
        """For the calling function's fault that raises nothing."""
        self._note(sys._getframe(1), [""], None)

    def _note(self, frame: FrameType, exceptions: list[str], context: Context | None) -> None:
        function = frame.f_code.co_qualname.partition(".<locals>")[0]
        planted = (
            fault.name
            for fault in FAULTS
            if fault.service == self._service and fault.function == function and fault.exception in exceptions
        )
        line = {
            "trace_id": trace.format_trace_id(trace.get_current_span(context).get_span_context().trace_id),
            "fault": next(planted, f"unplanted:{exceptions[0]}:{function}"),
            "service": self._service,
        }
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")


def _arose_downstream(error: Exception, frame: FrameType) -> bool:
    """Whether the callee has noted this failure already."""
    if isinstance(error, PeerError):
        return error.reply.status >= 500
    # A time-out on a parcel that has a rate is the machine's doing, and must show as unplanted.
    return isinstance(error, TimeoutError) and any(
        isinstance(value, QuoteQuery) and value.weight_grams > HEAVIEST_RATE_GRAMS for value in frame.f_locals.values()
    )


ledger = Ledger()
