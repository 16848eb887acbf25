"""The passages that an archive has audio for."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
from sqlalchemy import ColumnElement, bindparam, func, select
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import Floats
from hullsong.ais.passages import Approach, find_approaches
from hullsong.ais.tracks import MAX_GAP_S, split_runs
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.audio.levels import total_db
from hullsong.audio.sensitivity import full_scale_db
from hullsong.db.ais_store import load_track, waters_of
from hullsong.db.expressions import among
from hullsong.db.tables import ClipRow, ContactRow, RecordingRow, ReviewRow, SiteRow, VesselRow
from hullsong.index.clips.levels import calibrated_blocks, level_unit
from hullsong.records.results import Passage, to_time
from hullsong.taxonomy.vessels import label_of

_END_S = ClipRow.start_s + ClipRow.duration_s
_CONTACTS = (
    select(ContactRow.clip_id)
    .join_from(ContactRow, ClipRow)
    .join_from(ClipRow, RecordingRow)
    .where(RecordingRow.dataset.is_(None))
)
_HEARD = (
    _CONTACTS.add_columns(ClipRow.start_s, _END_S, ContactRow.range_km, RecordingRow.simulated)
    .add_columns(ClipRow.review_id, ClipRow.band_levels)
    .where(RecordingRow.site_id == bindparam("site"), ContactRow.mmsi == bindparam("mmsi"))
    .where(ClipRow.start_s.between(bindparam("from_s"), bindparam("to_s")))
    .order_by(ClipRow.start_s)
)


def list_passages(
    session: Session, only: Collection[tuple[int, int]] | None = None
) -> list[Passage]:
    """In order of closest approach. `only` keeps those with one of these (clip id, MMSI) pairs."""
    if only is None:
        return _list(session, None)
    wanted = defaultdict(list)
    for clip_id, mmsi in only:
        wanted[mmsi].append(clip_id)
    return _list(session, wanted, among(ClipRow.id, list({clip_id for clip_id, _ in only})))


def passages_during(session: Session, site_id: int, from_s: float, to_s: float) -> list[Passage]:
    """Those of a site that have some audio in the span."""
    is_during = ClipRow.start_s.between(from_s - MAX_CLIP_S, to_s)
    return [
        each
        for each in _list(session, None, RecordingRow.site_id == site_id, is_during)
        if from_s <= each.end.timestamp() and each.start.timestamp() <= to_s
    ]


def _list(
    session: Session, wanted: dict[int, list[int]] | None, *clauses: ColumnElement[bool]
) -> list[Passage]:
    """Each vessel's track is worked through only around the clips that meet the clauses."""
    pair = RecordingRow.site_id, ContactRow.mmsi
    spans = _CONTACTS.with_only_columns(*pair, func.min(ClipRow.start_s), func.max(_END_S))
    rows = session.execute(spans.where(*clauses).group_by(*pair)).all()
    known = select(VesselRow).where(among(VesselRow.mmsi, [row[1] for row in rows]))
    vessels = {vessel.mmsi: vessel for vessel in session.scalars(known)}
    sites = {site.id: site for site in session.scalars(select(SiteRow))}
    passages: list[Passage] = []
    for site_id, mmsi, from_s, to_s in rows:
        if wanted is None or mmsi in wanted:
            track = load_track(session, site_id, mmsi)
            points = _during(track, np.array([from_s]), np.array([to_s]))
            clip_ids = None if wanted is None else wanted[mmsi]
            passages += _passages(session, sites[site_id], vessels[mmsi], points, clip_ids)
    return sorted(passages, key=lambda passage: (passage.closest, passage.mmsi, passage.site))


def _during(points: Floats, from_s: Floats, to_s: Floats) -> Floats:
    """The unbroken parts of a track that meet any of the spans.

    A report more is kept on each side, by which a wild fix at the edge is known.
    """
    time_s = points[:, 0]
    firsts = np.flatnonzero(np.diff(time_s, prepend=-np.inf) > MAX_GAP_S)
    lasts = np.flatnonzero(np.diff(time_s, append=np.inf) > MAX_GAP_S)
    begun = np.searchsorted(np.sort(from_s), time_s[lasts], "right")
    is_met = begun > np.searchsorted(np.sort(to_s), time_s[firsts])
    is_kept = np.pad(np.repeat(is_met, lasts - firsts + 1), 1)
    return points[is_kept[:-2] | is_kept[1:-1] | is_kept[2:]]


def _passages(
    session: Session, site: SiteRow, vessel: VesselRow, points: Floats, only: list[int] | None
) -> Iterator[Passage]:
    if (waters := waters_of(site)) is None or not len(points):
        return
    heard = _Heard(session, site, vessel, points[0, 0] - MAX_CLIP_S, points[-1, 0])
    is_wanted = np.full(len(heard.ids), True) if only is None else np.isin(heard.ids, only)
    points = _during(points, heard.start_s[is_wanted], heard.end_s[is_wanted])
    for run in split_runs(points, waters.position) if len(points) else ():
        for approach in find_approaches(run, waters.near_km):
            if is_wanted[rows := heard.during(approach)].any():
                yield heard.passage(approach, rows)


class _Heard:
    """The clips of a site that have one vessel in range, in order of time."""

    def __init__(
        self, session: Session, site: SiteRow, vessel: VesselRow, from_s: float, to_s: float
    ) -> None:
        self._session, self._site, self._vessel = session, site, vessel
        bounds = {"site": site.id, "mmsi": vessel.mmsi, "from_s": from_s, "to_s": to_s}
        rows = session.connection().execute(_HEARD, bounds).all()
        *numbers, self._review_ids, self._packed = list(zip(*rows, strict=True)) or [()] * 7
        ids, self.start_s, self.end_s, self._range_km, self._simulated = np.array(numbers, float)
        self.ids, self._offsets_db = ids.astype(int), full_scale_db(site.sensitivity)

    def during(self, approach: Approach) -> np.typing.NDArray[np.intp]:
        span_s = approach.start_s - MAX_CLIP_S, approach.end_s
        rows = np.arange(*self.start_s.searchsorted(span_s, "right"))
        return rows[self.end_s[rows] > approach.start_s]

    def passage(self, approach: Approach, rows: np.typing.NDArray[np.intp]) -> Passage:
        ids, vessel = self.ids[rows], self._vessel
        levels_db = calibrated_blocks([self._packed[row] for row in rows], self._offsets_db)
        return Passage.model_validate(
            vars(vessel)
            | vars(approach)
            | {
                "site": self._site.name,
                "label": label_of(vessel.type),
                "start": to_time(round(approach.start_s)),
                "closest": to_time(round(approach.closest_s)),
                "end": to_time(round(approach.end_s)),
                "clips": len(ids),
                "clip_id": int(ids[np.lexsort((ids, self._range_km[rows]))[0]]),
                "clip_ids": sorted(ids.tolist()),
                "level_unit": level_unit(self._site),
                "peak_level_db": round(max(float(np.max(total_db(db))) for db in levels_db), 2),
                "reviewed_as": self._verdicts({self._review_ids[row] for row in rows} - {None}),
                "simulated": vessel.simulated or bool(self._simulated[rows].any()),
            }
        )

    def _verdicts(self, review_ids: set[int]) -> list[str]:
        reviews = (self._session.get_one(ReviewRow, each) for each in review_ids)
        return sorted({label for review in reviews for label in review.labels})
