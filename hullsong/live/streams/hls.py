"""Follow an HLS playlist, and save each of its segments once."""

import math
import threading
import time
from contextlib import suppress
from typing import NoReturn

from pydantic import ValidationError

from hullsong.live.streams.decoding import DecodedSegment, SegmentDecoder
from hullsong.live.streams.hls_bookmark import Arrival, Bookmark, digest_of, name_of
from hullsong.live.streams.hls_source import HlsSource
from hullsong.live.streams.playlists import Segment
from hullsong.live.streams.saving import Saver, StoppedError
from hullsong.live.streams.timing import Place
from hullsong.live.streams.web import GoneError, StreamError
from hullsong.live.trouble import Trouble

POLL_S = 0.8
# A stream has stalled after this long and two segments more.
STALL_S = 10.0
# A segment may be published this late, or its own length, without a gap in the audio.
LATE_S = 2.0
_TRIES = 4
# Among the newest segments, one that is not found may still be on its way to the server.
_NEWEST = 3
_NOTED_LEAD_S = 5.0
_NOTE = ".hls.json"


class HlsFollower:
    """It outlives connections. `follow` ends only by an exception."""

    def __init__(self, saver: Saver, stop: threading.Event, trouble: Trouble) -> None:
        self._saver, self._stop, self._trouble = saver, stop, trouble
        self._decoder = SegmentDecoder()
        self._bookmark: Bookmark | None = None
        self._began_s, self._heard_s = time.time(), time.monotonic()
        self._polled_s: float | None = None
        self._first_sequence = self._failures = 0
        # Whether the bookmark's segment may be half saved, and whether the server still has it.
        self._is_unfinished, self._is_verified = True, False

    def follow(self, source: HlsSource) -> NoReturn:
        bookmark = self._bookmark = self._bookmark or self._first_bookmark(source)
        self._is_verified = False
        while True:
            self._find_place(source, bookmark)
            self._save_new(source, bookmark)
            self._polled_s, self._first_sequence = source.fetched_s, source.playlist.first_sequence
            if source.playlist.has_ended and not source.playlist.after(bookmark.sequence):
                raise StreamError("The stream has ended.")
            if time.monotonic() - self._heard_s > STALL_S + 2 * source.playlist.target_s:
                raise StreamError("The stream has stalled: its playlist lists no new audio.")
            if self._stop.wait(POLL_S):
                raise StoppedError
            source.reload()

    def _first_bookmark(self, source: HlsSource) -> Bookmark:
        """With none stored, this is the live edge as it was when the recording began."""
        with suppress(ValidationError):
            return Bookmark.model_validate(self._saver.read_note(_NOTE))
        playlist, waited_s = source.playlist, source.fetched_s - self._began_s
        bookmark = Bookmark(sequence=playlist.first_sequence - 1)
        for segment in reversed(playlist.segments):
            if waited_s <= 0 or not self._trouble.problem or playlist.has_ended:
                bookmark.move_to(segment, None)
                break
            waited_s -= segment.duration_s
        self._store(bookmark)
        return bookmark

    def _find_place(self, source: HlsSource, bookmark: Bookmark) -> None:
        playlist = source.playlist
        listed = playlist.numbered(bookmark.sequence)
        if listed is None:
            is_lost = bool(playlist.segments) and playlist.first_sequence <= bookmark.sequence
        elif bookmark.name != name_of(listed) or playlist.first_sequence < self._first_sequence:
            is_lost = True
        elif self._is_unfinished or (not self._is_verified and playlist.after(listed.sequence)):
            is_lost = not self._resume(source, bookmark, listed)
        else:
            return
        if is_lost:
            self._find_by_content(source, bookmark)
        self._is_unfinished, self._is_verified = False, True

    def _resume(self, source: HlsSource, bookmark: Bookmark, segment: Segment) -> bool:
        """Decode the bookmark's segment again, and finish it. False if the server has another."""
        saved = bookmark.saved
        try:
            media = source.media_of(segment)
        except StreamError:
            self._failures += 1
            if self._failures < _TRIES:
                raise
            self._failures = 0
            return True
        self._failures, digest = 0, digest_of(media)
        if bookmark.digest not in (None, digest):
            return False
        if saved and saved.digest != digest:
            return True
        self._decoder = SegmentDecoder()
        if saved and (before := source.playlist.numbered(segment.sequence - 1)):
            with suppress(StreamError):  # A decoder needs the packets before to get a sample right.
                self._decode(source, before, source.media_of(before))
        with suppress(StreamError):
            decoded = self._decode(source, segment, media)
            bookmark.digest = digest
            bookmark.remember(digest, decoded)
            if saved:
                self._write(bookmark, decoded, saved.place)
        return True

    def _find_by_content(self, source: HlsSource, bookmark: Bookmark) -> None:
        """The numbers went back or the names changed: a cache is stale, or the server restarted."""
        for segment in reversed(source.playlist.segments[-_NEWEST:]):
            with suppress(StreamError):
                if (digest := digest_of(source.media_of(segment))) in bookmark.seen:
                    bookmark.move_to(segment, digest)
                    return
        bookmark.sequence, bookmark.is_broken = source.playlist.first_sequence - 1, True
        bookmark.name = bookmark.digest = None

    def _save_new(self, source: HlsSource, bookmark: Bookmark) -> None:
        new = source.playlist.after(bookmark.sequence)
        start_s = source.fetched_s - sum(segment.duration_s for segment in new)
        slack_s = self._slack_s(source)
        for position, segment in enumerate(new):
            if segment.sequence > bookmark.sequence + 1:
                self._trouble.note_once(
                    "missed", "Segments left the playlist unread: it has a gap."
                )
                bookmark.is_broken = True
            try:
                self._save(source, bookmark, segment, Arrival(start_s, slack_s))
            except StreamError as error:
                if self._stop.is_set():
                    raise StoppedError from None
                self._failures += 1
                is_gone = isinstance(error, GoneError) and position < len(new) - _NEWEST
                if not (is_gone or segment.is_missing or self._failures >= _TRIES):
                    return
                if segment is new[-1] and not source.playlist.has_ended:
                    return
                self._skip(bookmark, segment, None)
            self._failures, start_s = 0, start_s + segment.duration_s

    def _slack_s(self, source: HlsSource) -> float:
        """Only a segment that was seen to appear has a known time of arrival."""
        if self._polled_s is None:
            return math.inf
        target_s = source.playlist.target_s
        was_away = source.fetched_s - self._polled_s > POLL_S + LATE_S
        return max(LATE_S, target_s) + (target_s if was_away else 0)

    def _save(
        self, source: HlsSource, bookmark: Bookmark, segment: Segment, arrival: Arrival
    ) -> None:
        media = source.media_of(segment)
        if bookmark.is_repeat(segment, digest := digest_of(media)):
            self._trouble.note_once("repeat", "The stream repeats itself: each part is saved once.")
            bookmark.move_to(segment, digest)
            return
        if is_broken := bookmark.is_broken or bookmark.skipped_s > 0 or segment.is_discontinuous:
            self._decoder = SegmentDecoder()
        content = source.initialisation_of(segment, is_stale=is_broken) + media
        try:
            decoded = self._decoder.decode(content, segment.duration_s)
        except StreamError:
            self._skip(bookmark, segment, digest)
            return
        place = bookmark.place_of(segment, decoded, arrival, self._saver.end_s)
        if segment.dated_s and place.start_s > segment.dated_s + _NOTED_LEAD_S:
            words = "The stream's dates went back, so its audio is timed later than they say."
            self._trouble.note_once("dates", words)
        bookmark.add(segment, digest, decoded, place)
        self._write(bookmark, decoded, place)

    def _skip(self, bookmark: Bookmark, segment: Segment, digest: str | None) -> None:
        self._trouble.note_once("rubbish", "Segments that are missing or not audio are skipped.")
        bookmark.move_to(segment, digest)
        bookmark.skipped_s += segment.duration_s
        bookmark.is_broken |= segment.is_discontinuous

    def _decode(self, source: HlsSource, segment: Segment, media: bytes) -> DecodedSegment:
        content = source.initialisation_of(segment, is_stale=False) + media
        return self._decoder.decode(content, segment.duration_s)

    def _write(self, bookmark: Bookmark, decoded: DecodedSegment, place: Place) -> None:
        self._is_unfinished, frames_before = True, self._saver.saved_frames
        self._store(bookmark)
        for offset_s, audio in decoded.pieces:
            start_s = place.start_s + offset_s
            self._saver.write(start_s, audio.samples, audio.rate_hz, place.run_began_s)
        self._is_unfinished = False
        if self._saver.saved_frames > frames_before:
            self._heard_s = time.monotonic()
            self._trouble.clear()

    def _store(self, bookmark: Bookmark) -> None:
        self._saver.write_note(_NOTE, bookmark.model_dump())
