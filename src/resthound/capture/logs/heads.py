"""The time and the level with which a logger starts a record."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from resthound.model.logs import Level

_WORDS = {
    Level.DEBUG: "debug dbug dbg trace trce verbose vrb fine finer finest d t",
    Level.INFO: "info inf information notice log http i",
    Level.WARNING: "warn warning wrn w",
    Level.ERROR: "error err eror fail fatal ftl severe critical crit alert emerg emergency panic dpanic e f c",
}
LEVELS = {word: level for level, words in _WORDS.items() for word in words.split()}
_LOWER = "|".join(word for word in LEVELS if len(word) > 3 and word not in ("http", "panic"))
_UPPER = "|".join(word.upper() for word in LEVELS if len(word) > 1 and word != "http")
_LEVEL = re.compile(
    rf"(?<![\w/=-])({_UPPER})(?![\w/=-])"
    rf"|(?:^|[\[\s])({_LOWER})\s*[\]:\t]"
    r"|\[([DIWEFC])[\] ]|^([DIWEF])(?:, \[|\d{4} )"  # Gitea and Tornado; Ruby and glog
    r"|PHP (Fatal|Warning|Notice)"
)
_LEVEL_FIRST = re.compile(rf"\[?(?:{_UPPER})\b[\]: ]|\[?(?:{_LOWER})[\]:] |PHP (?:Fatal|Warning|Notice)")
_INDENTED = re.compile(rf"  \d{{4}}-\S+ +(?:{_UPPER}) ")  # the "pretty" format of Rust's tracing
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_CLOCK = re.compile(
    r"(?:(?P<y>\d{4})[-/](?P<m>\d\d)[-/](?P<d>\d\d)(?:T| |,? +- |, )"
    r"|(?P<d2>\d\d)[-/ ](?P<m2>[A-Z][a-z]{2})[-/ ](?P<y2>\d{4})[: ]"
    r"|(?P<m3>[A-Z][a-z]{2}) +(?P<d3>\d\d?), (?P<y3>\d{4}) )?"
    r"(?<![\d.])(?P<H>\d\d?):(?P<M>\d\d):(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?(?: (?P<half>[AP]M))?"
    r"(?: ?(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d))?(?![\d:])"
)
_TIME_WITHIN, _LEVEL_WITHIN = 48, 130  # characters


class Stamp(NamedTuple):
    time: float  # as if in UTC where no zone is given, and on 1 January 1970 where no date is
    tick: float


class Head(NamedTuple):
    stamp: Stamp | None
    level: Level


def read_head(line: str) -> Head | None:
    """None for a line that does not start like a record."""
    if line[:1].isspace() and not _INDENTED.match(line):
        return None
    clock = _CLOCK.search(line, 0, _TIME_WITHIN + 40)
    # An exception's message may quote a time too, but only after a colon.
    if clock and (clock.start() > _TIME_WITHIN or re.search(r"[a-z]: |['\"]", line[: clock.start()])):
        clock = None
    if not clock and not _LEVEL_FIRST.match(line):
        return None
    found = _LEVEL.search(line, 0, _LEVEL_WITHIN)
    level = level_of(found[found.lastindex or 0]) if found else Level.UNKNOWN
    if "PHP Fatal error" in line[:_LEVEL_WITHIN]:  # which PHP-FPM passes on as a notice
        level = Level.ERROR
    return Head(_stamp(clock) if clock else None, level)


def level_of(value: object) -> Level:
    """From a name, or from a number on the scale of pino and Bunyan."""
    if isinstance(value, int):
        scale = ((50, Level.ERROR), (40, Level.WARNING), (30, Level.INFO), (10, Level.DEBUG))
        return next((level for least, level in scale if value >= least), Level.UNKNOWN)
    return LEVELS.get(str(value).lower(), Level.UNKNOWN)


def stamp_of(value: object) -> Stamp | None:
    """From a field: text, or a number of seconds or of any thousandth part of them."""
    if isinstance(value, str):
        clock = _CLOCK.search(value[:80])
        return _stamp(clock) if clock else None
    if isinstance(value, int | float):
        for unit in (1.0, 1e-3, 1e-6, 1e-9):
            if 1e9 / unit < value < 1e10 / unit:
                return Stamp(value * unit, unit if isinstance(value, int) else 1e-3)
    return None


def _stamp(clock: re.Match[str]) -> Stamp | None:
    hour, fraction, name = int(clock["H"]), clock["f"] or "", clock["m2"] or clock["m3"]
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "PM")
    try:
        month = _MONTHS.index(name.lower()) + 1 if name else int(clock["m"] or 1)
        year, day = clock["y"] or clock["y2"] or clock["y3"] or 1970, clock["d"] or clock["d2"] or clock["d3"] or 1
        moment = datetime(int(year), month, int(day), hour, int(clock["M"]), int(clock["S"]), tzinfo=UTC)
    except ValueError:
        return None
    zone = int(clock["sign"] + "1") * (int(clock["zh"]) * 3600 + int(clock["zm"]) * 60) if clock["sign"] else 0
    return Stamp(moment.timestamp() + float(f"0.{fraction}") - zone, 10.0 ** -len(fraction))
