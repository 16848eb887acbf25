"""Requests that wait for a place."""

import asyncio
from contextlib import asynccontextmanager

from fastapi import Request

from hullsong.webui.api.turns import Turns


def test_a_long_request_gives_up_its_place_once():
    turns, log = Turns(at_once=1, longest_s=0.01), []

    def turn():
        return asynccontextmanager(turns.take)(Request({"type": "http"}, asyncio.Event().wait))

    async def short(name):
        async with turn():
            log.append(f"{name} starts")
            await asyncio.sleep(0)
            log.append(f"{name} ends")

    async def requests():
        async with turn():
            await asyncio.wait_for(short("a"), 60)
        turns._longest_s = None
        await asyncio.gather(short("b"), short("c"))

    asyncio.run(requests())
    assert log == [f"{name} {verb}" for name in "abc" for verb in ("starts", "ends")]
