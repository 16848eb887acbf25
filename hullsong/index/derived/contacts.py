"""Join clips to the stored AIS: which vessels were in range, and what they then said they were."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.ais.particulars import VesselHistory
from hullsong.ais.tracks import Track
from hullsong.ais.traffic import REACH_S, Contact, Traffic, Waters
from hullsong.db import Session, clip_store
from hullsong.db.ais_store import day_of, load_heard_s, load_tracks
from hullsong.db.site_store import Deployment, Site
from hullsong.db.vessel_store import load_histories

_Contacts = Sequence[dict[str, Any]] | None


@dataclass
class _Loaded:
    """The vessels that were heard on some days since a time. A track is worked out when needed."""

    waters: Waters
    revision: int
    days: tuple[int, int]
    since_s: float
    points: dict[int, Floats]
    heard_s: Floats
    tracks: dict[int, Track] = field(default_factory=dict)
    histories: dict[int, VesselHistory] = field(default_factory=dict)

    def keep_tracks_of(self, older: "_Loaded") -> None:
        if older.waters == self.waters:
            self.tracks = {
                mmsi: track
                for mmsi, track in older.tracks.items()
                if mmsi in self.points
                and self.points[mmsi].tobytes() == older.points[mmsi].tobytes()
            }

    def traffic(self, from_s: float, to_s: float) -> Traffic:
        """Of the vessels that were heard in the span."""
        tracks = {}
        for mmsi, points in self.points.items():
            first = points[:, 0].searchsorted(from_s)
            if first < len(points) and points[first, 0] <= to_s:
                if mmsi not in self.tracks:
                    self.tracks[mmsi] = Track.from_points(points, self.waters.position)
                tracks[mmsi] = self.tracks[mmsi]
        return Traffic(self.waters, tracks, self.heard_s)

    def with_particulars(self, near: list[Contact] | None, at_s: float) -> _Contacts:
        if near is None or any(self._is_mistakable(each.mmsi, at_s) for each in near):
            return None
        return [vars(each) | vars(self.histories[each.mmsi].at(at_s)) for each in near]

    def _is_mistakable(self, mmsi: int, at_s: float) -> bool:
        """Two vessels that share an MMSI have one history, which cannot say which is which."""
        if day_of(at_s) not in self.histories[mmsi].disputed_days:
            return False
        return Traffic(self.waters, self.tracks, self.heard_s).is_shared(mmsi, at_s)


class Joiner:
    """Keeps each site's latest traffic, which neighbouring recordings share."""

    def __init__(self) -> None:
        self._loaded: dict[int, _Loaded] = {}

    @contextmanager
    def forgetting_on_failure(self) -> Iterator[None]:
        """A write that is rolled back leaves its AIS revision to the next, whose AIS may differ."""
        try:
            yield
        except BaseException:
            self._loaded.clear()
            raise

    def join(self, session: Session, site: Site, from_s: float, to_s: float) -> None:
        """Store the contacts of the site's clips that start in the span."""
        during = clip_store.starting_in(site.id, from_s, to_s) & clip_store.IS_JOINED_TO_AIS
        clips = clip_store.load_levels(session, during)
        start_s = np.array([clip.start_s for clip in clips], float)
        end_s = start_s + [clip.duration_s for clip in clips]
        contacts: dict[int, _Contacts] = {}
        for deployment, rows in site.split_by_deployment(start_s):
            found = self._contacts(session, site, deployment, start_s[rows], end_s[rows])
            contacts.update(zip([clips[row].id for row in rows], found, strict=True))
        if contacts:
            clip_store.store_contacts(session, _changed(session, contacts))

    def _contacts(
        self, session: Session, site: Site, deployment: Deployment, start_s: Floats, end_s: Floats
    ) -> list[_Contacts]:
        if (waters := site.waters(deployment)) is None or deployment.ais_kept_km is None:
            return [None for _ in start_s]
        span_s = float(start_s.min()) - REACH_S, float(end_s.max()) + REACH_S
        loaded = self._load(session, site, waters, *span_s)
        found = loaded.traffic(*span_s).join(start_s, end_s)
        if new := {each.mmsi for near in found for each in near or ()} - loaded.histories.keys():
            loaded.histories |= load_histories(session, site.id, new, loaded.days[0])
        return list(map(loaded.with_particulars, found, ((start_s + end_s) / 2).tolist()))

    def _load(
        self, session: Session, site: Site, waters: Waters, from_s: float, to_s: float
    ) -> _Loaded:
        older, days = self._loaded.get(site.id), (day_of(from_s), day_of(to_s))
        key = waters, site.ais_revision, days
        if older and (older.waters, older.revision, older.days) == key and older.since_s <= from_s:
            return older
        points = load_tracks(session, site.id, *days, since_s=from_s)
        loaded = _Loaded(*key, from_s, points, load_heard_s(session, site.id, *days))
        if older:
            loaded.keep_tracks_of(older)
        self._loaded[site.id] = loaded
        return loaded


def _changed(session: Session, contacts: dict[int, _Contacts]) -> dict[int, _Contacts]:
    """Leave out the clips that have these contacts already."""
    clips, stored = clip_store.with_ids(list(contacts)), defaultdict[int, dict[int, Any]](dict)
    for row in clip_store.load_contacts(session, clips):
        stored[row.clip_id][row.mmsi] = row._asdict()
    counts = clip_store.load_vessel_counts(session, clips)

    def is_stored(clip_id: int, near: _Contacts) -> bool:
        rows, count = stored[clip_id], None if near is None else len(near)
        return (counts[clip_id], len(rows)) == (count, count or 0) and all(
            each.items() <= rows.get(each["mmsi"], {}).items() for each in near or ()
        )

    return {id_: near for id_, near in contacts.items() if not is_stored(id_, near)}
