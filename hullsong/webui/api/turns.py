"""Long requests take turns, and one whose client has gone gives its turn up."""

import asyncio
import threading
from collections.abc import AsyncIterator

from fastapi import HTTPException, Request

from hullsong.cancellation import CancelledError, cancellable, stop_if_cancelled

_AT_ONCE = 4
# A long period takes much memory.
REPORTS_AT_ONCE = 2
# As proxies log a request that its client closed. Nobody receives it.
_CLIENT_GONE = 499


class Turns:
    def __init__(self, at_once: int = _AT_ONCE) -> None:
        self._places = asyncio.Semaphore(at_once)

    async def take(self, request: Request) -> AsyncIterator[None]:
        """A dependency. While a request waits, it holds none of the 40 threads of the routes."""
        with cancellable() as cancelled:
            watch = asyncio.create_task(_set_when_gone(request, cancelled))
            try:
                async with self._places:
                    stop_if_cancelled()
                    yield
            except CancelledError:
                raise HTTPException(_CLIENT_GONE) from None
            finally:
                watch.cancel()


def unless_cancelled(_: object) -> None:
    """As `on_progress`, it stops the work of a request whose client has gone."""
    stop_if_cancelled()


async def _set_when_gone(request: Request, cancelled: threading.Event) -> None:
    """FastAPI has read any body by now, so this takes none of it away."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    cancelled.set()
