"""Read HLS playlists (RFC 8216), and the small texts that point to a stream."""

import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from hullsong.live.streams.web import StreamError

MOST_PLAYLIST_BYTES = 1 << 23
_BAD_PLAYLIST = "The playlist cannot be read."
_ATTRIBUTE = re.compile(r'([A-Z0-9-]{1,40})=(?:"([^"]*)"|([^,]*))')
# Orcasound's latest.txt holds the Unix time that names the folder of its current stream.
_LATEST_FOLDER = re.compile(r"\d{10}")
_LONGEST_SEGMENT_S = 3600.0
# A date outside these bounds comes from a clock that was never set. Times only go forward, so one
# far in the future would spoil all that follow.
_EARLIEST_S, _FURTHEST_AHEAD_S = 946_684_800, 30 * 86_400


class Resource(NamedTuple):
    """`byte_range` is the first byte and the count, if only a part is meant."""

    reference: str
    byte_range: tuple[int, int] | None = None


@dataclass(frozen=True, slots=True)
class Segment:
    sequence: int
    media: Resource
    initialisation: Resource | None
    duration_s: float
    dated_s: float | None
    is_discontinuous: bool
    is_missing: bool

    @property
    def name(self) -> str:
        """A query is left out, because it may hold a token that changes."""
        return f"{self.media.reference.partition('?')[0]} {self.media.byte_range}"


@dataclass
class Playlist:
    first_sequence: int = 0
    target_s: float = 0.0
    has_ended: bool = False
    segments: list[Segment] = field(default_factory=list)

    def numbered(self, sequence: int) -> Segment | None:
        position = sequence - self.first_sequence
        return self.segments[position] if 0 <= position < len(self.segments) else None

    def after(self, sequence: int) -> list[Segment]:
        return self.segments[max(0, sequence + 1 - self.first_sequence) :]


def text_of(body: bytes) -> str:
    return body.decode("utf-8-sig", "replace").strip()


def is_text_about_stream(head: bytes) -> bool:
    return bool(re.match(r"#EXTM3U|https?://|\d{10}$", text_of(head)))


def pointer_in(text: str) -> str | None:
    """Where a master playlist, Icecast's .m3u or Orcasound's latest.txt says that the audio is."""
    if _LATEST_FOLDER.fullmatch(text):
        return f"hls/{text}/live.m3u8"
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if "#EXT-X-STREAM-INF" in text:
        return _best_variant(lines)
    if "#EXT-X-" in text:
        return None
    return next((line for line in lines if not line.startswith("#")), None)


def _best_variant(lines: list[str]) -> str:
    """Audio that is listed apart is preferred, and otherwise the highest bit rate."""
    renditions = [_attributes(line) for line in lines if line.startswith("#EXT-X-MEDIA:")]
    audio = [each for each in renditions if each.get("TYPE") == "AUDIO" and each.get("URI")]
    if audio:
        return max(audio, key=lambda each: each.get("DEFAULT") == "YES")["URI"]
    variants, bandwidth = [], None
    for line in lines:
        if line.startswith("#EXT-X-STREAM-INF:"):
            bandwidth = _attributes(line).get("BANDWIDTH", "")
        elif bandwidth is not None and not line.startswith("#"):
            variants.append((int(bandwidth[:15]) if bandwidth.isdecimal() else 0, line))
            bandwidth = None
    if not variants:
        raise StreamError(_BAD_PLAYLIST)
    return max(variants, key=lambda variant: variant[0])[1]


def parse_playlist(text: str) -> Playlist:
    if not text.startswith("#EXTM3U") or "#EXT-X-STREAM-INF" in text:
        raise StreamError(_BAD_PLAYLIST)
    parser = _Parser()
    try:
        for line in filter(None, map(str.strip, text.splitlines())):
            if line.startswith("#"):
                parser.read_tag(*line.partition(":")[::2])
            else:
                parser.read_segment(line)
    except ValueError:
        raise StreamError(_BAD_PLAYLIST) from None
    return parser.playlist


class _Parser:
    def __init__(self) -> None:
        self.playlist = Playlist()
        self._tags: dict[str, str] = {}
        self._initialisation: Resource | None = None
        self._next_dated_s: float | None = None
        self._next_byte = 0

    def read_tag(self, tag: str, value: str) -> None:
        if tag == "#EXT-X-MEDIA-SEQUENCE" and not self.playlist.segments:
            self.playlist.first_sequence = int(value)
        elif tag == "#EXT-X-TARGETDURATION":
            self.playlist.target_s = _duration_s(value)
        elif tag == "#EXT-X-ENDLIST":
            self.playlist.has_ended = True
        elif tag == "#EXT-X-KEY" and _attributes(value).get("METHOD") != "NONE":
            raise StreamError("The stream is encrypted: give the address of one that is not.")
        elif tag == "#EXT-X-MAP":
            given = _attributes(value)
            byte_range = _byte_range(given.get("BYTERANGE"), 0)
            self._initialisation = Resource(given.get("URI", ""), byte_range)
        else:
            self._tags[tag] = value

    def read_segment(self, reference: str) -> None:
        tags, self._tags = self._tags, {}
        if "#EXTINF" not in tags:
            return
        duration_s = _duration_s(tags["#EXTINF"].partition(",")[0])
        is_discontinuous = "#EXT-X-DISCONTINUITY" in tags
        dated_s = _dated_s(tags.get("#EXT-X-PROGRAM-DATE-TIME"))
        if dated_s is None and not is_discontinuous:
            dated_s = self._next_dated_s
        self._next_dated_s = dated_s and dated_s + duration_s
        if byte_range := _byte_range(tags.get("#EXT-X-BYTERANGE"), self._next_byte):
            self._next_byte = sum(byte_range)
        segment = Segment(
            self.playlist.first_sequence + len(self.playlist.segments),
            Resource(reference, byte_range),
            self._initialisation,
            duration_s,
            dated_s,
            is_discontinuous,
            is_missing="#EXT-X-GAP" in tags,
        )
        self.playlist.segments.append(segment)


def _attributes(text: str) -> dict[str, str]:
    return {name: quoted or plain for name, quoted, plain in _ATTRIBUTE.findall(text)}


def _duration_s(text: str) -> float:
    if not (math.isfinite(duration_s := float(text)) and 0 <= duration_s <= _LONGEST_SEGMENT_S):
        raise ValueError
    return duration_s


def _byte_range(text: str | None, next_byte: int) -> tuple[int, int] | None:
    if text is None:
        return None
    count, _, first = text.partition("@")
    return int(first or next_byte), int(count)


def _dated_s(text: str | None) -> float | None:
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(text or "")
        dated_s = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        if _EARLIEST_S < dated_s < time.time() + _FURTHEST_AHEAD_S:
            return dated_s
    return None
