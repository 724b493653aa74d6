"""Which operations a run may touch."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from resthound.model.api import Api, Operation
from resthound.model.errors import UsageError, nearest
from resthound.model.http import SAFE_METHODS


def _matches(pattern: str, operation: Operation) -> bool:
    pattern = " ".join(pattern.split())
    if pattern.startswith("tag:"):
        return any(fnmatchcase(tag.lower(), pattern[4:].strip().lower()) for tag in operation.tags)
    if pattern == "deprecated":
        return operation.deprecated
    method, _, path = ("*", "", pattern) if pattern.startswith("/") else pattern.partition(" ")
    if path:
        return fnmatchcase(operation.method, method.upper()) and (
            path == operation.path or fnmatchcase(operation.path, path)
        )
    return pattern.upper() == operation.method or fnmatchcase(operation.operation_id or "", pattern)


def _matching(api: Api, patterns: Sequence[str], flag: str) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        keys = {key for key, operation in api.operations.items() if _matches(pattern, operation)}
        # A misspelt exclusion would let through the very operation that it was meant to protect.
        if not keys and not (
            flag == "--exclude"
            and (pattern == "deprecated" or pattern.upper() in ("DELETE", "PUT", "PATCH", "POST", *SAFE_METHODS))
        ):
            names = {
                name for each in api.operations.values() for name in (each.key, each.path, each.operation_id) if name
            }
            hint = nearest(pattern, names)
            raise UsageError(
                f"{flag} {pattern!r} matches no operation", hint=hint if "?" in hint else "see resthound inspect"
            )
        found |= keys
    return found


def suppliers(api: Api, include: Sequence[str], exclude: Sequence[str], *, read_only: bool) -> frozenset[str]:
    """The operations that only `--include` leaves out. They may still make what the chosen ones need."""
    return select(api, (), exclude, read_only=read_only) - select(api, include, exclude, read_only=read_only)


def named(api: Api, include: Sequence[str]) -> frozenset[str]:
    """The operations that a pattern names by their path or their id, and not by a wildcard, a tag or a method."""
    spelled = {" ".join(pattern.split()) for pattern in include}
    spelled |= {f"{method.upper()} {path}" for method, _, path in (each.partition(" ") for each in spelled)}
    operations = api.operations.values()
    return frozenset(
        each.key for each in operations if not spelled.isdisjoint((each.key, each.path, each.operation_id))
    )


def select(
    api: Api, include: Sequence[str] = (), exclude: Sequence[str] = (), *, read_only: bool = False
) -> frozenset[str]:
    keys = _matching(api, include, "--include") if include else set(api.operations)
    keys -= _matching(api, exclude, "--exclude")
    if read_only:
        keys = {key for key in keys if api.operations[key].method in SAFE_METHODS}
    if not keys:
        raise UsageError(
            "the filters leave no operation to test" if api.operations else "the description has no operations"
        )
    return frozenset(keys)
