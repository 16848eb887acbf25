"""Drop the recordings whose files have gone, and warn of the others that are missing."""

from collections.abc import Sequence, Set
from pathlib import Path

from hullsong.db.recording_store import delete_recordings
from hullsong.index.files import missing
from hullsong.index.store import Store


def prune(
    store: Store, places: Sequence[Path], present_ids: Set[int], *, drop_deleted: bool
) -> tuple[int, list[str]]:
    """Return how many deleted recordings were dropped, and any warning.

    With no places, it looks everywhere. A recording that another was moved onto always goes.
    """
    with store.database.reading() as session:
        gone = missing.missing_under(session, places, present_ids)
        # Only after indexing, as two files may have swapped names.
        overwritten = missing.overwritten(session, gone)
    # One that has only changed is kept, so that indexing it can carry its reviews over.
    deleted = {row for row in gone if drop_deleted and missing.is_deleted(row)}
    if dropped := deleted.union(overwritten):
        with store.writing() as session:
            delete_recordings(session, [row.id for row in dropped])
    if not (kept := [row for row in gone if row not in dropped]):
        return len(deleted), []
    why = ", and --prune keeps what is changed or may be unplugged" if drop_deleted else ""
    return len(deleted), [f"{missing.in_words(kept)}{why}: {missing.REMEDY}."]
