"""Label stored clips from stored AIS."""

from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from hullsong.ais.traffic import LONGEST_DOUBT_S, Contact, Traffic
from hullsong.db.ais_store import DAY_S, load_traffic, waters_of
from hullsong.db.tables import ClipRow, ContactRow, RecordingRow, SiteRow

# How far in time a report can bear on a clip.
_REACH_S = LONGEST_DOUBT_S + 600


class Joiner:
    """Keeps the last days' traffic, which neighbouring recordings share. Lives for one run."""

    def __init__(self) -> None:
        self._loaded: tuple[tuple[int, ...], Traffic] | None = None

    def join(self, session: Session, recording_id: int, site: SiteRow) -> None:
        if session.get_one(RecordingRow, recording_id).dataset:
            return
        ids = select(ClipRow.id).filter_by(recording_id=recording_id)
        session.execute(delete(ContactRow).where(ContactRow.clip_id.in_(ids)))
        clips = session.execute(ids.add_columns(ClipRow.start_s, ClipRow.duration_s)).all()
        start_s, duration_s = np.array([clip[1:] for clip in clips], float).T
        found: list[list[Contact] | None] = [None] * len(clips)
        if traffic := self._traffic(session, site, start_s.min(), (start_s + duration_s).max()):
            found = traffic.join(start_s, start_s + duration_s)
        counts, contacts = [], []
        for clip, near in zip(clips, found, strict=True):
            counts.append({"id": clip.id, "vessel_count": None if near is None else len(near)})
            contacts += [{"clip_id": clip.id, **asdict(contact)} for contact in near or ()]
        session.execute(update(ClipRow), counts)
        if contacts:
            session.execute(insert(ContactRow), contacts)

    def _traffic(
        self, session: Session, site: SiteRow, from_s: float, to_s: float
    ) -> Traffic | None:
        waters = waters_of(site)
        if waters is None or site.ais_kept_km is None or np.isnan(from_s):
            return None
        days = int((from_s - _REACH_S) // DAY_S), int((to_s + _REACH_S) // DAY_S)
        key = site.id, site.ais_revision, *days
        if self._loaded is None or self._loaded[0] != key:
            self._loaded = key, load_traffic(session, site.id, waters, *days)
        return self._loaded[1]


def join_again(
    session: Session, site: SiteRow, spans_s: Iterable[tuple[float, float]] | None
) -> None:
    """Every recording of the site that the spans can bear on; with None, all of them."""
    timed = (
        select(RecordingRow.start_s, RecordingRow.id)
        .join(ClipRow)
        .where(RecordingRow.site_id == site.id, ClipRow.start_s.is_not(None))
        .distinct()
    )
    statements = [timed]
    if spans_s is not None:
        statements = [
            timed.where(ClipRow.start_s.between(a - _REACH_S, b + _REACH_S)) for a, b in spans_s
        ]
    joiner = Joiner()
    starts_s = {id_: start_s or 0 for each in statements for start_s, id_ in session.execute(each)}
    for recording_id in sorted(starts_s, key=starts_s.__getitem__):
        joiner.join(session, recording_id, site)
