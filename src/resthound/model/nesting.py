"""One limit on how deeply a JSON body may nest. Python's own differs between versions, and verdicts must not."""

import re

_LIMIT = 500
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def is_too_deep(json: bytes) -> bool:
    return len(json) > 2 * _LIMIT and _nests(json) and _nests(_STRING.sub(b"", json))


def _nests(text: bytes) -> bool:
    brackets = text.translate(_AS_SQUARE, _NOT_BRACKETS)
    if b"[" * (_LIMIT + 1) in brackets:
        return True
    for _ in range(_LIMIT):  # each round takes away the innermost level
        if b"[]" not in brackets:
            return False
        brackets = brackets.replace(b"[]", b"")
    return b"[]" in brackets
