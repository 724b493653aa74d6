"""Makes a recorded name anew, so that it is not taken, and keeps what may have made it fail."""

import re
import string
from random import Random

from resthound.tester.compose.values.hosts import is_address

_DATE = re.compile(r"\d{4}-\d\d-\d\d(?![\da-f-])")
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_ALPHABETS = ("123456789", "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
_FEW = 5  # different characters, which have too few orders


def another(old: str | int, random: Random) -> str | int:
    """The same characters in another order, which keeps to nearly any pattern that the old value kept to."""
    if isinstance(old, int):
        return old - random.randrange(10**6) if old >= 10**8 else old
    if _DATE.match(old) or is_address(old):  # shuffled, a date is invalid and an address is somebody's
        return old
    characters = list(old)
    start = old.index("://") + 3 if "://" in old else int(len(old) > 2)
    fixed = (14, 19) if _UUID.fullmatch(old) else ()  # its version and variant
    end = min((old.index(mark) for mark in "@." if mark in old), default=len(old))
    free = [index for index in range(start, end) if index not in fixed and old[index].isalnum()]
    for belongs in (str.islower, str.isupper, str.isdecimal):
        places = [index for index in free if belongs(old[index])]
        for index, other in zip(places, random.sample(places, len(places)), strict=True):
            characters[index] = old[other]
    if len({old[index] for index in free}) < _FEW or characters == list(old):
        for index in free[-3:]:
            alphabet = next((each for each in _ALPHABETS if characters[index] in each), characters[index] * 2)
            characters[index] = random.choice(alphabet.replace(characters[index], "", 1))
    return "".join(characters)
