"""A real webhook on 127.0.0.1 that records what is posted to it."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def wait_until(condition, what="the condition", within_s=60):
    """Returns the condition's first true value.

    A costly condition is tried less often, or it would hold up the threads that it waits for.
    """
    until_s, worked_s = time.monotonic() + within_s, time.thread_time()
    while not (value := condition()):
        assert time.monotonic() < until_s, f"Timed out waiting for {what}."
        time.sleep(min(0.01 + 4 * (time.thread_time() - worked_s), 0.1))
        worked_s = time.thread_time()
    return value


@dataclass
class Post:
    path: str
    headers: Message
    body: bytes
    arrived_s: float
    status: int | None = None  # None if it was left hanging.

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Use it in a `with`. `stop` and `start` keep its port and its posts.

    Set `status` to a code, or to a function from a Post to one. While `hangs` is true, posts get
    no answer.
    """

    def __init__(self, status=200):
        self.status = status
        self.hangs = False
        self.posts = []
        self.port = 0
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/hook"

    @property
    def messages(self):
        """The JSON of each post that was accepted, in order, with any repeats."""
        return [post.json for post in self.posts if post.status and 200 <= post.status < 300]

    def wait_for(self, count=1, within_s=60):
        """Returns the messages, once there are so many."""
        wait_until(lambda: len(self.messages) >= count, "alerts", within_s)
        return self.messages

    def start(self):
        self._server = server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        server.receiver, server.stopped = self, threading.Event()
        self.port = server.server_port
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self):
        """Connections are refused until `start`."""
        if server := self._server:
            self._server = None
            server.stopped.set()
            server.shutdown()
            server.server_close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, length = self.server.receiver, int(self.headers["Content-Length"])
        post = Post(self.path, self.headers, self.rfile.read(length), time.time())
        if len(post.body) < length:
            return  # The sender was killed.
        if not receiver.hangs:
            post.status = receiver.status(post) if callable(receiver.status) else receiver.status
        receiver.posts.append(post)
        if post.status is None:
            while receiver.hangs and not self.server.stopped.wait(0.02):
                pass
            return
        self.send_response(post.status)
        if 300 <= post.status < 400:
            self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
