"""One limit on how deeply a JSON body may nest. Python's own differs between versions, and verdicts must not."""

from itertools import accumulate

_LIMIT = 500
_QUICK_LEVELS = 12
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_OTHER_BYTES = bytes(set(range(256)) - set(b'[]{}"'))
_STEP = {ord("["): 1, ord("]"): -1}


def is_too_deep(json: bytes) -> bool:
    if len(json) <= 2 * _LIMIT or json.count(b"[") + json.count(b"{") <= _LIMIT:
        return False
    marks = json.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_AS_SQUARE, _OTHER_BYTES)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])  # those outside strings
    for _ in range(_QUICK_LEVELS):  # each round takes away the innermost level, which leaves nothing of most bodies
        brackets = brackets.replace(b"[]", b"")
    return _QUICK_LEVELS + max(accumulate(map(_STEP.__getitem__, brackets)), default=0) > _LIMIT
