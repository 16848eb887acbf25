"""Long requests take turns, and one whose client has gone gives its turn up."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from fastapi import HTTPException, Request

from hullsong.cancellation import CancelledError, cancellable, stop_if_cancelled

_AT_ONCE = 4
# A long period takes much memory.
REPORTS_AT_ONCE = 2
# A search holds the GIL for about half its time, so more than this only slow each other.
SEARCHES_AT_ONCE = 3
# A search that waits for the noise tables, or lists thousands of hits, must not hold up the others.
LONGEST_SEARCH_TURN_S = 1.0
# As proxies log a request that its client closed. Nobody receives it.
_CLIENT_GONE = 499


class Turns:
    def __init__(self, at_once: int = _AT_ONCE, longest_s: float | None = None) -> None:
        """A request that takes over `longest_s` goes on without its place."""
        self._places, self._longest_s = asyncio.Semaphore(at_once), longest_s

    async def take(self, request: Request) -> AsyncIterator[None]:
        """A dependency. While a request waits, it holds none of the 40 threads of the routes."""
        with cancellable() as cancelled:
            watch = asyncio.create_task(_set_when_gone(request, cancelled))
            try:
                async with self._place():
                    stop_if_cancelled()
                    yield
            except CancelledError:
                raise HTTPException(_CLIENT_GONE) from None
            finally:
                watch.cancel()

    @asynccontextmanager
    async def _place(self) -> AsyncIterator[None]:
        await self._places.acquire()
        with ExitStack() as place:  # Closing it a second time does nothing.
            place.callback(self._places.release)
            if self._longest_s is not None:
                timer = asyncio.get_running_loop().call_later(self._longest_s, place.close)
                place.callback(timer.cancel)
            yield


def unless_cancelled(_: object) -> None:
    """As `on_progress`, it stops the work of a request whose client has gone."""
    stop_if_cancelled()


async def _set_when_gone(request: Request, cancelled: threading.Event) -> None:
    """FastAPI has read any body by now, so this takes none of it away."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    cancelled.set()
