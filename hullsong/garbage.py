"""Keep Python's garbage collector from walking over the objects that imports make.

They number several hundred thousand and none is garbage. Left alone, the collector takes a third of
a short command's time.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# Python's own 700 makes a command that loads many rows collect thousands of times.
_NEW_OBJECTS_PER_COLLECTION = 20_000


@contextmanager
def paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def collect_seldom() -> None:
    """This changes the whole process, so it is for the command line and not for the library."""
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Python would otherwise collect twice more as it ends.
