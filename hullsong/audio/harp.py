"""The segment table of a HARP recorder's `.x.wav` file."""

import struct
from datetime import datetime

_HEAD_BYTES = 56
_SEGMENT_BYTES = 32
_COUNT_OFFSET = 36
_SEGMENT = struct.Struct("<6BHI")  # Year to second, milliseconds, byte offset.


def read_segment_table(chunk: bytes, channels: int) -> list[tuple[datetime, int]]:
    """Each segment's clock time and its byte offset in the file. ValueError if damaged."""
    # Version 2 adds a float32 for each channel to the head and to each segment.
    extra_bytes = 4 * channels if chunk[:1] in (b"\x02", b"2") else 0
    table = []
    try:
        (count,) = struct.unpack_from("<H", chunk, _COUNT_OFFSET)
        for number in range(count):
            offset = _HEAD_BYTES + extra_bytes + number * (_SEGMENT_BYTES + extra_bytes)
            year, month, day, hour, minute, second, milliseconds, byte_offset = (
                _SEGMENT.unpack_from(chunk, offset)
            )
            time = datetime(2000 + year % 100, month, day, hour, minute, second)  # noqa: DTZ001
            table.append((time.replace(microsecond=1000 * milliseconds), byte_offset))
    except struct.error as error:
        raise ValueError("the table ends early") from error
    return table
