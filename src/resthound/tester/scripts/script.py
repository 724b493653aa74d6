"""What a script is, and how it sends several requests at once."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from resthound.tester.world.drafts import Done, Draft

_Result = TypeVar("_Result")


@dataclass(slots=True)
class Batch:
    drafts: tuple[Draft, ...]
    results: list[Done] = field(default_factory=list)


# A script yields each request and is sent its result, or None if the policy would not let it go.
Script: TypeAlias = Generator[Draft | Batch, Done | None, _Result]


def at_once(drafts: Iterable[Draft]) -> Script[list[Done]]:
    """Sends all of them at the same moment, and gives their results in their order.

    If the policy refuses one, or the budget has no room for all, none is sent and the list is empty.
    """
    batch = Batch(tuple(drafts))
    yield batch
    return batch.results
