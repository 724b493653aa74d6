"""An order holds, and reverses. Texts are held only to what every collation agrees on."""

import string
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

from resthound.checks.fields import Path, as_moment, as_number, dotted, leaves
from resthound.checks.findings import Finding, Observations
from resthound.checks.listings.lists import Listing, asked, at_rest, few
from resthound.model.faults import Beat
from resthound.model.http import ABSENT
from resthound.model.slots import follow, tokens_of

# Roles. The last two do not say which way round, but must differ.
ASCENDING, DESCENDING, SORTED, REVERSED = "ascending", "descending", "sorted", "reversed"
UP, DOWN = 1, -1
_WANTED = {ASCENDING: {UP}, DESCENDING: {DOWN}, SORTED: {UP, DOWN}, REVERSED: {UP, DOWN}}
_FEWEST_TEXTS = 4  # fewer may be ranks, such as low, medium and high


def directions(items: Sequence[Any], field: Path) -> set[int]:
    """The ways in which the items may be sorted by the field. Flagged ones, such as the pinned, may come first."""
    if found := _directions([follow(item, field) for item in items]):
        return found
    for flag in (path for path, value in leaves(items[0]) if isinstance(value, bool)):
        groups = [list(group) for _, group in groupby(items, key=lambda item: follow(item, flag))]
        if len(groups) == 2:
            first, second = (_directions([follow(item, field) for item in group]) for group in groups)
            found |= first & second
    return found


def _directions(column: Sequence[Any]) -> set[int]:
    values = [value for value in column if value not in (None, ABSENT, "")]
    if all(isinstance(value, bool) or type(value) in (int, float) for value in values):
        return _monotone(values)
    if not all(isinstance(value, str) for value in values):
        return {UP, DOWN}
    for read in (as_number, as_moment):
        if None not in (parsed := list(map(read, values))):
            return _monotone(parsed) | _monotone(values)
    if len(set(values)) < _FEWEST_TEXTS or len(set(values)) * 2 <= len(values):
        return {UP, DOWN}
    small, capital = (
        [value[0] for value in values if value[0] in case] for case in (string.ascii_lowercase, string.ascii_uppercase)
    )
    return _monotone(small) & _monotone(capital)


def _monotone(values: Sequence[Any]) -> set[int]:
    steps = {UP if first < second else DOWN for first, second in pairwise(values) if first != second}
    return {UP, DOWN} if not steps else steps if len(steps) == 1 else set()


def order(seen: Observations) -> Finding | None:
    """It is about the field. Several requests of one role are pages of one list."""
    field = tokens_of(seen.about)
    if not (rest := at_rest(seen, field)):
        return None
    whole, name = rest[1], dotted(field)
    found: dict[str, set[int]] = {}
    story: list[Beat] = []
    lines: list[str] = []
    for role in (role for role in _WANTED if seen.all(role)):
        pages = [(each, Listing(each.exchange, whole)) for each in seen.all(role)]
        if not all(page for _, page in pages):
            return None
        story += [each.beat("read", f"{asked(each)} gives {name} {few(page.column(field))}") for each, page in pages]
        lines.append(f"{role}_ = directions({' + '.join(whole.in_test(each.reply, field) for each, _ in pages)})")
        found[role] = directions([item for _, page in pages for item in page.items], field)
        if not found[role] & _WANTED[role]:
            expected = f"{name} in {f'{role} ' * (role in (ASCENDING, DESCENDING))}order"
            lines.append(f"assert {role}_ & {_WANTED[role]}, {f'not sorted by {name}'!a}")
            break
    else:
        if len(found.get(SORTED, ())) != 1 or found[SORTED] != found.get(REVERSED):
            return None
        expected = "opposite orders"
        lines.append(f"assert {SORTED}_ | {REVERSED}_ == {{1, -1}}, 'the order is not reversed'")
    story.append(Beat("expected", expected))
    return Finding(rest[0].operation, f"the list is not sorted by {name} as asked", name, tuple(story), tuple(lines))
