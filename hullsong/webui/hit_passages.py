"""The passages behind a search's hits, where it asked about their levels."""

from collections.abc import Iterable

from hullsong.archive import Archive
from hullsong.records.conditions import PASSAGE_FIELDS
from hullsong.records.results import Hit, Passage, SearchResult


def passages_by_clip(
    archive: Archive, found: SearchResult, hits: Iterable[Hit]
) -> dict[int, list[Passage]]:
    """By the id of each hit's best clip. It is empty for any other search."""
    if found.count is not None or PASSAGE_FIELDS.isdisjoint(found.filters):
        return {}
    is_usable = found.filters.get("usable", True)
    return {
        hit.clip_id: [p for p in archive.passages(clip_id=hit.clip_id) if p.usable == is_usable]
        for hit in hits
    }
