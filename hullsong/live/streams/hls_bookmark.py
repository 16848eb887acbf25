"""Where an HLS stream has been saved up to, and the time of its next segment."""

import hashlib
from fractions import Fraction
from typing import NamedTuple

from pydantic import BaseModel, Field

from hullsong.audio.formats.base import SEAM_S
from hullsong.live.streams.decoding import DecodedSegment
from hullsong.live.streams.playlists import Segment
from hullsong.live.streams.timing import Place, after_gap, corrected

_REMEMBERED_SEGMENTS = 400
# Some playlists round durations and dates to a second.
_ROUNDING_S = 0.5


class Arrival(NamedTuple):
    """A segment's start by the wall clock, and how far that may be from the truth."""

    start_s: float
    slack_s: float


class SavedSegment(BaseModel):
    digest: str
    place: Place
    end_s: Fraction
    end_stamp_s: float | None
    shortfall_s: float


class Bookmark(BaseModel):
    """It is stored before a segment is saved. The saved files tell how much of that one is done.

    `sequence`, `name` and `digest` are of the last segment that was saved or passed over.
    """

    sequence: int
    name: str | None = None
    digest: str | None = None
    saved: SavedSegment | None = None
    # Since `saved`: whether the stream broke for an unknown time, and how much it listed in vain.
    is_broken: bool = False
    skipped_s: float = 0.0
    # For each recent segment's digest, whether it was silent.
    seen: dict[str, bool] = Field(default_factory=dict)

    def move_to(self, segment: Segment, digest: str | None) -> None:
        self.sequence, self.name, self.digest = segment.sequence, name_of(segment), digest

    def is_repeat(self, segment: Segment, digest: str) -> bool:
        """Silent segments can be alike byte for byte, and still be new."""
        if digest not in self.seen:
            return False
        if self.seen[digest] and segment.dated_s and self.saved:
            return segment.dated_s + segment.duration_s / 2 + _ROUNDING_S < self.saved.end_s
        return not self.seen[digest]

    def remember(self, digest: str, decoded: DecodedSegment) -> None:
        self.seen[digest] = all(piece.audio.is_silent for piece in decoded.pieces)
        if len(self.seen) > _REMEMBERED_SEGMENTS:
            del self.seen[next(iter(self.seen))]

    def add(self, segment: Segment, digest: str, decoded: DecodedSegment, place: Place) -> None:
        self.move_to(segment, digest)
        self.remember(digest, decoded)
        duration_s, stamp_s = decoded.duration_s, decoded.stamp_s
        shortfall_s = segment.duration_s - float(duration_s)
        self.is_broken, self.skipped_s = False, 0.0
        self.saved = SavedSegment(
            digest=digest,
            place=place,
            end_s=place.start_s + duration_s,
            end_stamp_s=None if stamp_s is None else stamp_s + float(duration_s),
            shortfall_s=shortfall_s if shortfall_s > _ROUNDING_S else 0.0,
        )

    def place_of(
        self, segment: Segment, decoded: DecodedSegment, arrival: Arrival, saved_end_s: Fraction
    ) -> Place:
        observed_s, saved = segment.dated_s or arrival.start_s, self.saved
        if saved is None or saved.end_s < saved_end_s or segment.is_discontinuous:
            return after_gap(observed_s, saved_end_s)
        counted, rate_hz = (
            Place(saved.end_s, saved.place.run_began_s),
            decoded.pieces[0].audio.rate_hz,
        )
        if segment.dated_s:
            if self.is_broken or self.skipped_s:
                return after_gap(observed_s, saved_end_s)
            return corrected(counted, observed_s, _ROUNDING_S, rate_hz)
        if (missing_s := self._missing_s(saved, decoded.stamp_s, arrival)) is None:
            return after_gap(observed_s, saved_end_s)
        if missing_s:
            counted = after_gap(float(saved.end_s) + missing_s, saved.end_s)
        return corrected(counted, observed_s, arrival.slack_s, rate_hz)

    def _missing_s(
        self, saved: SavedSegment, stamp_s: float | None, arrival: Arrival
    ) -> float | None:
        """Stamps tell best, but they mean nothing if they jump by more than can have passed."""
        listed_s = saved.shortfall_s + self.skipped_s
        if stamp_s is not None and saved.end_stamp_s is not None:
            jump_s = stamp_s - saved.end_stamp_s
            passed_s = max(listed_s, arrival.start_s - float(saved.end_s))
            if SEAM_S < jump_s <= passed_s + min(arrival.slack_s, 10.0):
                return jump_s
            if abs(jump_s) <= SEAM_S and not self.is_broken:
                return 0.0
        return None if self.is_broken else listed_s


def digest_of(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def name_of(segment: Segment) -> str:
    """A segment's address may hold a password, so only its digest is stored."""
    return digest_of(segment.name.encode())
