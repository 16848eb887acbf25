"""Turn a stream's bytes into samples. FFmpeg gets the bytes, and opens nothing itself."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np

from hullsong.audio.formats.base import SEAM_S
from hullsong.audio.opening import MAX_RATE_HZ, MIN_RATE_HZ
from hullsong.audio.sound import Samples
from hullsong.live.streams.web import StreamError

NOT_A_STREAM = "The server sends something that is neither HLS nor audio: check the address."
_OPTIONS = {
    "format_whitelist": "aac,ac3,eac3,flac,loas,matroska,mov,mp3,mpegts,ogg,wav",
    "protocol_whitelist": "none",
}
# These have no stamps of their own.
COUNTED_FORMATS = ("aac", "ac3", "eac3", "loas", "mp3")
_MOST_SEGMENT_SAMPLES = 1 << 26
_SILENCE = 1e-6


@dataclass(frozen=True)
class Audio:
    """The samples are (frames, channels)."""

    samples: Samples
    rate_hz: int

    @property
    def duration_s(self) -> Fraction:
        return Fraction(len(self.samples), self.rate_hz)

    @property
    def form(self) -> tuple[int, int]:
        return self.rate_hz, self.samples.shape[1]

    @property
    def is_silent(self) -> bool:
        """Only the second half is judged, as a codec smears earlier sound into the first."""
        return bool(np.ptp(self.samples[len(self.samples) // 2 :], axis=0).max() < _SILENCE)


def concatenated(parts: list[Audio]) -> Audio:
    return Audio(np.concatenate([part.samples for part in parts]), parts[0].rate_hz)


@contextmanager
def open_stream(
    file: Any, options: Mapping[str, str] | None = None, format_name: str | None = None
) -> Iterator[av.AudioStream]:
    try:
        container = av.open(
            file,
            "r",
            format_name,
            container_options={**_OPTIONS, **(options or {})},
            metadata_errors="replace",
        )
        with container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise StreamError(NOT_A_STREAM)
            yield container.streams.audio[0]
    except (av.FFmpegError, ValueError):
        raise StreamError(NOT_A_STREAM) from None


def packets_of(stream: Any) -> Iterator[Any]:
    """An empty packet is left out, because it would end the decoder."""
    return (packet for packet in stream.container.demux(stream) if packet.size)


class PacketDecoder:
    def __init__(self, codec: Any) -> None:
        self._codec = codec
        self._input: object = None
        self._to_float = av.AudioResampler("flt")

    def decode(self, packet: Any) -> list[Audio] | None:
        """None if the packet is damaged."""
        try:
            parts = [self._audio_of(frame) for frame in self._codec.decode(packet) if frame.samples]
        except (av.FFmpegError, ValueError):
            return None
        return parts if all(MIN_RATE_HZ <= part.rate_hz <= MAX_RATE_HZ for part in parts) else None

    def _audio_of(self, frame: av.AudioFrame) -> Audio:
        if (given := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._input:
            self._input, self._to_float = given, av.AudioResampler("flt")
        frame.pts = None
        (packed,) = self._to_float.resample(frame)
        channels = packed.layout.nb_channels
        samples = np.frombuffer(bytes(packed.planes[0]), np.float32, packed.samples * channels)
        return Audio(samples.reshape(-1, channels), frame.sample_rate)


class Piece(NamedTuple):
    """Unbroken audio, so far into its segment."""

    offset_s: Fraction
    audio: Audio


@dataclass(frozen=True)
class DecodedSegment:
    """`stamp_s` is the first sample's place in the stream, if the format tells."""

    pieces: list[Piece]
    stamp_s: float | None

    @property
    def duration_s(self) -> Fraction:
        return self.pieces[-1].offset_s + self.pieces[-1].audio.duration_s


class SegmentDecoder:
    """One decoder serves consecutive segments, because each packet overlaps the one before."""

    def __init__(self) -> None:
        self._settings: object = None
        self._decoder: PacketDecoder | None = None

    def decode(self, content: bytes, declared_s: float) -> DecodedSegment:
        with open_stream(io.BytesIO(content)) as stream:
            is_stamped = stream.container.format.name not in COUNTED_FORMATS
            decoder, pieces = self._decoder_for(stream.codec_context), _Pieces(declared_s)
            for packet in packets_of(stream):
                stamp_s = None if packet.pts is None else float(packet.pts * packet.time_base)
                # A bare packet lacks the demuxer's order to skip the start of every segment.
                pieces.add(decoder.decode(av.Packet(bytes(packet))), stamp_s)
        if 2 * pieces.damaged_packets >= pieces.packets or not pieces.runs:
            raise StreamError(NOT_A_STREAM)
        joined = [Piece(offset_s, concatenated(parts)) for offset_s, parts in pieces.runs]
        return DecodedSegment(joined, pieces.first_stamp_s if is_stamped else None)

    def _decoder_for(self, given: Any) -> PacketDecoder:
        settings = (given.name, given.extradata, given.sample_rate, given.layout.name)
        if self._decoder is None or settings != self._settings:
            codec: Any = av.CodecContext.create(given.name, "r")
            codec.extradata, codec.sample_rate = given.extradata, given.sample_rate
            codec.layout = given.layout
            self._settings, self._decoder = settings, PacketDecoder(codec)
        return self._decoder


class _Pieces:
    """Starts a piece where packets are damaged or missing, or where the format changes."""

    def __init__(self, declared_s: float) -> None:
        self.runs: list[tuple[Fraction, list[Audio]]] = []
        self.packets = self.damaged_packets = self._samples = 0
        self.first_stamp_s: float | None = None
        self._declared_s, self._end_s, self._is_broken = declared_s, Fraction(0), True

    def add(self, parts: list[Audio] | None, stamp_s: float | None) -> None:
        if not self.packets:
            self.first_stamp_s = stamp_s
        self.packets += 1
        if parts is None:
            self.damaged_packets += 1
            self._is_broken = True
        if parts and stamp_s is not None and self.first_stamp_s is not None:
            self._skip_to(stamp_s - self.first_stamp_s)
        for part in parts or ():
            if self._is_broken or part.form != self.runs[-1][1][0].form:
                self.runs.append((self._end_s, []))
            self.runs[-1][1].append(part)
            self._end_s, self._is_broken = self._end_s + part.duration_s, False
            self._samples += part.samples.size
        if self._samples > _MOST_SEGMENT_SAMPLES:
            raise StreamError("A segment holds too much audio.")

    def _skip_to(self, offset_s: float) -> None:
        least_s = 0 if self._is_broken else SEAM_S
        if self._end_s + least_s < offset_s < self._declared_s:
            self._end_s = max(self._end_s, Fraction(round(offset_s * 1000), 1000))
            self._is_broken = True
