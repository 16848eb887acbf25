"""Real HLS and Icecast servers on 127.0.0.1, which send what they are given when they are told.

with HlsServer(rate_hz=8000, segment_s=2) as server:
    start_recording(server.url)
    server.wait_for_listener()    # A first recording starts at the live edge.
    server.publish(samples)       # As many segments as the samples fill.
"""

import base64
import io
import socket
import struct
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np

from tests.live.receiver import wait_until

DEADLINE_S = 30.0
_FRAGMENTED = {
    "movflags": "empty_moov+default_base_moof+frag_discont+skip_trailer",
    "avoid_negative_ts": "disabled",
}


class _Sink(io.RawIOBase):
    def __init__(self):
        self.content = b""

    def writable(self):
        return True

    def write(self, content):
        self.content += bytes(content)
        return len(content)

    def take(self):
        content, self.content = self.content, b""
        return content


class Encoder:
    """Encodes one unbroken stream, part by part. Samples are (frames,) or (frames, channels)."""

    def __init__(self, container, codec, rate_hz, channels=1, options=None):
        self._sink, self._rate_hz, self._frames = _Sink(), rate_hz, 0
        self._layout = {1: "mono", 2: "stereo", 4: "quad"}[channels]
        self._container = av.open(
            self._sink, "w", container, container_options={"flush_packets": "1", **(options or {})}
        )
        self.stream = self._container.add_stream(codec, rate_hz, layout=self._layout)
        self.stream.bit_rate = min(4 * rate_hz, 96_000) * channels
        if codec == "aac":  # Substituted noise would decode differently after a restart.
            self.stream.options = {"aac_pns": "0", "aac_coder": "fast"}
        self._container.start_encoding()

    def packets(self, samples):
        packed = np.ascontiguousarray(samples, np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(packed, "flt", self._layout)
        frame.sample_rate, frame.time_base = self._rate_hz, Fraction(1, self._rate_hz)
        frame.pts, self._frames = self._frames, self._frames + frame.samples
        return self.stream.encode(frame)

    def mux(self, packets):
        self._container.mux(packets)
        return self._sink.take()

    def encode(self, samples):
        return self.mux(self.packets(samples))

    def finish(self):
        self._container.mux(self.stream.encode(None))
        self._container.close()
        return self._sink.take()


class _Server:
    """`files` maps a path to its body, and `redirects` maps one to another address."""

    path = "/"

    def __init__(self, login=None):
        self.login, self.port = login, 0
        self.files, self.redirects = {}, {}
        self.requests, self.logins_seen = Counter(), set()
        self._changed, self._is_stalled = threading.Condition(), False
        self._connections, self._http = set(), None
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return self.url_of(self.path)

    def url_of(self, path):
        return f"http://{self.login + '@' if self.login else ''}127.0.0.1:{self.port}{path}"

    def start(self):
        """After `stop`, this listens on the same port again."""
        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._http.owner, self.port = self, self._http.server_address[1]
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        if self._http:
            self._http.shutdown()
            self._http.server_close()
            self._http = None
        self.drop()

    def drop(self):
        with self._changed:
            for connection in self._connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self._connections.clear()
            self._changed.notify_all()

    def stall(self):
        """Keep connections open, and send nothing until `resume`."""
        self._is_stalled = True

    def resume(self):
        with self._changed:
            self._is_stalled = False
            self._changed.notify_all()

    def _wait(self, handler, condition=lambda: True):
        """False if the connection was dropped meanwhile."""
        with self._changed:
            self._changed.wait_for(
                lambda: (
                    handler.connection not in self._connections
                    or (not self._is_stalled and condition())
                )
            )
            return handler.connection in self._connections

    def _answer(self, handler, path):
        body = self.files.get(path)
        handler.reply(404 if body is None else 200, body or b"")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        owner = self.server.owner
        with owner._changed:
            if owner._http is self.server:
                owner._connections.add(self.connection)
        with suppress(OSError):
            super().handle()
        with owner._changed:
            owner._connections.discard(self.connection)

    def do_GET(self):
        owner, path = self.server.owner, self.path.partition("?")[0]
        login = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
        owner.logins_seen.add(login)
        owner.requests[path] += 1
        if not owner._wait(self):
            self.close_connection = True
        elif owner.login and login != owner.login:
            self.reply(401)
        elif path in owner.redirects:
            self.reply(302, Location=owner.redirects[path])
        else:
            owner._answer(self, path)

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@dataclass(frozen=True)
class HlsSegment:
    content: bytes
    duration_s: float
    start_s: float | None = None
    tags: tuple[str, ...] = ()


class HlsServer(_Server):
    """`kind` is "ts", "aac" or "mp4". With `start_s`, a Unix time, segments are dated from then.

    A segment holds whole AAC packets of 1,024 samples, and the audio is delayed by one packet.
    """

    path = "/live/stream.m3u8"

    def __init__(
        self, rate_hz=8000, channels=1, *, segment_s=2.0, kind="ts", window=6, start_s=None, **more
    ):
        self.segment_s, self.kind, self.window = segment_s, kind, window
        self.header_tags, self.has_ended, self.polls = [], False, 0
        self._listed, self._sequence = [], 0
        super().__init__(**more)
        self.restart_encoder(rate_hz, channels, start_s)

    def restart_encoder(self, rate_hz, channels=1, start_s=None):
        self.rate_hz, self.next_start_s, self._packets = rate_hz, start_s, []
        self._encoder = Encoder("adts", "aac", rate_hz, channels)

    def restart_numbers(self):
        with self._changed:
            self._listed, self._sequence = [], 0

    def encode(self, samples):
        """The segments that the samples complete. None is listed until it is given to `add`."""
        self._packets += self._encoder.packets(samples)
        count, segments = max(1, round(self.segment_s * self.rate_hz / 1024)), []
        while len(self._packets) >= count:
            packets, self._packets = self._packets[:count], self._packets[count:]
            duration_s = count * 1024 / self.rate_hz
            segments.append(HlsSegment(self._mux(packets), duration_s, self.next_start_s))
            self.next_start_s = self.next_start_s and self.next_start_s + duration_s
        return segments

    def publish(self, samples):
        segments = self.encode(samples)
        self.add(*segments)
        return segments

    def add(self, *segments):
        """A segment that is added twice is a repeat under a new number."""
        with self._changed:
            for segment in segments:
                self.files[f"/live/{self._sequence}.{self.kind}"] = segment.content
                self.files.pop(f"/live/{self._sequence - 2 * self.window}.{self.kind}", None)
                self._listed = [*self._listed, segment][-self.window :]
                self._sequence += 1

    def add_rubbish(self, in_place_of=None):
        segment = in_place_of or HlsSegment(b"", self.segment_s)
        self.add(replace(segment, content=np.random.default_rng(self._sequence).bytes(5000)))

    def wait_for_listener(self):
        """Return when a listener has dealt with the playlist as it is now."""
        polls = self.polls
        wait_until(lambda: self.polls >= polls + 2, "the playlist to be polled")

    def playlist(self):
        first = self._sequence - len(self._listed)
        lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{max(1, round(self.segment_s))}"]
        lines += [f"#EXT-X-MEDIA-SEQUENCE:{first}", *self.header_tags]
        if self.kind == "mp4":
            lines.append('#EXT-X-MAP:URI="init.mp4"')
        for sequence, segment in enumerate(self._listed, first):
            lines += segment.tags
            if segment.start_s:
                date = datetime.fromtimestamp(segment.start_s, UTC)
                lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{date.isoformat(timespec='milliseconds')}")
            lines += [f"#EXTINF:{segment.duration_s:.6f},", f"{sequence}.{self.kind}"]
        return "\n".join([*lines, "#EXT-X-ENDLIST" if self.has_ended else ""]).encode()

    def _mux(self, packets):
        container, options = {
            "ts": ("mpegts", {}),
            "aac": ("adts", {}),
            "mp4": ("mp4", _FRAGMENTED),
        }[self.kind]
        with av.open(file := io.BytesIO(), "w", container, container_options=options) as output:
            stream = output.add_stream_from_template(self._encoder.stream)
            for packet in packets:
                packet.stream = stream
                packet.pts = packet.dts = packet.pts + 1024
                output.mux(packet)
        content = file.getvalue()
        if self.kind != "mp4":
            return content
        fragment = content.index(b"moof") - 4
        self.files["/live/init.mp4"] = content[:fragment]
        return content[fragment:]

    def _answer(self, handler, path):
        if path != self.path:
            return super()._answer(handler, path)
        with self._changed:
            body = self.playlist()
            self.polls += 1
        return handler.reply(200, body)


_ICECAST_KINDS = {
    "mp3": ("mp3", "libmp3lame", {"id3v2_version": "0", "write_xing": "0"}),
    "aac": ("adts", "aac", {}),
    "opus": ("ogg", "libopus", {"page_duration": "100000"}),
    "flac": ("ogg", "flac", {"page_duration": "100000"}),
}


class IcecastServer(_Server):
    """`kind` is "wav" (16 bits), "mp3", "aac", "opus" or "flac".

    A new listener gets the header, and the last `burst` things that were sent, as a replay.
    """

    path = "/mount"

    def __init__(self, rate_hz=8000, channels=1, *, kind="wav", burst=0, **more):
        self.kind, self.burst, self._recent, self._outboxes = kind, burst, [], []
        self._encoder = None
        super().__init__(**more)
        self.restart_encoder(rate_hz, channels)

    def restart_encoder(self, rate_hz, channels=1):
        """In Ogg, this starts the next link of a chain."""
        if self._encoder:
            self.send_bytes(self._encoder.finish())
        if self.kind == "wav":
            form = (1, channels, rate_hz, 2 * rate_hz * channels, 2 * channels, 16)
            fields = (b"RIFF", 0, b"WAVEfmt ", 16, *form, b"data", 0)
            self.header = struct.pack("<4sI8sIHHIIHH4sI", *fields)
        else:
            container, codec, options = _ICECAST_KINDS[self.kind]
            self._encoder = Encoder(container, codec, rate_hz, channels, options)
            self.header = self._encoder.mux([])
        self.send_bytes(self.header)
        self._recent = []

    def encode(self, samples):
        if self._encoder:
            return self._encoder.encode(samples)
        return np.rint(np.clip(samples * 32768, -32768, 32767)).astype("<i2").tobytes()

    def publish(self, samples):
        self.send_bytes(content := self.encode(samples))
        return content

    def send_bytes(self, content):
        with self._changed:
            self._recent = [*self._recent, content][-self.burst :] if self.burst else []
            for outbox in self._outboxes:
                outbox.append(content)
            self._changed.notify_all()

    def drop(self):
        with self._changed:
            self._outboxes = []
            super().drop()

    def wait_for_listener(self):
        wait_until(lambda: self._outboxes, "a listener")

    def _answer(self, handler, path):
        if path != self.path:
            return super()._answer(handler, path)
        handler.close_connection = True
        with self._changed:
            outbox = [b"HTTP/1.0 200 OK\r\n\r\n", self.header, *self._recent]
            self._outboxes.append(outbox)
        try:
            while self._wait(handler, lambda: outbox):
                handler.wfile.write(outbox.pop(0))
        finally:
            with self._changed:
                self._outboxes = [each for each in self._outboxes if each is not outbox]
        return None
