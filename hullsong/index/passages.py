"""The passages that an archive has audio for."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.ais.passages import find_approaches
from hullsong.ais.tracks import split_runs
from hullsong.ais.vessels import label_of
from hullsong.db.ais_store import load_track, waters_of
from hullsong.db.expressions import among
from hullsong.db.tables import ClipRow, ContactRow, RecordingRow, ReviewRow, SiteRow, VesselRow
from hullsong.index.levels import clip_levels_db, level_unit
from hullsong.index.results import Passage, to_time


def list_passages(session: Session, only: set[tuple[int, int]] | None = None) -> list[Passage]:
    """In order of closest approach. `only` keeps those with one of these (clip id, MMSI) pairs."""
    pairs = select(RecordingRow.site_id, ContactRow.mmsi).select_from(ContactRow).join(ClipRow)
    pairs = pairs.join(RecordingRow).where(RecordingRow.dataset.is_(None)).distinct()
    if only is not None:
        pairs = pairs.where(among(ContactRow.mmsi, list({mmsi for _, mmsi in only})))
    passages = [
        p
        for site_id, mmsi in session.execute(pairs).all()
        for p in _passages(
            session, session.get_one(SiteRow, site_id), session.get_one(VesselRow, mmsi), only
        )
    ]
    return sorted(passages, key=lambda passage: (passage.closest, passage.mmsi, passage.site))


def _passages(
    session: Session, site: SiteRow, vessel: VesselRow, only: set[tuple[int, int]] | None
) -> Iterator[Passage]:
    if (waters := waters_of(site)) is None:
        return
    heard = session.execute(
        select(ClipRow.id, ClipRow.start_s, ClipRow.duration_s, RecordingRow.simulated)
        .join(ContactRow)
        .join(RecordingRow)
        .where(RecordingRow.dataset.is_(None))
        .where(RecordingRow.site_id == site.id, ContactRow.mmsi == vessel.mmsi)
        .order_by(ContactRow.range_km, ClipRow.id)
    )
    ids, start_s, duration_s, simulated = np.array(heard.all(), float).T
    for run in split_runs(load_track(session, site.id, vessel.mmsi), waters.position):
        for approach in find_approaches(run, waters.near_km):
            during = (start_s <= approach.end_s) & (start_s + duration_s > approach.start_s)
            clip_ids = ids[during].astype(int).tolist()
            if any(only is None or (clip_id, vessel.mmsi) in only for clip_id in clip_ids):
                yield Passage.model_validate(
                    vars(vessel)
                    | vars(approach)
                    | {
                        "site": site.name,
                        "label": label_of(vessel.type),
                        "start": to_time(round(approach.start_s)),
                        "closest": to_time(round(approach.closest_s)),
                        "end": to_time(round(approach.end_s)),
                        "clips": len(clip_ids),
                        "clip_id": clip_ids[0],
                        "clip_ids": sorted(clip_ids),
                        "level_unit": level_unit(site),
                        **_as_heard(session, clip_ids),
                        "simulated": vessel.simulated or simulated[during].any(),
                    }
                )


def _as_heard(session: Session, clip_ids: list[int]) -> dict[str, object]:
    clips = select(ClipRow.id).where(among(ClipRow.id, clip_ids))
    levels_db = clip_levels_db(session, clips, None).values()
    reviews = ReviewRow.id.in_(clips.with_only_columns(ClipRow.review_id))
    verdicts = session.scalars(select(ReviewRow.labels).where(reviews))
    return {
        "peak_level_db": round(max(levels_db), 2),
        "reviewed_as": sorted({label for labels in verdicts for label in labels}),
    }
