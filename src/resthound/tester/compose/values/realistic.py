"""Values that suit an input's name, for servers that check more than the schema says."""

import base64
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from resthound.model.api import Schema
from resthound.model.http import ABSENT
from resthound.spec.names import Words
from resthound.tester.compose.values.scalars import FORMATS, PNG_BASE64, Chance, timestamp
from resthound.tester.description.keywords import fits, main_type
from resthound.tester.vocabulary import BIRTH, EARLY, LATE, PAST, TIMES

if TYPE_CHECKING:
    from mimesis import Generic

Maker = Callable[[Chance], Any]


@cache
def _people_and_places() -> "Generic":
    from mimesis import Generic  # a tenth of a second, which most APIs never need

    return Generic()


def _fake(provider: str, method: str) -> Maker:
    def make(chance: Chance) -> Any:
        source = getattr(_people_and_places(), provider)
        source.reseed(chance.random.getrandbits(32))
        return getattr(source, method)()

    return make


def _one_of(*options: Any) -> Maker:
    return lambda chance: chance.random.choice(options)


def _between(low: int, high: int) -> Maker:
    return lambda chance: chance.random.randint(low, high)


def _table(rows: dict[str, Maker]) -> dict[Words, Maker]:
    return {tuple(name.split()): make for names, make in rows.items() for name in names.split(", ")}


_TEXTS = _table({
    "email, email address": FORMATS["email"],
    "url, link, website, href, homepage, callback, endpoint, webhook, origin": FORMATS["uri"],
    "host, host name, domain": FORMATS["hostname"],
    "ip, ip address": FORMATS["ipv4"],
    "mac, mac address": lambda chance: f"00:00:5e:00:53:{chance.digits(2)}",  # kept for documentation by RFC 7042
    "password, passphrase, password confirmation": FORMATS["password"],
    "uuid": FORMATS["uuid"],
    "color, colour": FORMATS["color"],
    "phone, phone number, mobile, fax": lambda chance: chance.random.choice(("", "+1")) + f"20255501{chance.digits(2)}",
    "first name, given name": _fake("person", "first_name"),
    "last name, family name, surname": _fake("person", "last_name"),
    "full name, display name, passenger name, customer name, contact name": _fake("person", "full_name"),
    "city, town": _fake("address", "city"),
    "street, address, line1, address line": _fake("address", "address"),
    "company, company name": _fake("finance", "company"),
    "zip, zip code, zipcode, postcode, postal code, post code": lambda chance: f"1{chance.digits(4)}",
    "country, country code": _one_of("US", "DE", "GB", "FR"),
    "currency, currency code": _one_of("USD", "EUR", "GBP"),
    "language, language code": _one_of("en", "en-US", "de"),
    "locale": _one_of("en-US", "en_US", "en"),
    "timezone, time zone": _one_of("UTC", "Europe/Paris"),
    "description, comment, message, note, text, summary, body, bio, reason": lambda chance: (
        f"{chance.word(5).title()} {chance.word(7)} {chance.word(4)}."
    ),
    "version": lambda chance: f"1.{chance.digits(1)}.{chance.digits(1)}",
    "file name, file path": lambda chance: f"{chance.word()}.txt",
    "content type, mime type, media type": _one_of("application/json", "json", "text/plain"),
    "image, avatar, logo, photo, picture": _one_of(PNG_BASE64),
    "card number, credit card": _one_of("4242424242424242", "4111 1111 1111 1111"),  # the networks' test numbers
    "cvv, cvc": _one_of("123"),
    "iban": _one_of("GB82WEST12345698765432"),
    "isbn": _one_of("9780306406157"),
    "sort, order, direction, sort order": _one_of("asc", "desc", "id", "name"),
    "method": _one_of("GET", "POST"),
    "format": _one_of("json"),
    "gender, sex": _one_of("female", "male"),
    "cron, schedule": _one_of("0 3 * * *"),
    "interval, duration, timeout": _one_of("1h", "30m", "60"),
    "bbox": _one_of("-10,-10,10,10"),
})  # fmt: skip

_NUMBERS = _table({
    "page, page number, quantity, count, position, priority": _one_of(1, 1, 2),
    "delay, sleep, wait": _one_of(0),
    "offset, skip": _one_of(0, 0, 1),
    "limit, size, per page, page size": _one_of(5, 10, 20),
    "age": _between(21, 65),
    "year": lambda chance: chance.today.year + chance.random.randint(0, 2),
    "month": _between(1, 12),
    "rating, star, score": _between(1, 5),
    "latitude": _between(-60, 60),
    "longitude": _between(-120, 120),
    "port": _between(1024, 9999),
    "status, status code, code": _one_of(200, 201, 1),
    "price, amount, cost, total, balance, salary": _between(5, 200),
})  # fmt: skip


def _moment(name: Words, chance: Chance) -> datetime:
    """Starts fall before ends, whichever of them a request holds."""
    if BIRTH & set(name):
        return chance.moment(-20000, -8000)
    if LATE.intersection(name):
        return chance.moment(12, 20)
    return chance.moment(-300, -2) if PAST.intersection(name) else chance.moment(2, 10)


def _ssh_key(chance: Chance) -> str:
    """Well-formed, and nobody holds its private half."""
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + chance.random.randbytes(32)
    return f"ssh-ed25519 {base64.b64encode(blob).decode()}"


def _text(name: Words, schema: Schema, chance: Chance) -> Any:
    declared, last = schema.get("format"), name[-1]
    if declared == "date" or (declared is None and (last in ("date", "birthday", "dob") or name[0] == "date")):
        return _moment(name, chance).date().isoformat()
    if declared == "date-time" or (declared is None and last in TIMES):
        return timestamp(_moment(name, chance))
    if declared == "binary":
        return base64.b64decode(PNG_BASE64).decode(errors="surrogateescape")
    if last == "key" and ("ssh" in name or "ssh" in schema.get("description", "").lower()):
        return _ssh_key(chance)
    if declared in FORMATS and declared != "byte":
        return ABSENT
    make = _TEXTS.get(name[-2:]) or _TEXTS.get(name[-1:]) or _NUMBERS.get(name)
    return ABSENT if make is None else str(make(chance))


def _number(name: Words, chance: Chance) -> Any:
    if name[-1] in TIMES - {"time"}:
        return int(_moment(name, chance).timestamp())
    if LATE.intersection(name):
        return chance.random.randint(50, 100)
    if EARLY.intersection(name):
        return chance.random.randint(1, 4)
    make = _NUMBERS.get(name[-2:]) or _NUMBERS.get(name[-1:])
    return ABSENT if make is None else make(chance)


def realistic(name: Words, schema: Schema, chance: Chance) -> Any:
    """A value that fits both the name and the schema, or ABSENT."""
    kind = main_type(schema)
    if not name or kind not in ("string", "integer", "number", None):
        return ABSENT
    value = _number(name, chance) if kind in ("integer", "number") else _text(name, schema, chance)
    return value if value is not ABSENT and fits(schema, value) else ABSENT
