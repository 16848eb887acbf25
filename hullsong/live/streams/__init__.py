"""Save HLS and Icecast streams as timed WAV files."""

from hullsong.live.streams.recording import record_stream
from hullsong.live.streams.web import check_stream_address

__all__ = ["check_stream_address", "record_stream"]
