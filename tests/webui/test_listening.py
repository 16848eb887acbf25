"""The socket on which the server listens."""

import asyncio
import socket

from hullsong.webui.server import listen


def test_an_answer_does_not_wait_for_its_headers_to_be_acknowledged():
    async def accepted_option():
        option = asyncio.Future()

        def note(_, writer):
            accepted = writer.get_extra_info("socket")
            option.set_result(accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
            writer.close()

        listener = listen("127.0.0.1", 0)
        async with await asyncio.start_server(note, sock=listener):
            with socket.create_connection(listener.getsockname()):
                return await option

    assert asyncio.run(accepted_option())
