"""A recording and all that derives from it, stored in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from hullsong.audio.clips import Clip, cut_clips
from hullsong.audio.levels import Decibels, shipping_level_db
from hullsong.db.embedding_store import delete_recordings
from hullsong.db.review_store import carry_reviews, link_reviews, note_place
from hullsong.db.tables import ClipRow, RecordingRow, SiteRow
from hullsong.index.clips.levels import packed_levels
from hullsong.index.ingest.backfill import clip_ids_of
from hullsong.index.ingest.embedder import Embedder
from hullsong.index.ingest.infer import ClipOutputs
from hullsong.index.ingest.joining import Joiner
from hullsong.index.ingest.labeller import Labeller
from hullsong.index.ingest.options import clock_of
from hullsong.index.ingest.plan import Plan
from hullsong.index.ingest.sites import DEFAULT_SITE, site_named
from hullsong.index.store import Store
from hullsong.records.results import Skipped, TimeRead, to_time

# Another machine or version may round the same audio's levels differently.
_SAME_LEVEL_DB = 0.01


@dataclass
class Tally:
    added: int = 0
    updated: int = 0
    unchanged_ids: set[int] = field(default_factory=set)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    times_read: list[TimeRead] = field(default_factory=list)
    # For each site that gained or changed recordings, the earliest of their starts.
    earliest_s: dict[int, float] = field(default_factory=dict)

    def caution(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


class RecordingWriter:
    def __init__(self, embedder: Embedder, labeller: Labeller | None) -> None:
        self.embedder, self.labeller = embedder, labeller
        self.tally = Tally()
        self._joiner = Joiner()

    @classmethod
    def with_models_of(cls, store: Store) -> Self:
        """Those that the archive now uses, which must be there to load."""
        embedder, stored = Embedder(store, None), store.classifier_for(None, None)
        embedder.model.encoder()
        return cls(embedder, Labeller(store.database, stored) if stored else None)

    def add(self, session: Session, plan: Plan, heard: Sequence[ClipOutputs]) -> None:
        """In place of this content cut otherwise, and of whatever the path held before."""
        sha256, channel = plan.digest.sha256, plan.cutting.channel
        cut = cut_clips(plan.recording, plan.cutting)
        clips = [
            {
                "offset_s": clip.offset_s,
                "duration_s": clip.duration_s,
                "start_s": _start_s(clip),
                "shipping_level_dbfs": shipping_level_db(each.band_levels_dbfs),
                "band_levels": packed_levels(each.band_levels_dbfs),
            }
            for clip, each in zip(cut, heard, strict=True)
            if each.band_levels_dbfs is not None
        ]
        levels_dbfs = {c.offset_s: h.band_levels_dbfs for c, h in zip(cut, heard, strict=True)}
        self._make_way(session, plan, levels_dbfs)
        row = RecordingRow(
            site_id=plan.site_id or self._default_site(session),
            sha256=sha256,
            rate_hz=plan.recording.rate_hz,
            duration_s=plan.recording.duration_s,
            simulated=plan.recording.simulated,
            **vars(plan.cutting),
        )
        self._place(session, row, plan)
        session.execute(insert(ClipRow).values(recording_id=row.id), clips)
        clip_ids = clip_ids_of(session, row.id)
        self.embedder.store(session, clip_ids, heard)
        if self.labeller:
            self.labeller.store(session, clip_ids, heard)
        link_reviews(session, sha256, channel)
        note_place(session, sha256, row.path)
        self._joiner.join(session, row.id, session.get_one(SiteRow, row.site_id))
        self.tally.added += 1

    def update(self, session: Session, row: RecordingRow, plan: Plan) -> None:
        """The same audio under another name, clock or site."""
        row.site_id = plan.site_id or row.site_id
        if Path(row.path).name == plan.path.name:  # Then its other channels' times hold too.
            channels = update(RecordingRow).filter_by(sha256=row.sha256, path=row.path)
            session.execute(channels.values(path=str(plan.path)))
        note_place(session, row.sha256, str(plan.path))
        if plan.clock != clock_of(row):
            self._note_lost_labels(row)
        if plan.recording.start is None and plan.clock == clock_of(row):
            row.path = str(plan.path)  # A new name with no time in it keeps the old time.
        else:
            self._place(session, row, plan)
            pairs = zip(
                clip_ids_of(session, row.id), cut_clips(plan.recording, plan.cutting), strict=True
            )
            session.execute(update(ClipRow), [{"id": i, "start_s": _start_s(c)} for i, c in pairs])
        self._joiner.join(session, row.id, session.get_one(SiteRow, row.site_id))
        self.tally.updated += 1

    def _make_way(
        self, session: Session, plan: Plan, levels_dbfs: Mapping[float, Decibels | None]
    ) -> None:
        """`levels_dbfs` gives the new clips' band levels by offset, which tell their audio."""

        def is_unchanged(clip: ClipRow) -> bool:
            new, old = levels_dbfs.get(clip.offset_s), np.frombuffer(clip.band_levels, "<f4")
            return (
                new is not None
                and new.shape == old.shape
                and np.allclose(new, old, rtol=0, atol=_SAME_LEVEL_DB, equal_nan=True)
            )

        sha256 = plan.digest.sha256
        is_replaced = (RecordingRow.sha256 == sha256) | (RecordingRow.path == str(plan.path))
        earlier = select(RecordingRow).filter_by(channel=plan.cutting.channel).where(is_replaced)
        for old in session.scalars(earlier).all():
            self._note_lost_labels(old)
            if old.sha256 != sha256 and (left := carry_reviews(session, old, sha256, is_unchanged)):
                self.tally.caution(
                    f"The audio under {left:,} of the reviews on {plan.path.name} has changed: "
                    "they are kept, but label nothing until that audio is indexed again."
                )
            delete_recordings(session, [old.id])

    def _note_lost_labels(self, row: RecordingRow) -> None:
        if row.dataset:
            self.tally.caution(f"Index {row.dataset} again with --dataset to restore its labels.")

    def _default_site(self, session: Session) -> int:
        if other := session.scalar(select(SiteRow.name).where(SiteRow.lat.is_not(None))):
            self.tally.caution(
                f'New recordings went to the site "{DEFAULT_SITE}", which has no AIS: if they are '
                f'from "{other}", index them again with --site.'
            )
        return site_named(session).id

    def _place(self, session: Session, row: RecordingRow, plan: Plan) -> None:
        start, clock = plan.recording.start, plan.clock
        row.path = str(plan.path)
        row.zone, row.name_pattern, row.shift_s = clock.zone, clock.name_pattern, clock.shift_s
        row.start_s = start.timestamp() if start else None
        row.utc_offset_s = offset.total_seconds() if start and (offset := start.utcoffset()) else 0
        session.add(row)
        session.flush()
        self.tally.warnings += plan.recording.warnings
        self.tally.times_read.append(TimeRead(path=row.path, start=to_time(row.start_s)))
        if row.start_s is not None:
            earliest_s = self.tally.earliest_s
            earliest_s[row.site_id] = min(earliest_s.get(row.site_id, row.start_s), row.start_s)


def _start_s(clip: Clip) -> float | None:
    return clip.start.timestamp() if clip.start else None
