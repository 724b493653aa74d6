"""AutoRestTest's rule for an edge (section 2.1): two names are more alike in meaning than a threshold."""

from collections.abc import Callable

from resthound.spec.names import Words

Similarity = Callable[[Words, Words], float]


class Meanings:
    """The names that fields have, and for any name those that are like it. No pair is compared twice."""

    def __init__(self, similarity: Similarity, threshold: float) -> None:
        self._similarity = similarity
        self._threshold = threshold
        self._names: list[Words] = []
        self._known: set[Words] = set()
        self._alike: dict[Words, tuple[int, list[tuple[Words, float]]]] = {}

    def add(self, name: Words) -> None:
        if name and name not in self._known:
            self._known.add(name)
            self._names.append(name)

    def alike(self, name: Words) -> list[tuple[Words, float]]:
        compared, found = self._alike.get(name, (0, []))
        for other in self._names[compared:]:
            if (similarity := self._similarity(name, other)) > self._threshold:
                found.append((other, similarity))
        self._alike[name] = len(self._names), found
        return found
