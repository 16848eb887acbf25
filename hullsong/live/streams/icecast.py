"""Save an Icecast stream, timed by its arrival."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from queue import Empty, Full, Queue
from typing import NoReturn

from hullsong.live.streams.decoding import NOT_A_STREAM, concatenated
from hullsong.live.streams.icecast_reading import Block
from hullsong.live.streams.icecast_replays import Landmarks
from hullsong.live.streams.saving import Saver
from hullsong.live.streams.timing import Place, after_gap, corrected
from hullsong.live.streams.web import THREAD_NAME, StreamError, Web
from hullsong.live.trouble import Trouble

# A burst is over when audio has come no faster than real time for this long.
SETTLE_S = 0.7
# Packets that arrive within this time are written together, which takes less of the processor.
GATHER_S = 0.2
# Audio may arrive this late without a gap in it.
LATE_S = 1.5
STALL_S = 15.0
_BURST_GAIN_S = 0.2
_LONGEST_BURST_S, _MOST_BURST_SAMPLES = 60, 1 << 24
_QUEUED_BLOCKS = 256


class _Inbox:
    """A thread decodes the blocks, so that waiting for one can time out."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._queue: Queue[Block | Exception] = Queue(_QUEUED_BLOCKS)
        self._returned: Block | Exception | None = None
        self._is_closed = False
        self._thread = threading.Thread(None, self._fill, THREAD_NAME, [blocks], daemon=True)
        self._thread.start()

    def first(self) -> Block:
        if (block := self.next_within(STALL_S)) is not None:
            return block
        raise self._returned if isinstance(self._returned, Exception) else StreamError(NOT_A_STREAM)

    def next_within(self, wait_s: float) -> Block | None:
        """None if there is none, or if the stream has ended."""
        try:
            self._returned = self._returned or self._queue.get(timeout=max(0, wait_s))
        except Empty:
            return None
        if isinstance(block := self._returned, Exception):
            return None
        self._returned = None
        return block

    def put_back(self, block: Block) -> None:
        self._returned = block

    def close(self) -> None:
        self._is_closed = True
        with suppress(Empty):
            while True:
                self._queue.get_nowait()
        self._thread.join(STALL_S)

    def _fill(self, blocks: Iterator[Block]) -> None:
        try:
            for block in blocks:
                if self._is_closed:
                    return
                self._queue.put(block)
        except Exception as error:
            with suppress(Full):
                self._queue.put(error, block=not self._is_closed)


class IcecastFollower:
    """It outlives connections. `follow` ends only by an exception."""

    def __init__(self, web: Web, saver: Saver, trouble: Trouble) -> None:
        self._web, self._saver, self._trouble = web, saver, trouble
        self._landmarks = Landmarks(saver)

    def follow(self, blocks: Iterator[Block]) -> NoReturn:
        inbox = _Inbox(blocks)
        try:
            burst = _burst(inbox.first(), inbox, SETTLE_S)
            place, middle = self._place_of_first(burst), len(burst) // 2
            # Each half leaves a landmark, as a replay may stop short of the burst's end.
            for half in filter(None, (burst[:middle], burst[middle:])):
                place = self._save(half, place)
            while True:
                place = self._save_next(inbox, place)
        finally:
            self._web.hang_up()
            inbox.close()

    def _place_of_first(self, burst: list[Block]) -> Place:
        if place := self._landmarks.place_of(burst):
            return place
        place = after_gap(observed_s := _observed_start_s(burst), self._saver.end_s)
        overlap_s = float(place.start_s) - observed_s
        if not 0 < overlap_s < _duration_s(burst) + LATE_S:
            return place
        # Where the content cannot tell a replay, the clock decides.
        replayed_s = min(overlap_s, float(_duration_s(self._landmarks.featureless_start(burst))))
        rate_hz = burst[0].audio.rate_hz
        return Place(place.start_s - Fraction(round(replayed_s * rate_hz), rate_hz), place.start_s)

    def _save_next(self, inbox: _Inbox, counted: Place) -> Place:
        first = inbox.first()
        if counted.start_s < self._saver.end_s:  # A replay is late, but leaves no gap.
            return self._save([first], counted)
        is_late = _observed_start_s([first]) > counted.start_s + LATE_S
        # Late audio may be a backlog on the network, which then catches up without a gap.
        blocks = _burst(first, inbox, SETTLE_S if is_late or first.follows_damage else GATHER_S)
        observed_s = _observed_start_s(blocks)
        if first.follows_damage:
            self._trouble.note_once(
                "rubbish", "Parts of the stream are not audio, and are skipped."
            )
            return self._save(blocks, after_gap(observed_s, self._saver.end_s))
        place = corrected(counted, observed_s, LATE_S, first.audio.rate_hz)
        if place.start_s > counted.start_s:
            self._trouble.note_once("late", "The stream paused or ran slow: it has a gap.")
        return self._save(blocks, place)

    def _save(self, blocks: list[Block], place: Place) -> Place:
        """Return the place of what follows."""
        (start_s, run_began_s), frames_before = place, self._saver.saved_frames
        next_place = Place(start_s + _duration_s(blocks), run_began_s)
        self._landmarks.add(blocks[-1], next_place)
        for _, alike in groupby((block.audio for block in blocks), lambda audio: audio.form):
            audio = concatenated(list(alike))
            self._saver.write(start_s, audio.samples, audio.rate_hz, run_began_s)
            start_s += audio.duration_s
        if self._saver.saved_frames > frames_before:
            self._trouble.clear()
        return next_place


def _burst(first: Block, inbox: _Inbox, settle_s: float) -> list[Block]:
    """Gather blocks for as long as they come faster than real time."""
    blocks, elapsed_s, samples = [first], float(first.audio.duration_s), 0
    best_start_s, deadline_s = first.arrived_s - elapsed_s, time.monotonic() + settle_s
    while elapsed_s < _LONGEST_BURST_S and samples < _MOST_BURST_SAMPLES:
        if (block := inbox.next_within(deadline_s - time.monotonic())) is None:
            break
        if block.follows_damage or block.arrived_s > blocks[-1].arrived_s + LATE_S:
            inbox.put_back(block)
            break
        blocks.append(block)
        elapsed_s += float(block.audio.duration_s)
        samples += block.audio.samples.size
        if block.arrived_s - elapsed_s < best_start_s - _BURST_GAIN_S:
            best_start_s, deadline_s = block.arrived_s - elapsed_s, time.monotonic() + settle_s
    return blocks


def _observed_start_s(blocks: list[Block]) -> float:
    """No block arrives before it was recorded, so the one that was delayed least tells the time."""
    starts_s, elapsed_s = [], 0.0
    for block in blocks:
        elapsed_s += float(block.audio.duration_s)
        starts_s.append(block.arrived_s - elapsed_s)
    return min(starts_s)


def _duration_s(blocks: list[Block]) -> Fraction:
    return sum((block.audio.duration_s for block in blocks), Fraction(0))
