"""Connect to a stream, find out its kind, and reconnect for as long as it is wanted."""

import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NoReturn

import httpx

from hullsong.errors import HullsongError
from hullsong.live.streams.hls import HlsFollower
from hullsong.live.streams.hls_source import HlsSource
from hullsong.live.streams.icecast import IcecastFollower
from hullsong.live.streams.icecast_reading import read_blocks
from hullsong.live.streams.playlists import (
    MOST_PLAYLIST_BYTES,
    is_text_about_stream,
    pointer_in,
    text_of,
)
from hullsong.live.streams.saving import Saver
from hullsong.live.streams.web import THREAD_NAME, StreamError, Web, joined, read_body
from hullsong.live.trouble import Trouble

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 8.0
_STOP_WAIT_S = 0.5
_MOST_POINTERS = 4
_HEAD_BYTES = 16
# A live stream states no length, or an absurd one for the sake of old players.
_ENDLESS_BYTES = 500_000_000


def record_stream(url: str, folder: Path, stop: threading.Event, trouble: Trouble) -> None:
    """Save the stream under `folder` until `stop` is set. Problems go to `trouble`."""
    try:
        web, saver = Web(url), Saver(folder)
    except HullsongError as error:
        trouble.report(str(error))
        stop.wait()
        return
    # Nothing can interrupt a name lookup or a connect, so they happen on a thread of their own.
    recorder = _Recorder(web, saver, stop, trouble)
    worker = threading.Thread(target=recorder.run, name=THREAD_NAME, daemon=True)
    worker.start()
    try:
        stop.wait()
    finally:
        web.stop()
        worker.join(_STOP_WAIT_S)
        saver.stop()


class _Recorder:
    def __init__(self, web: Web, saver: Saver, stop: threading.Event, trouble: Trouble) -> None:
        self._web, self._saver, self._stop, self._trouble = web, saver, stop, trouble
        self._hls = HlsFollower(saver, stop, trouble)
        self._icecast = IcecastFollower(web, saver, trouble)

    def run(self) -> None:
        pause_s = 0.0
        with closing(self._web):
            while not self._stop.wait(pause_s):
                frames_before = self._saver.saved_frames
                try:
                    self._saver.find_end()
                    self._follow()
                except Exception as error:
                    if not self._stop.is_set():
                        self._trouble.report(self._words_for(error))
                self._saver.close()
                if self._saver.saved_frames > frames_before:
                    pause_s = 0.0
                pause_s = min(max(2 * pause_s, FIRST_PAUSE_S), LONGEST_PAUSE_S)

    def _follow(self) -> NoReturn:
        url = self._web.url
        for _ in range(_MOST_POINTERS):
            with self._web.open(url) as response:
                head = _head_of(chunks := response.iter_bytes())
                if not is_text_about_stream(head):
                    _require_live(response)
                    self._icecast.follow(read_blocks(head, chunks))
                body = read_body(chunks, MOST_PLAYLIST_BYTES, head)
            if (pointer := pointer_in(text_of(body))) is None:
                self._hls.follow(HlsSource(self._web, url, response, body))
            url = joined(response.url, pointer)
        raise StreamError("The playlists only point to each other: check the address.")

    def _words_for(self, error: Exception) -> str:
        """Another library's message may hold the address, so only its kind is given."""
        if isinstance(error, StreamError):
            return str(error)
        if isinstance(error, OSError) and error.strerror:
            return (
                f"Cannot save audio in {self._saver.folder} ({error.strerror}): it goes on as "
                "soon as that is mended."
            )
        return f"The stream cannot be read ({type(error).__name__})."


def _head_of(chunks: Iterator[bytes]) -> bytes:
    head = b""
    while len(head) < _HEAD_BYTES and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head


def _require_live(response: httpx.Response) -> None:
    """A file has no time of its own, and would be saved again on every connection."""
    if int(response.headers.get("content-length", _ENDLESS_BYTES)) < _ENDLESS_BYTES:
        raise StreamError(
            "The address gives a page or a file, and not a live stream: check it, or download "
            "the file and index that."
        )
