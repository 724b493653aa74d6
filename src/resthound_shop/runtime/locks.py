"""Keeps requests for one row apart while they wait for a peer."""

import asyncio
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[tuple[str, int], asyncio.Lock] = WeakValueDictionary()


def row_lock(table: str, key: int) -> asyncio.Lock:
    return _locks.setdefault((table, key), asyncio.Lock())
