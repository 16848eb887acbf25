"""Fetch one HLS media playlist again and again, and the segments that it lists."""

import time

import httpx

from hullsong.live.streams.playlists import (
    MOST_PLAYLIST_BYTES,
    Resource,
    Segment,
    parse_playlist,
    text_of,
)
from hullsong.live.streams.web import GoneError, StreamError, Web, joined, read_body

MOST_SEGMENT_BYTES = 1 << 26


class HlsSource:
    def __init__(self, web: Web, url: httpx.URL, response: httpx.Response, body: bytes) -> None:
        self._web, self._url, self._body = web, url, body
        self._initialisation: tuple[Resource, bytes] | None = None
        self.playlist = parse_playlist(text_of(body))
        self._keep(response, body)

    def reload(self) -> None:
        """A playlist that lists a whole day is costly, so an unchanged one is not sent or read."""
        headers = {"If-None-Match": self._etag} if self._etag else None
        with self._web.open(self._url, headers) as response:
            body = read_body(response.iter_bytes(), MOST_PLAYLIST_BYTES)
        self._keep(response, self._body if response.status_code == 304 else body)

    def media_of(self, segment: Segment) -> bytes:
        if segment.is_missing:
            raise GoneError("The playlist marks a segment as missing.")
        return self._fetch(segment.media)

    def initialisation_of(self, segment: Segment, is_stale: bool) -> bytes:
        """What fragmented MP4 needs before each segment. A restarted server may keep its name."""
        if segment.initialisation is None:
            return b""
        if (
            is_stale
            or not self._initialisation
            or self._initialisation[0] != segment.initialisation
        ):
            self._initialisation = segment.initialisation, self._fetch(segment.initialisation)
        return self._initialisation[1]

    def _keep(self, response: httpx.Response, body: bytes) -> None:
        self.fetched_s, self._base = time.time(), response.url
        etag = response.headers.get("etag", "")
        self._etag = etag if etag.isascii() else ""
        if body != self._body:
            self.playlist, self._body = parse_playlist(text_of(body)), body

    def _fetch(self, resource: Resource) -> bytes:
        first, count = resource.byte_range or (0, 0)
        headers = {"Range": f"bytes={first}-{first + count - 1}"} if count else None
        with self._web.open(joined(self._base, resource.reference), headers) as response:
            body = read_body(response.iter_bytes(), MOST_SEGMENT_BYTES)
        if not body:
            raise StreamError("A segment is empty.")
        return body[first : first + count] if count and response.status_code == 200 else body
