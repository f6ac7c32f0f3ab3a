"""A lock and a cache that a forked child can use, whatever its parent's threads were doing."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_locks: "set[weakref.ref[threading.RLock]]" = set()
_forking = threading.local()


def new_lock() -> "threading.RLock":
    """A lock that every fork acquires first.

    The child therefore finds it free, and never finds what it guards half changed.
    """
    lock = threading.RLock()
    _locks.add(weakref.ref(lock, _locks.discard))
    return lock


def _hold_all() -> None:
    _forking.held = []
    for reference in _locks.copy():
        if (lock := reference()) is not None:
            lock.acquire()
            _forking.held.append(lock)


def _release_all() -> None:
    while _forking.held:
        _forking.held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)


class cached(Generic[T]):
    """`functools.cached_property`, without the lock that it holds before Python 3.12."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _: object = None) -> T:
        if instance is None:
            raise AttributeError(self._compute.__name__)
        value = self._compute(instance)
        setattr(instance, self._compute.__name__, value)
        return value
