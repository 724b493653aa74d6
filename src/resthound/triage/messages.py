"""What a whole run shows about its messages: which words vary, and which messages are a catch-all's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from itertools import combinations, islice

from resthound.triage.evidence import Evidence
from resthound.triage.fingerprints import Basis, Cause, without_varying

_Words = tuple[str, ...]
_MOST_VARYING = 3  # more, and these are two messages
ONCE_EACH = 3  # so many words that stand in one place, each only once, are references
A_NAME = re.compile(r"[A-Z]?[a-z]{2,}([A-Z][a-z]{2,}|_[a-z]+)+")  # from code, where each may be a bug of its own
_COMPARED = 6  # replies to one request
_UNRELATED_RESOURCES = 3


def settled_messages(evidence: Sequence[Evidence]) -> list[Evidence]:
    masked = _one_message_a_line(_without_references(evidence))
    generic = _generic_messages(masked)
    return [as_generic(one) if one.reply and one.reply.key in generic else one for one in masked]


def _one_message_a_line(evidence: list[Evidence]) -> list[Evidence]:
    """Within a run, one line is one statement, whatever it put in its message. The commonest stands for all."""
    counts = Counter((one.cause.site, one.cause.key) for one in evidence if one.cause.site)
    causes = sorted(
        {one.cause for one in evidence if one.cause.site}, key=lambda one: (counts[one.site, one.key], one.key)
    )
    commonest = {cause.site: cause for cause in causes}

    def settled(one: Evidence) -> Evidence:
        cause = commonest.get(one.cause.site, one.cause)
        return one if cause.key == one.cause.key else replace(one, cause=cause)

    return list(map(settled, evidence))


def _without_references(evidence: Sequence[Evidence]) -> list[Evidence]:
    """What differs between two replies to the same request is no part of a cause."""
    said = [(one, tuple(one.cause.said.key.split())) for one in evidence if one.cause.said]
    uses = Counter(word for _, words in said for word in set(words))
    patterns = {*_patterns_of_repeats(said, uses), *_patterns_of_unique_words(said, uses)}
    if not patterns:
        return list(evidence)

    @cache
    def settled(cause: Cause) -> Cause:
        text = f"{cause.said.key} " if cause.said else ""
        found = filter(None, (re.fullmatch(pattern, text) for pattern in patterns))
        return without_varying(cause, {word for match in found for gap in match.groups() for word in gap.split()})

    return [replace(one, cause=settled(one.cause), reply=one.reply and settled(one.reply)) for one in evidence]


def _pattern(*parts: _Words) -> str:
    """Matches a message's words, each followed by a space, with a few others between the parts."""
    return rf"((?:\S+ ){{0,{_MOST_VARYING}}})".join("".join(f"{word} " for word in part) for part in parts)


def _patterns_of_repeats(said: list[tuple[Evidence, _Words]], uses: Counter[str]) -> Iterator[str]:
    replies: defaultdict[tuple[int, str | None, str], set[_Words]] = defaultdict(set)
    for one, words in said:
        replies[one.request, one.service, one.cause.key.rpartition("|")[0]].add(words)
    for messages in replies.values():
        for first, second in combinations(islice(sorted(messages), _COMPARED), 2):
            parts: list[_Words] = [()]
            varying: list[_Words] = []
            for step, start, end, other_start, other_end in SequenceMatcher(None, first, second).get_opcodes():
                if step == "equal":
                    parts[-1] = first[start:end]
                else:
                    parts.append(())
                    varying.append(max(first[start:end], second[other_start:other_end], key=len))
            count, unique = sum(map(len, varying)), all(uses[word] == 1 for gap in varying for word in gap)
            if count <= _MOST_VARYING and sum(map(len, parts)) >= count * (1 if unique else 3):
                yield _pattern(*parts)


def _patterns_of_unique_words(said: list[tuple[Evidence, _Words]], uses: Counter[str]) -> Iterator[str]:
    """For traffic that repeats no request."""
    places = Counter(
        (one.operation, words[:at], words[at + 1 :])
        for one, words in said
        for at, word in enumerate(words)
        if uses[word] == 1 and len(words) > 1 and not A_NAME.fullmatch(word)
    )
    for (_, before, after), count in places.items():
        if count >= ONCE_EACH:
            yield _pattern(before, after)


def _generic_messages(evidence: Sequence[Evidence]) -> set[str]:
    """The keys of the replies that stand behind unrelated failures, whatever their words."""
    behind: defaultdict[str, list[Evidence]] = defaultdict(list)
    failing: defaultdict[int, set[str]] = defaultdict(set)
    for one in evidence:
        if one.reply:
            failing[one.status].add(one.operation)
            if one.reply.basis is Basis.MESSAGE:
                behind[one.reply.key].append(one)
    return {key for key, failures in behind.items() if _is_generic(failures, failing[failures[0].status])}


def _is_generic(failures: list[Evidence], failing: set[str]) -> bool:
    said = [one.reply.said for one in failures if one.reply and one.reply.said]
    if not said or sum(template.quoting for template in said) * 4 > len(said):  # a value may be in it by chance
        return False
    if len({(one.cause.thrown, one.cause.said and one.cause.said.key) for one in failures if one.cause.stack}) > 1:
        return True
    explanations: dict[str, set[str]] = {}
    for one in failures:
        kinds = {provocation.what for provocation in one.hazards}
        explanations[one.operation] = explanations.get(one.operation, kinds) & kinds
    # A server that tells most of its failures apart has no catch-all.
    if len(explanations) * 2 <= len(failing) or set.intersection(*explanations.values()):
        return False
    provoked = {frozenset(kinds) for kinds in explanations.values() if kinds}
    if any(first.isdisjoint(second) for first, second in combinations(provoked, 2)):
        return True
    # Ordinary requests also fail all over when a database is down, and then the message says so.
    return not said[0].technical and _resources(list(explanations)) >= _UNRELATED_RESOURCES - bool(provoked)


def _resources(operations: list[str]) -> int:
    """By the last name in each path."""
    return len({re.sub(r"(/\{[^/]*\})*/?$", "", operation).rpartition("/")[2] for operation in operations})


def as_generic(one: Evidence) -> Evidence:
    """The failure if its reply's message says nothing."""
    if not one.reply or not one.reply.otherwise:
        return one
    told = one.cause.otherwise if one.cause.key == one.reply.key else None
    return replace(one, cause=told or one.cause, reply=one.reply.otherwise)
