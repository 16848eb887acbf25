"""The work that can wait until no audio does. Each call does one short piece of it."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hullsong.ais import traffic
from hullsong.ais.reading import DAY_S
from hullsong.db import detector_store, noise_store
from hullsong.db.arrival_store import Stage, forget_arrivals
from hullsong.errors import HullsongError
from hullsong.index.ingest.detecting import update_on_clips
from hullsong.index.noise.update import update_block
from hullsong.index.store import Store
from hullsong.live.addresses import scheme_of
from hullsong.live.alerts import highest_stage
from hullsong.live.retention import delete_old_audio
from hullsong.live.site_watch import SiteWatch

NOISE_EVERY_S, TIDY_EVERY_S = 300.0, 3600.0
# New audio and AIS outdate a noise block until this long after its start.
_SETTLED_AFTER_S = noise_store.BLOCK_S + noise_store.REACH_S + traffic.REACH_S


class Chores:
    """For one site. Whoever asks for the newest noise blocks meanwhile works them out."""

    def __init__(self, store: Store, watch: SiteWatch, keep_days: float | None) -> None:
        self._store, self._watch, self._keep_days = store, watch, keep_days
        self._noise_due_s = self._tidy_due_s = 0.0

    def do_one(self) -> bool:
        steps: tuple[Callable[[], bool], ...] = (
            self._score_earlier_clips,
            self._tidy,
            self._update_noise,
            self._watch.index_earlier_audio,
        )
        return any(step() for step in steps)

    def _score_earlier_clips(self) -> bool:
        if not (clip_ids := self._watch.unscored_ids):
            return False
        with self._store.database.reading() as session:
            names = detector_store.detector_names(session)
        for name in names:
            with suppress(HullsongError):  # `hullsong detect` says why one cannot be run.
                update_on_clips(self._store, name, self._watch.site.id, clip_ids)
        self._watch.unscored_ids = []
        return True

    def _update_noise(self) -> bool:
        if time.monotonic() < self._noise_due_s:
            return False
        database, site_id = self._store.database, self._watch.site.id
        with database.reading() as session:
            starts_s = [s for id_, s in noise_store.outdated_blocks(session) if id_ == site_id]
        if starts_s and starts_s[0] + _SETTLED_AFTER_S < self._watch.until_s:
            update_block(database, site_id, starts_s[0])
            return True
        if highest_stage(self._store) == Stage.NOISE:
            for start_s in starts_s:
                update_block(database, site_id, start_s)
            self._watch.check(Stage.NOISE, time.time() - self._watch.ais_wait_s)
        self._noise_due_s = time.monotonic() + NOISE_EVERY_S
        return True

    def _tidy(self) -> bool:
        if time.monotonic() < self._tidy_due_s:
            return False
        with self._store.database.writing() as session:
            forget_arrivals(session, time.time() - DAY_S)
        for feed in self._watch.audio:
            if self._keep_days and scheme_of(feed.address):
                folder, keep_s = Path(feed.folder.root), self._keep_days * DAY_S
                if delete_old_audio(self._store, self._watch.site.id, folder, keep_s, time.time()):
                    return True
        self._tidy_due_s = time.monotonic() + TIDY_EVERY_S
        return True
