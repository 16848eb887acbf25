"""Decode an endless HTTP body, as Icecast sends, packet by packet."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from hullsong.audio.formats.base import SEAM_S
from hullsong.live.streams.decoding import (
    Audio,
    PacketDecoder,
    concatenated,
    open_stream,
    packets_of,
)
from hullsong.live.streams.web import StreamError, in_plain_words

_FORMATS = {b"OggS": "ogg", b"RIFF": "wav", b"RF64": "wav", b"fLaC": "flac"}
# FFmpeg would otherwise read seconds of the stream before it gives the first packet.
_QUICK_START = {"analyzeduration": "1", "formatprobesize": "131072"}
# A live WAV header cannot know its length.
_WAV_OPTIONS = {"ignore_length": "1", "max_size": "2048"}
_FIRST_OGG_PAGE, _LATER_OGG_PAGE = b"OggS\0\2", b"OggS\0\0"
# The first page that a late listener gets is stamped as if it followed the headers.
_UNSTAMPED_S = 2.0
# Rubbish can pass for a packet or two, but not for so many in a row.
_TRUSTED_PACKETS = 4


@dataclass(frozen=True)
class Block:
    """One packet's audio. `fingerprint` is the same whenever a server sends this audio again."""

    audio: Audio
    fingerprint: bytes
    arrived_s: float
    follows_damage: bool = False


class _Body:
    """A file for FFmpeg. It ends with each link of a chained Ogg, as the next may differ."""

    def __init__(self, head: bytes, chunks: Iterator[bytes]) -> None:
        self.format_name = _FORMATS.get(head[:4])
        self.arrived_s, self.has_ended = time.time(), False
        self.error: StreamError | None = None
        self._pending, self._chunks, self._is_in_link = head, chunks, False

    def read(self, most_bytes: int) -> bytes:
        while not (count := self._readable_bytes()) and not self.has_ended:
            if self._pending.startswith(_FIRST_OGG_PAGE):
                return b""
            self._receive()
        count = min(count, most_bytes)
        content, self._pending = self._pending[:count], self._pending[count:]
        return content

    def next_link(self) -> bool:
        self._is_in_link = False
        return self._pending.startswith(_FIRST_OGG_PAGE)

    def _readable_bytes(self) -> int:
        pending = self._pending
        if self.format_name != "ogg":
            return len(pending)
        if self._is_in_link:
            end = pending.find(_FIRST_OGG_PAGE)
        elif (end := pending.find(_LATER_OGG_PAGE)) == 0:
            self._is_in_link = True
            return self._readable_bytes()
        if end >= 0:
            return end
        # The last bytes may be the start of a page's signature.
        held = next((n for n in range(5, 0, -1) if pending.endswith(_FIRST_OGG_PAGE[:n])), 0)
        return len(pending) - (0 if self.has_ended else held)

    def _receive(self) -> None:
        """An exception is kept for later, so that FFmpeg first gives up the audio that it holds."""
        try:
            with in_plain_words():
                self._pending += next(self._chunks)
            self.arrived_s = time.time()
        except StopIteration:
            self.has_ended = True
        except StreamError as error:
            self.has_ended, self.error = True, error


def read_blocks(head: bytes, chunks: Iterator[bytes]) -> Iterator[Block]:
    """This ends only by a StreamError, which says why."""
    body = _Body(head, chunks)
    options = {**_QUICK_START, **(_WAV_OPTIONS if body.format_name == "wav" else {})}
    while True:
        with open_stream(body, options, body.format_name) as stream:
            yield from _trusted(_decoded(stream, body))
        if not body.next_link():
            raise body.error or StreamError("The server closed the connection.")


def _decoded(stream: Any, body: _Body) -> Iterator[Block | None]:
    """None stands for packets that are damaged or missing."""
    decoder, elapsed_s, next_stamp_s = PacketDecoder(stream.codec_context), 0.0, 0.0
    is_pcm = stream.codec_context.name.startswith("pcm_")
    for packet in _whole_packets(stream, body):
        if (parts := decoder.decode(packet)) is None:
            yield None
        if not parts:
            continue
        audio = concatenated(parts)
        if body.format_name == "ogg" and packet.pts is not None:
            stamp_s = float(packet.pts * packet.time_base)
            if elapsed_s > _UNSTAMPED_S and stamp_s > next_stamp_s + SEAM_S:
                yield None
            next_stamp_s = stamp_s + float(audio.duration_s)
        elapsed_s += float(audio.duration_s)
        # Packets of PCM are cut differently on each connection, so its samples are compared.
        content = audio.samples.tobytes() if is_pcm else _digest_of(packet)
        yield Block(audio, content, body.arrived_s)


def _digest_of(packet: Any) -> bytes:
    return hashlib.blake2b(bytes(packet), digest_size=16).digest()


def _whole_packets(stream: Any, body: _Body) -> Iterator[Any]:
    """An MP3 packet that the end of the connection cut short would decode to noise."""
    previous_bytes = 0
    for packet in packets_of(stream):
        is_mp3 = stream.container.format.name == "mp3"
        if not (is_mp3 and body.has_ended and packet.size < previous_bytes - 1):
            yield packet
        previous_bytes = packet.size


def _trusted(blocks: Iterable[Block | None]) -> Iterator[Block]:
    doubted: list[Block] = []
    form, is_damaged, is_doubting = None, False, False
    for block in blocks:
        if block is None or form not in (None, block.audio.form):
            is_damaged, is_doubting, doubted = is_damaged or block is None, True, []
        if block is None:
            continue
        form = block.audio.form
        doubted.append(block)
        if not is_doubting or len(doubted) == _TRUSTED_PACKETS:
            yield replace(doubted[0], follows_damage=is_damaged)
            yield from doubted[1:]
            is_damaged, is_doubting, doubted = False, False, []
