"""Tells when something stood before the API from the start, and let only a few open operations such as /health by."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Final, NamedTuple

from resthound.model.api import Operation
from resthound.model.http import Exchange
from resthound.net.lapses import TURNED_AWAY

PAGE: Final = -1  # in place of a status: a web page with a 2xx, where the spec documents data
_FEWEST, _TIMES_AS_MANY = 3, 2  # operations that are shut, in all and for each that is open


class Barrier(NamedTuple):
    status: int
    operations: int  # that gave it


class Barriers:
    def __init__(self, selected: Sequence[Operation]) -> None:
        self._operations = {operation.key: operation for operation in selected}
        self._refusals: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._open: set[str] = set()

    def observe(self, exchange: Exchange, key: str) -> None:
        if key in self._open or key not in self._operations:
            return
        if not exchange.succeeded:
            self._refusals[key][exchange.refusal or exchange.status] += 1
        elif _is_stray_page(exchange, self._operations[key]):
            self._refusals[key][PAGE] += 1
        else:
            self._open.add(key)
            self._refusals.pop(key, None)

    def found(self) -> Barrier | None:
        """A run that reached a single item has got in, and so has one that wrote, unless it was only to sign up."""
        reached = [self._operations[key] for key in self._open]
        shut: defaultdict[int, list[Operation]] = defaultdict(list)
        for key, statuses in self._refusals.items():
            if _bars(status := statuses.most_common(1)[0][0], self._operations[key]):
                shut[status].append(self._operations[key])
        for status, operations in sorted(shut.items(), key=lambda each: -len(each[1])):
            got_in = any("{" in each.path or (each.method != "GET" and status != 401) for each in reached)
            # Writes may all be refused for what they hold.
            telling = status in TURNED_AWAY or any(each.method == "GET" for each in operations)
            if telling and not got_in and len(operations) >= max(_FEWEST, _TIMES_AS_MANY * len(reached)):
                return Barrier(status, len(operations))
        return None


def _bars(status: int, operation: Operation) -> bool:
    if 300 <= status < 400:
        return not any(reply.status.startswith("3") for reply in operation.replies)
    refuses = 400 <= status < 500 or status == 501
    return status == PAGE or status in TURNED_AWAY or (refuses and "{" not in operation.path)


def _is_stray_page(exchange: Exchange, operation: Operation) -> bool:
    response = exchange.response
    if response is None or response.media_type != "text/html" or not response.content.lstrip().startswith(b"<"):
        return False
    reply = operation.reply_for(response.status)
    documented = [content.media_type for content in reply.contents] if reply else []
    return bool(documented) and not any("html" in each or "*" in each for each in documented)
