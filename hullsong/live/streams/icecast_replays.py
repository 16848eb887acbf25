"""Recognise the audio that a server sends again when a listener reconnects."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

from hullsong.live.streams.icecast_reading import Block
from hullsong.live.streams.saving import Saver
from hullsong.live.streams.timing import Place

_NOTE = ".icecast.json"
_KEPT_LANDMARKS = 60
_LANDMARK_EVERY_S = 1
_LANDMARK_BYTES = 128


class _Landmark(NamedTuple):
    """How a block's fingerprint ends, and the place of what follows that block."""

    ending: bytes
    next_place: Place


class Landmarks:
    """They are stored, so that a replay is also recognised after a restart."""

    def __init__(self, saver: Saver) -> None:
        self._saver = saver
        self._stored: deque[_Landmark] = deque(maxlen=_KEPT_LANDMARKS)
        self._newest: _Landmark | None = None
        with suppress(TypeError, ValueError, ZeroDivisionError):
            for ending, *times_s in saver.read_note(_NOTE):
                self._stored.append(
                    _Landmark(bytes.fromhex(ending), Place(*map(Fraction, times_s)))
                )

    def add(self, block: Block, next_place: Place) -> None:
        if block.audio.is_silent:
            return
        self._newest = newest = _Landmark(block.fingerprint[-_LANDMARK_BYTES:], next_place)
        stored_s = self._stored[-1].next_place.start_s if self._stored else 0
        if next_place.start_s >= stored_s + _LANDMARK_EVERY_S:
            self._stored.append(newest)
            note = [(ending.hex(), *place) for ending, place in self._stored]
            self._saver.write_note(_NOTE, note)

    def place_of(self, burst: Sequence[Block]) -> Place | None:
        """Where the burst starts, if it holds a landmark just once."""
        fingerprints = _fingerprints(burst)
        for ending, place in self._newest_first():
            if fingerprints.count(ending) == 1:
                elapsed_s = _elapsed_s(burst, fingerprints.find(ending) + len(ending))
                return Place(place.start_s - elapsed_s, place.run_began_s)
        return None

    def featureless_start(self, burst: Sequence[Block]) -> list[Block]:
        """Silence and a steady tone look the same whether they are new or not."""
        fingerprints = _fingerprints(burst)
        is_steady = any(ending in fingerprints for ending, _ in self._newest_first())
        return list(takewhile(lambda block: is_steady or block.audio.is_silent, burst))

    def _newest_first(self) -> list[_Landmark]:
        return [*([self._newest] if self._newest else []), *reversed(self._stored)]


def _fingerprints(burst: Sequence[Block]) -> bytes:
    return b"".join(block.fingerprint for block in burst)


def _elapsed_s(burst: Sequence[Block], fingerprint_bytes: int) -> Fraction:
    elapsed_s = Fraction(0)
    for block in burst:
        used_bytes = min(fingerprint_bytes, len(block.fingerprint))
        frames = len(block.audio.samples) * used_bytes // len(block.fingerprint)
        elapsed_s += Fraction(frames, block.audio.rate_hz)
        fingerprint_bytes -= used_bytes
    return elapsed_s
