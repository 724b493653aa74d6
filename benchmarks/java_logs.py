"""The cause of each failure in a Spring system, read from the stacks that its services logged.

It shares no code with the product's reading of stacks, which it is there to check. It uses no trace: a stack belongs
to the request that was under way when it was logged. So requests must not have overlapped.
"""

import re
from bisect import bisect_right
from datetime import datetime
from functools import lru_cache

_ENTRY = re.compile(r"^(\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?) +(\w+) ", re.M)
_THROWN = re.compile(r"^(?:Caused by: )?((?:[a-z]\w*\.)+[\w$]+)(?::|$)", re.M)
_FRAME = re.compile(r"^\s+at ([\w.$<>]+)\(([^)]*)\)", re.M)
_LIBRARIES = re.compile(
    r"(java|javax|jakarta|jdk|sun|reactor|io|net|ch|org(?!\.springframework\.samples)|com(?!\.trainticket))\."
)


@lru_cache(maxsize=1024)
def cause_in(stack):
    """The innermost exception, with the first line of the application's own code under it, else its first line."""
    stack = stack.partition("\nSLF4J")[0]  # the logger's own complaints have no heading
    if not (thrown := list(_THROWN.finditer(stack))):
        return None
    frames = _FRAME.findall(stack, thrown[-1].end()) + _FRAME.findall(stack, 0, thrown[-1].start())
    own = [
        frame
        for frame in frames
        if not _LIBRARIES.match(frame[0]) and frame[1] != "<generated>" and "$$" not in frame[0]
    ]
    return " ".join((thrown[-1][1], *(own or frames or [()])[0]))


def logged_errors(folder):
    """Of a run's logs: each error's time, service and cause, the earliest first."""
    errors = []
    for log in folder.glob("*.log"):
        text = log.read_text(errors="replace")
        heads = list(_ENTRY.finditer(text))
        for head, end in zip(heads, [*(each.start() for each in heads[1:]), None], strict=False):
            if head[2] == "ERROR" and (cause := cause_in(text[head.start() : end].partition("\n")[2])):
                errors.append((datetime.fromisoformat(head[1]).timestamp(), log.stem, cause))
    return sorted(errors)


def true_causes(exchanges, errors):
    """By exchange, the service and cause that were logged first, since a caller fails only after its callee."""
    starts, truth = [each.started for each in exchanges], {}
    for moment, service, cause in errors:
        moment += 0.001  # logs drop what is less than a millisecond
        if position := bisect_right(starts, moment):
            exchange = exchanges[position - 1]
            if moment <= exchange.started + exchange.seconds + 0.002:
                truth.setdefault(exchange.id, (service, cause))
    return truth
