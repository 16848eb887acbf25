"""Fetch a stream over HTTP, in bounded amounts, with no address in any error."""

import logging
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any
from weakref import WeakSet

import httpx

from hullsong.errors import HullsongError
from hullsong.live.streams.saving import StoppedError

TIMEOUT_S = 10.0
THREAD_NAME = "hullsong-stream"
_LONGEST_DOWNLOAD_S = 60.0
_MOST_REDIRECTS = 10
_SCHEMES = ("http", "https")
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_CUT_PASSWORD = re.compile(r"[^/]*//[^/?#]*:[^/?#]*[/?#].*@")

# httpx logs every address with its query, which may hold a token.
logging.getLogger("httpx").addFilter(lambda record: record.threadName != THREAD_NAME)


class StreamError(Exception):
    """The message is a sentence for the log."""


class GoneError(StreamError):
    """The server says that it has no such thing."""


def check_stream_address(url: str) -> None:
    parse_address(url)


def parse_address(url: str) -> httpx.URL:
    """An error never repeats the address, because a malformed one can hide a password anywhere."""
    if _CUT_PASSWORD.match(url):
        raise HullsongError(
            "A stream's address is ambiguous: write / ? and # in its password as %2F %3F and %23, "
            "and an @ after its host as %40."
        )
    with suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(url.strip())
        has_host = re.fullmatch(rb"[\w.:-]+", parsed.raw_host)
        if parsed.scheme in _SCHEMES and has_host and 0 < _port_of(parsed) < 65536:
            return parsed
    raise HullsongError(
        "A stream's address is not a well-formed http or https one: write it as "
        "https://HOST/PATH or http://USER:PASSWORD@HOST:PORT/PATH."
    )


def joined(base: httpx.URL, reference: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        if (url := base.join(reference)).scheme in _SCHEMES:
            return url
    raise GoneError("The stream points to something that is not an http or https address.")


class Web:
    """The password in `url` is sent only to that address's own server."""

    def __init__(self, url: str) -> None:
        given = parse_address(url)
        self.url = given.copy_with(userinfo=b"")
        self._auth = httpx.BasicAuth(given.username, given.password) if given.userinfo else None
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._lock, self._is_stopped = threading.Lock(), False
        self._client: httpx.Client | None = None

    @contextmanager
    def open(
        self, url: httpx.URL, headers: Mapping[str, str] | None = None
    ) -> Iterator[httpx.Response]:
        with in_plain_words(), closing(self._final_response(url, headers)) as response:
            _require_success(response.status_code)
            yield response

    def hang_up(self) -> None:
        """Wake any thread that waits for the server. Closing a socket would not."""
        with self._lock:
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        self._is_stopped = True
        self.hang_up()

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _final_response(self, url: httpx.URL, headers: Mapping[str, str] | None) -> httpx.Response:
        """httpx would read a redirect's body, however long it is."""
        client = self._client = self._client or _new_client()
        for _ in range(_MOST_REDIRECTS):
            if self._is_stopped:
                raise StoppedError
            request = client.build_request(
                "GET", url, headers=headers, extensions={"trace": self._keep_socket}
            )
            auth = self._auth if self._is_own(url) else None
            response = client.send(request, stream=True, auth=auth)
            if not response.has_redirect_location:
                return response
            response.close()
            url = joined(url, response.headers["location"])
        raise StreamError("The server redirects without end: check the address.")

    def _is_own(self, url: httpx.URL) -> bool:
        own = self.url
        is_upgrade = url.scheme == "https" and url.port is None and own.port is None
        is_same = (url.scheme, url.port) == (own.scheme, own.port)
        return url.host == own.host and (is_same or is_upgrade)

    def _keep_socket(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._sockets.add(info["return_value"].get_extra_info("socket"))
            if self._is_stopped:
                self.hang_up()


def read_body(chunks: Iterator[bytes], most_bytes: int, head: bytes = b"") -> bytes:
    body, deadline_s = bytearray(head), time.monotonic() + _LONGEST_DOWNLOAD_S
    for chunk in chunks:
        body += chunk
        if len(body) > most_bytes:
            raise StreamError(f"A playlist or segment has over {most_bytes:,} bytes.")
        if time.monotonic() > deadline_s:
            raise StreamError("The server sends too slowly.")
    return bytes(body)


@contextmanager
def in_plain_words() -> Iterator[None]:
    try:
        yield
    except httpx.TimeoutException:
        raise StreamError("The server has stalled.") from None
    except httpx.ConnectError as error:
        raise StreamError(f"Cannot connect ({error}).") from None
    except (httpx.HTTPError, httpx.InvalidURL):
        raise StreamError("The connection broke, or the server does not speak HTTP.") from None


def _new_client() -> httpx.Client:
    """Proxies come from the environment, but a proxy cannot reach this machine's own servers."""
    direct = {f"all://{host}": None for host in _LOOPBACK_HOSTS}
    return httpx.Client(headers={"User-Agent": "Hullsong"}, timeout=TIMEOUT_S, mounts=direct)


def _require_success(status: int) -> None:
    if status in (401, 403):
        raise StreamError(f"The server refused access ({status}): check the user and password.")
    if status in (404, 410):
        raise GoneError(f"The server has no such stream ({status}): check the address.")
    if status not in (200, 206, 304):
        raise StreamError(f"The server answered {status}.")


def _port_of(url: httpx.URL) -> int:
    return 80 if url.port is None else url.port
