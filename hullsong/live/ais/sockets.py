"""Receive NMEA over TCP or UDP, for as long as it takes."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple
from urllib.parse import urlsplit

from hullsong.errors import HullsongError
from hullsong.live.addresses import shown_feed
from hullsong.live.ais.daily_log import DailyLog
from hullsong.live.trouble import Trouble

# A connection can die without a sign, so one that gives no sentence for this long is made anew.
SILENCE_S = 180.0
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 15.0
# A socket cannot wait for an event, so it looks this often whether it should stop.
LOOK_EVERY_S = 0.5
_CONNECT_S = 5.0
_LARGEST_DATAGRAM_BYTES = 65_535


class _Address(NamedTuple):
    scheme: str
    host: str
    port: int


def check_ais_address(url: str) -> None:
    _parse(url)


def record_ais(url: str, folder: Path, stop: Event, trouble: Trouble) -> None:
    """Append the feed's sentences to a log for each day, until `stop` is set."""
    from hullsong.live.ais.sentences import Sentences  # This brings in pandas.

    log, sentences, pause_s = DailyLog(folder), Sentences(trouble), FIRST_PAUSE_S
    sentences.remember(log.last_lines())
    while not stop.is_set():
        try:
            heard_at_s = time.monotonic()
            for data, sender in _received(_parse(url), stop):
                if lines := sentences.take(data, sender, now_s := time.time()):
                    heard_at_s, pause_s = time.monotonic(), FIRST_PAUSE_S
                elif time.monotonic() - heard_at_s > SILENCE_S:
                    raise TimeoutError(f"no new AIS sentence for {SILENCE_S:g} s")
                _save(log, lines, now_s, trouble)
        except HullsongError as error:
            trouble.report(str(error))
        except OSError as error:
            trouble.report(f"Cannot receive AIS ({_cause(error)}), so Hullsong will keep trying.")
        sentences.drop_half_lines()
        stop.wait(pause_s)
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
        _save(log, [], time.time(), trouble)


def _parse(url: str) -> _Address:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        is_bare = parts.path in ("", "/") and not (parts.query or "@" in parts.netloc)
        if parts.scheme in ("tcp", "udp") and parts.hostname and parts.port and is_bare:
            parts.hostname.encode("idna")  # A socket would refuse a name that this refuses.
            if parts.hostname.isprintable() and " " not in parts.hostname:
                return _Address(parts.scheme, parts.hostname, parts.port)
    raise HullsongError(
        f"Cannot follow AIS at {shown_feed(url)}: give tcp://HOST:PORT to connect or "
        "udp://HOST:PORT to listen, with no password or path."
    )


def _received(address: _Address, stop: Event) -> Iterator[tuple[bytes, object]]:
    """Yield data with the sender of its datagram, or with None. A short silence yields no data."""
    with _opened(address) as opened:
        opened.settimeout(LOOK_EVERY_S)
        while not stop.is_set():
            try:
                data, sender = opened.recvfrom(_LARGEST_DATAGRAM_BYTES)
            except TimeoutError:
                yield b"", None
                continue
            if address.scheme == "udp":
                yield data, sender
            elif data:
                yield data, None
            else:
                raise ConnectionError("the feed closed the connection")


def _opened(address: _Address) -> socket.socket:
    scheme, host, port = address
    if scheme == "tcp":
        return socket.create_connection((host, port), _CONNECT_S)
    found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    # Receivers send over IPv4, so that is meant by a name that has both kinds of address.
    family, kind, _, _, place = min(found, key=lambda each: each[0] != socket.AF_INET)
    listener = socket.socket(family, kind)
    try:
        listener.bind(place)
    except OSError:
        listener.close()
        raise
    return listener


def _save(log: DailyLog, lines: list[str], now_s: float, trouble: Trouble) -> None:
    try:
        if log.append(lines, now_s):
            trouble.clear()
    except OSError as error:
        trouble.report(
            f"Cannot save AIS in {log.folder} ({_cause(error)}): make room there, or allow writing."
        )


def _cause(error: OSError) -> str:
    return error.strerror.lower() if error.strerror else str(error)
