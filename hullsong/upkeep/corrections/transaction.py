"""Make a correction in one transaction. A preview is the same transaction, rolled back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hullsong.db import Session, clip_store
from hullsong.db.database import before_commit
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.noise.update import update_noise
from hullsong.index.store import Store
from hullsong.progress import Progress
from hullsong.records.library import Change
from hullsong.upkeep.corrections.consequences import Snapshot, add_consequences

# Enough for another small correction to end, and too little for a page to seem stuck.
_PATIENCE_S = 2.0


class _PreviewedError(Exception):
    pass


@contextmanager
def alone(store: Store) -> Iterator[None]:
    """Hold the archive against other runs, or refuse if one has it."""
    if not store.exists:
        raise NotFoundError("The archive has no sites or recordings: add some first.")
    due_s = time.monotonic() + _PATIENCE_S

    def while_waiting(_: Progress) -> None:
        if time.monotonic() > due_s:
            raise HullsongError(
                "The archive is busy with indexing or another change: try again when that is done."
            )

    with store.turn(while_waiting, alone=True):
        yield


@contextmanager
def correcting(
    store: Store, preview: bool, changed_ids: list[int], watched_ids: list[int]
) -> Iterator[tuple[Session, Change]]:
    """Yield a session to change the recordings in, and the Change to describe that in.

    What becomes of the labels and instruments of the watched recordings is added at the end.
    """
    change = Change(applied=not preview, recordings=len(changed_ids))
    with suppress(_PreviewedError), store.writing() as session:
        change.clips = clip_store.count_clips(session, clip_store.in_recordings(changed_ids))
        before = Snapshot.of(session, watched_ids)

        def once_joined_to_ais() -> None:
            add_consequences(change, before, Snapshot.of(session, watched_ids))
            if preview:
                raise _PreviewedError

        before_commit(session, once_joined_to_ais)
        yield session, change
    if not preview:
        update_noise(store.database)
