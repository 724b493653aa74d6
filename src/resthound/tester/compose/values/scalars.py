"""Strings and numbers made from a schema's keywords alone. Hosts and addresses are always reserved ones."""

import base64
import math
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from uuid import UUID

from resthound.model.api import Schema
from resthound.tester.compose.values.patterns import text_matching
from resthound.tester.description.keywords import bounds_of, fits

# A valid one-pixel image, for inputs that must be a picture.
PNG_BASE64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
_LONGEST = 100_000


@dataclass(frozen=True, slots=True)
class Chance:
    """All that makes one run's values differ from another's."""

    random: Random
    today: datetime  # midnight UTC, so that a seed gives the same dates all day

    def word(self, length: int = 8) -> str:
        return "".join(self.random.choices(string.ascii_lowercase, k=length))

    def digits(self, length: int, alphabet: str = string.digits) -> str:
        return "".join(self.random.choices(alphabet, k=length))

    def moment(self, first_day: int = 2, last_day: int = 60) -> datetime:
        return self.today + timedelta(days=self.random.randint(first_day, last_day), hours=self.random.randrange(24))


def timestamp(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=None).isoformat(timespec='seconds')}Z"


def _url(chance: Chance) -> str:
    return f"https://{chance.word(6)}.example.test/{chance.word(4)}"


def _email(chance: Chance) -> str:
    return f"{chance.word()}@example.test"


def _host(chance: Chance) -> str:
    return f"{chance.word(6)}.example.test"


def _base64(chance: Chance) -> str:
    return base64.b64encode(chance.word(12).encode()).decode()


FORMATS: dict[str, Callable[[Chance], str]] = {
    "date": lambda chance: chance.moment().date().isoformat(),
    "date-time": lambda chance: timestamp(chance.moment()),
    "time": lambda chance: f"{chance.random.randrange(24):02}:30:00Z",
    "duration": lambda chance: f"P{chance.random.randint(1, 9)}D",
    "email": _email,
    "idn-email": _email,
    "hostname": _host,
    "idn-hostname": _host,
    "ipv4": lambda chance: f"192.0.2.{chance.random.randint(1, 254)}",
    "ipv6": lambda chance: f"2001:db8::{chance.random.randint(1, 0xFFFF):x}",
    "cidr": lambda chance: "198.51.100.0/24",
    **dict.fromkeys(("uri", "url", "iri", "uri-reference", "iri-reference", "uriref", "uri-template"), _url),
    "uuid": lambda chance: str(UUID(int=chance.random.getrandbits(128), version=4)),
    "byte": _base64,
    "base64": _base64,
    "binary": lambda chance: f"{chance.word()} {chance.word()}\n",
    "password": lambda chance: f"{chance.word(6).title()}-{chance.digits(3)}!{chance.word(5)}",
    "json-pointer": lambda chance: f"/{chance.word(5)}",
    "relative-json-pointer": lambda chance: f"0/{chance.word(5)}",
    "regex": lambda chance: f"^{chance.word(4)}.*$",
    "json": lambda chance: "{}",
    "color": lambda chance: f"#{chance.digits(6, '0123456789abcdef')}",
    "phone": lambda chance: f"+120255501{chance.digits(2)}",  # a range kept for fiction
    **dict.fromkeys(
        ("int32", "int64", "integer", "decimal", "number", "snowflake"),
        lambda chance: str(chance.random.randint(1, 99)),
    ),
}


def random_string(schema: Schema, chance: Chance) -> str:
    make = FORMATS.get(schema.get("format", "")) or FORMATS.get(schema.get("contentEncoding", ""))
    if make is not None and fits(schema, text := make(chance)):
        return text
    shortest, longest = min(schema.get("minLength", 0), _LONGEST), schema.get("maxLength")
    if "pattern" in schema:
        return text_matching(schema["pattern"], chance.random, shortest or int(longest != 0), longest)
    return chance.word(max(shortest, min(8, 8 if longest is None else longest)))


def random_number(schema: Schema, chance: Chance, *, integer: bool) -> float:
    """A small positive number where the bounds allow one, else one near a bound."""
    low, high = bounds_of(schema, integer=integer)
    if high is not None and high < 1:
        low = high - 20 if low is None else max(low, high - 20)
    else:
        low = 1 if low is None or (low < 1 and (high is None or high > 1)) else low
        high = low + 19 if high is None else min(high, low + 19)
    if step := schema.get("multipleOf"):
        return _multiple(schema, Decimal(str(step)), low, chance, integer=integer)
    if high <= low:
        return high
    if integer:
        return chance.random.randint(int(low), int(high))
    exact = chance.random.uniform(low, high)
    return rounded if low <= (rounded := round(exact, 2)) <= high else exact


def _multiple(schema: Schema, step: Decimal, near: float, chance: Chance, *, integer: bool) -> float:
    if integer:
        step = Decimal(step.as_integer_ratio()[0])
    first = math.ceil(Decimal(str(near)) / step)
    exact = [step * (first + offset) for offset in (chance.random.randrange(5), 0, 1, -1, -2)]
    candidates = [int(value) if value == value.to_integral_value() else float(value) for value in exact]
    return next((value for value in candidates if fits(schema, value)), candidates[1])
