"""The part of the Python API that lists an archive's recordings, and corrects them."""

from collections.abc import Sequence

from hullsong.db.site_store import load_sites
from hullsong.errors import HullsongError
from hullsong.index.store import Store
from hullsong.paths import Paths, as_paths
from hullsong.records.library import Batch, Change, RecordingInfo
from hullsong.upkeep import batches
from hullsong.upkeep.corrections.clocks import correct_times
from hullsong.upkeep.corrections.merging import merge_sites
from hullsong.upkeep.corrections.removal import remove_selected
from hullsong.upkeep.corrections.selection import Selection
from hullsong.upkeep.corrections.sites import move_to_site, rename_site


class Library:
    """An archive's sites and their recordings, as `Archive.library`.

    A change is made wholly or not at all, and with `preview` it is only described. It is refused
    while another run holds the archive.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def batches(self, site: str | None = None) -> list[Batch]:
        """In order of site, then time."""
        if not self._store.exists:
            if site is not None:
                raise batches.no_site(site)
            return []
        with self._store.database.reading() as session:
            return batches.list_batches(session, self._store.folder, site)

    def batches_at(self, paths: Paths) -> list[Batch]:
        """Those that have a recording at or under one of the paths."""
        if not self._store.exists:
            return []
        with self._store.database.reading() as session:
            return batches.batches_at(session, self._store.folder, as_paths(paths))

    def batch(self, batch_id: int) -> Batch:
        """The id of any of its recordings finds it."""
        if not self._store.exists:
            raise batches.no_batch(batch_id)
        with self._store.database.reading() as session:
            group = batches.find_group(session, self._store.folder, batch_id)
            return batches.describe_batch(group, load_sites(session)[group.rows[0].site_id])

    def recordings(
        self, batch_id: int, *, limit: int | None = None, offset: int = 0
    ) -> list[RecordingInfo]:
        """In order of time, then path. `limit` and `offset` take a page of them."""
        if offset < 0 or (limit is not None and limit < 0):
            raise HullsongError("The limit or the offset is negative: give 0 or more.")
        if not self._store.exists:
            raise batches.no_batch(batch_id)
        page = slice(offset, None if limit is None else offset + limit)
        with self._store.database.reading() as session:
            group = batches.find_group(session, self._store.folder, batch_id)
            return batches.list_recordings(session, group, page)

    def rename_site(self, site: str, name: str, *, preview: bool = False) -> Change:
        """The name may not be another site's."""
        return rename_site(self._store, site, name, preview)

    def merge_sites(self, site: str, into: str, *, preview: bool = False) -> Change:
        """Give the second site the recordings, AIS and deployments of the first, which goes.

        Each recording keeps the position, depths, seabed and sensitivity that it has.
        """
        return merge_sites(self._store, site, into, preview)

    def correct_times(
        self,
        *,
        batch_id: int | None = None,
        recording_ids: Sequence[int] = (),
        timezone: str | None = None,
        clock_shift_s: float | None = None,
        preview: bool = False,
    ) -> Change:
        """Replace the zone, the clock shift or both. One that is left as None is kept."""
        chosen = Selection(batch_id, recording_ids)
        return correct_times(self._store, chosen, timezone, clock_shift_s, preview)

    def move_to_site(
        self,
        site: str,
        *,
        batch_id: int | None = None,
        recording_ids: Sequence[int] = (),
        preview: bool = False,
    ) -> Change:
        """They take the position, sensitivity and AIS of that site, which is made if it is new."""
        return move_to_site(self._store, Selection(batch_id, recording_ids), site, preview)

    def remove(
        self,
        *,
        batch_id: int | None = None,
        recording_ids: Sequence[int] = (),
        preview: bool = False,
    ) -> Change:
        """Forget the recordings. Their files and their reviews are kept."""
        return remove_selected(self._store, Selection(batch_id, recording_ids), preview)
