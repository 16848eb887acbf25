"""Values that are costly to make, shared between the threads that need them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Threads that ask for a value together wait for one of them to make it."""

    def __init__(self) -> None:
        self._held: dict[Hashable, tuple[Hashable, Any]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, make: Callable[[], T], version: Hashable = None) -> T:
        """Each key keeps only the version that was last asked for."""
        if (held := self._held.get(key)) and held[0] == version:
            return held[1]
        with self._locks.setdefault(key, threading.Lock()):
            if not (held := self._held.get(key)) or held[0] != version:
                held = self._held[key] = version, make()
            return held[1]
