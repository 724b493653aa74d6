"""A plugin's checks, as entries like those of our own table."""

from collections.abc import Iterable
from pathlib import Path

from resthound.checks.definition import Category, Definition, Severity
from resthound.checks.seen import Seen
from resthound.checks.table import spelt
from resthound.model.api import Operation
from resthound.model.faults import Check, Failure
from resthound.model.http import Exchange
from resthound.model.text import one_line
from resthound.plugins.loading import Plugged, load

_CATEGORY = Category(999, "RESTHOUND_PLUGIN_CHECK")
_IMPORT = 'plugins = pytest.importorskip("resthound.plugins.exported")'


def checks_of(paths: Iterable[Path]) -> tuple[Definition, ...]:
    taken = {"all", "none", *Check}
    definitions = []
    for plugged in load(paths):
        if name := plugged.declared.check:
            if spelt(name) in taken:
                raise plugged.misbehaved("has a name that is taken", "choose another")
            taken.add(spelt(name))
            definitions.append(_definition(name, plugged))
    return tuple(definitions)


def _definition(name: str, plugged: Plugged) -> Definition:
    def judge(seen: Seen) -> Failure | None:
        recording = seen.traffic.recording
        where = f" of {recording.path}" if recording else ""
        about = f"{one_line(seen.operation, 120)}, exchange {seen.exchange.id}{where}"
        message = plugged.call(seen, about)
        if isinstance(message, str) and message:
            return seen.failure(name, one_line(message, 400))
        if message:
            raise plugged.misbehaved(f"returned a {type(message).__name__} ({about})", "return a message, or None")
        return None

    def assertion(failure: Failure, exchange: Exchange, _: Operation | None) -> str:
        operation = failure.operation or f"{exchange.request.method} {exchange.request.path}"
        arguments = ", ".join(map(ascii, (plugged.path.as_posix(), name, operation, exchange.status)))
        return f"{_IMPORT}\nmessage = plugins.breach({arguments}, response, pytest.skip)\nassert not message, message"

    meaning = one_line((plugged.declared.function.__doc__ or "").strip().partition("\n\n")[0], 400)
    meaning = meaning or f"A rule of {plugged.path.name} is broken."
    return Definition(name, name, meaning, Severity.WRONG, _CATEGORY, judge, assertion=assertion)
