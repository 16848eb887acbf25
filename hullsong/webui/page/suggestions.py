"""Queries to offer a newcomer."""

from hullsong.archive import Archive
from hullsong.records.results import Status

_BY_AIS = (
    "ship faster than 12 knots",
    "cargo ship or tanker within 2 km",
    "two or more ships",
    "ships with source level above 185 dB",
    "ships louder than their class",
    "vessels heard without AIS",
)
_BY_SOUND = ("humpback song", "outboard motor, not rain", "snapping shrimp", "sonar pings")
_BY_ANSWER = ("heard as a vessel", "needs review", "loudest in the 63 Hz band")


def example_queries(archive: Archive, status: Status) -> list[str]:
    """Return queries to suggest. One with conditions is offered only if it has a hit here."""
    if not status.clips:
        return []
    has_ais = any(site.clips_with_vessels for site in status.sites)
    conditional = (*_BY_AIS, *_BY_ANSWER) if has_ais else _BY_ANSWER
    is_simulated = all(site.simulated for site in status.sites)
    by_sound = ["rain", "wind and waves"] if is_simulated else _BY_SOUND
    return [*by_sound, *(query for query in conditional if archive.search(query, top=1).hits)]
