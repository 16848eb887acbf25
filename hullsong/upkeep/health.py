"""Whether an archive's database answers."""

from hullsong.db.clip_store import has_clips
from hullsong.db.database import explained
from hullsong.errors import HullsongError
from hullsong.index.store import Store


def ping(store: Store) -> None:
    """An archive that has yet to be made is well."""
    if not store.exists:
        return
    # An open connection goes on reading a file that was deleted, or whose drive has gone.
    with explained(store.backend):
        if not store.backend.exists():
            raise HullsongError(f"The database {store.backend.name} has gone: put it back.")
    with store.database.reading() as session:
        has_clips(session)
