"""Store a recording, its clips and the models' outputs, all in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from hullsong.audio.clips import Clip
from hullsong.audio.levels import shipping_level_db
from hullsong.audio.recording import Recording
from hullsong.db import Session, clip_store, file_store, recording_store
from hullsong.db.level_store import store_levels
from hullsong.db.review_store import add_part, reviews_of
from hullsong.db.site_store import DEFAULT_SITE, ensure_site, load_sites, move_deployment_start
from hullsong.db.tables import RecordingRow, ReviewRow
from hullsong.errors import UnusableFileError
from hullsong.index.clips.labels import SLACK_S, bears_on
from hullsong.index.clips.levels import packed_levels
from hullsong.index.files.digests import is_provisional
from hullsong.index.ingest.models import Embedder, Labeller, store_new_states
from hullsong.index.ingest.options import clock_of
from hullsong.index.ingest.plan import Plan, duplicate
from hullsong.index.ingest.tasks import ClipOutputs, InferenceConfig
from hullsong.index.store import Store
from hullsong.records.results import Skipped, TimeRead, to_time


@dataclass
class Tally:
    """What became of the files of one run."""

    added: int = 0
    updated: int = 0
    unchanged_ids: set[int] = field(default_factory=set)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    times_read: list[TimeRead] = field(default_factory=list)
    # For each site that gained or changed recordings, the earliest of their starts.
    earliest_s: dict[int, float] = field(default_factory=dict)
    # What was done with some files, as the end of a sentence, and which files those were.
    notes: dict[str, list[Path]] = field(default_factory=dict)

    def note(self, path: Path, done: str) -> None:
        self.notes.setdefault(done, []).append(path)

    def all_warnings(self) -> list[str]:
        noted = [
            f"{first} and {len(rest):,} more were {done}." if rest else f"{first} was {done}."
            for done, (first, *rest) in self.notes.items()
        ]
        return [*noted, *self.warnings]

    def warn_once(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


class RecordingWriter:
    def __init__(self, embedder: Embedder, labeller: Labeller | None) -> None:
        self.embedder, self.labeller = embedder, labeller
        self.tally = Tally()
        # Where deployments now start that have followed a clock, as a site's id and a time.
        self._followed: set[tuple[int, float]] = set()

    @classmethod
    def with_models_of(cls, store: Store) -> Self:
        """Use the models that the archive now has, which must be there to load."""
        embedder, stored = Embedder(store, None), store.classifier_for(None, None)
        embedder.model.encoder()
        return cls(embedder, Labeller(store.database, stored) if stored else None)

    @property
    def config(self) -> InferenceConfig:
        classifier = self.labeller.stored if self.labeller else None
        return InferenceConfig(self.embedder.model, classifier, measures=True)

    def write(
        self, session: Session, plan: Plan, outputs: Sequence[ClipOutputs]
    ) -> dict[int, Clip]:
        """Clips whose audio is as it was keep their ids and reviews. The rest are replaced.

        Returns the clips that are new or have grown, by id.
        """
        pairs = list(zip(plan.clips, outputs, strict=True))
        kept_offsets_s = {clip.offset_s for clip, each in pairs if each.change != "new"}
        row, kept_ids = self._make_way(session, plan, kept_offsets_s)
        self._drop_outdone(session, plan)
        row.site_id = plan.site_id or self._default_site_id(session, plan)
        if plan.assumption:
            self.tally.note(plan.path, plan.assumption)
        row.sha256, row.dataset = plan.digest.sha256, None
        row.rate_hz, row.duration_s = plan.recording.rate_hz, plan.recording.duration_s
        row.simulated = plan.recording.simulated
        self._place(session, row, plan)

        new = [(clip, each) for clip, each in pairs if each.change == "new"]
        grown = {kept_ids[c.offset_s]: (c, each) for c, each in pairs if each.change == "grown"}
        clip_store.forget_outputs(session, list(grown))
        changes = [{"id": clip_id} | _columns(*pair) for clip_id, pair in grown.items()]
        clip_store.change_clips(session, changes)
        new_ids = clip_store.add_clips(session, row.id, [_columns(*pair) for pair in new])
        if kept_ids:
            _retime(session, row, plan)

        if fresh := dict(zip([*new_ids, *grown], [*new, *grown.values()], strict=True)):
            by_id = {clip_id: each for clip_id, (_, each) in fresh.items()}
            store_levels(session, {id_: each.levels for id_, each in by_id.items() if each.levels})
            store_new_states(session, by_id)
            self.embedder.store(session, by_id)
            if self.labeller:
                self.labeller.store(session, by_id)
        self.tally.added += 1
        return {clip_id: clip for clip_id, (clip, _) in fresh.items()}

    def update(self, session: Session, row: RecordingRow, plan: Plan) -> None:
        """Store the same audio under another name, clock or site."""
        was = row.site_id, row.start_s, clock_of(row)
        has_same_name = Path(row.path).name == plan.path.name
        # With the same name, its other channels' times hold too.
        recording_store.move_recording(session, row, str(plan.path), every_channel=has_same_name)
        start, site_id = plan.recording.start, plan.site_id or row.site_id
        # A new name with no time in it keeps the old time.
        keeps_its_time = start is None and plan.clock == clock_of(row)
        start_s = row.start_s if keeps_its_time else start and start.timestamp()
        is_retimed = not keeps_its_time and _has_other_times(session, row, plan)
        if has_changed := is_retimed or was != (site_id, start_s, plan.clock):
            recording_store.mark_recording(session, row)
        row.site_id = site_id
        if plan.clock != clock_of(row):
            self._note_lost_labels(row)
        if not keeps_its_time:
            self._place(session, row, plan)
        if has_changed and keeps_its_time:
            recording_store.mark_recording(session, row, needs_join=True)
        elif has_changed:
            _retime(session, row, plan)
        self.tally.updated += 1

    def _make_way(
        self, session: Session, plan: Plan, kept_offsets_s: set[float]
    ) -> tuple[RecordingRow, dict[float, int]]:
        """Delete what the new clips replace. Return the row to fill, and kept ids by offset."""
        sha256, channel = plan.digest.sha256, plan.channel
        same = recording_store.recording_with(session, sha256, channel)
        at_path = recording_store.recordings_at(session, str(plan.path), channel)
        row, kept_ids = RecordingRow(**vars(plan.cutting)), {}
        for old in filter(None, dict.fromkeys([same, *at_path, self._converted(session, plan)])):
            self._note_lost_labels(old)
            clips = clip_store.load_clips(session, clip_store.in_recording(old.id))
            offsets_s = kept_offsets_s if old.id == plan.earlier_id else set()
            kept = {clip.offset_s: clip.id for clip in clips if clip.offset_s in offsets_s}
            if old.sha256 != sha256:
                self._carry_reviews(session, old, plan, clips, kept)
                recording_store.release_copies_of(session, [old.id])
            if kept:
                row, kept_ids = old, kept
                recording_store.mark_recording(session, old)
                clip_store.delete_clips(session, [c.id for c in clips if c.offset_s not in kept])
            else:
                recording_store.delete_recordings(session, [old.id])
        if kept_ids.keys() != kept_offsets_s:
            raise UnusableFileError(plan.path, "another run changed its clips, so index it again")
        return row, kept_ids

    def _converted(self, session: Session, plan: Plan) -> RecordingRow | None:
        """The recording whose missing file a new one was made from."""
        if not (plan.is_new and plan.earlier_id):
            return None
        old = recording_store.load_recording(session, plan.earlier_id)
        if old and is_provisional(old.sha256):
            return old
        done = "found to hold the audio of a missing file, whose clips and reviews were kept"
        if old and old.start_s not in (None, _start_s(plan.recording)):
            done += ", but not its time: check the times, which may have been in the old header"
        self.tally.note(plan.path, done)
        return old

    def _drop_outdone(self, session: Session, plan: Plan) -> None:
        """Their reviews pass to the same audio in the new file."""
        if not plan.outdone:
            return
        rows = recording_store.load_recordings(session, list(plan.outdone))
        recording_store.delete_recordings(session, [row.id for row in rows])
        for row in rows:
            for review in reviews_of(session, row):
                review.sha256, review.channel = plan.digest.sha256, plan.channel
                review.offset_s = max(0, round(review.offset_s + plan.outdone[row.id], 6))
            reason = duplicate(Path(row.path), plan.path).reason
            file_store.store_skip(session, row.path, reason)
            self.tally.skipped.append(Skipped(path=row.path, reason=reason))
            self.tally.unchanged_ids.discard(row.id)
            self.tally.note(Path(row.path), "replaced by a longer or better copy of the same audio")

    def _carry_reviews(
        self,
        session: Session,
        old: RecordingRow,
        plan: Plan,
        clips: Sequence[Any],
        kept: Mapping[float, int],
    ) -> None:
        """A review passes to the file's new content if all the clips under it are kept."""
        left = 0
        for review in reviews_of(session, old):
            from_s, to_s = review.offset_s + SLACK_S, review.offset_s + review.duration_s - SLACK_S
            under = [c for c in clips if c.offset_s < to_s and c.offset_s + c.duration_s > from_s]
            if under and all(clip.offset_s in kept for clip in under):
                review.sha256 = plan.digest.sha256
                _hold_on_to_grown_clip(session, review, max(under, key=lambda c: c.offset_s), plan)
            elif not review.is_undone:
                left += 1
        if left:
            self.tally.warn_once(
                f"The audio under {left:,} of the reviews on {plan.path.name} has changed: they "
                "are kept, but label nothing until that audio is indexed again."
            )

    def _note_lost_labels(self, row: RecordingRow) -> None:
        if row.dataset:
            self.tally.warn_once(f"Index {row.dataset} again with --dataset to restore its labels.")

    def _default_site_id(self, session: Session, plan: Plan) -> int:
        placed = [site.name for site in load_sites(session).values() if site.positions]
        if placed and not plan.assumption:
            self.tally.warn_once(
                f'New recordings went to the site "{DEFAULT_SITE}", which has no AIS: if they are '
                f'from "{placed[0]}", index them again with --site.'
            )
        return ensure_site(session, DEFAULT_SITE).id

    def _follow_clock(self, session: Session, site_id: int, from_s: float, to_s: float) -> None:
        """A deployment that began with a recording follows the correction of its clock.

        It does so once, as it may land on the start of another that has yet to be corrected.
        """
        if (site_id, from_s) in self._followed:
            return
        if move_deployment_start(session, site_id, from_s, to_s):
            self._followed.add((site_id, to_s))

    def _place(self, session: Session, row: RecordingRow, plan: Plan) -> None:
        start, clock = plan.recording.start, plan.clock
        if start and row.start_s is not None and row.start_s != start.timestamp():
            self._follow_clock(session, row.site_id, row.start_s, start.timestamp())
        row.path = str(plan.path)
        row.zone, row.name_pattern, row.shift_s = clock.zone, clock.name_pattern, clock.shift_s
        row.start_s = start.timestamp() if start else None
        row.utc_offset_s = offset.total_seconds() if start and (offset := start.utcoffset()) else 0
        recording_store.store_recording(session, row)
        for warning in plan.recording.warnings:
            self.tally.warn_once(warning)
        self.tally.times_read.append(TimeRead(path=row.path, start=to_time(row.start_s)))
        if row.start_s is not None:
            earliest_s = self.tally.earliest_s
            earliest_s[row.site_id] = min(earliest_s.get(row.site_id, row.start_s), row.start_s)


def _hold_on_to_grown_clip(session: Session, review: ReviewRow, last: Any, plan: Plan) -> None:
    """A long review that ended with the file would not reach the middle of its last clip now."""
    now_s = next(clip.duration_s for clip in plan.clips if clip.offset_s == last.offset_s)
    bore_on_it = bears_on(review, last.offset_s, last.duration_s)
    if bore_on_it and not bears_on(review, last.offset_s, now_s):
        end_s = min(review.offset_s + review.duration_s, last.offset_s + last.duration_s)
        add_part(session, review, last.offset_s, end_s - last.offset_s)


def _columns(clip: Clip, outputs: ClipOutputs) -> dict[str, Any]:
    assert outputs.band_levels_dbfs is not None  # A writer's config always asks for them.
    return {
        "offset_s": clip.offset_s,
        "duration_s": clip.duration_s,
        "start_s": _start_s(clip),
        "shipping_level_dbfs": shipping_level_db(outputs.band_levels_dbfs),
        "band_levels": packed_levels(outputs.band_levels_dbfs),
        "flags": outputs.flags,
    }


def _has_other_times(session: Session, row: RecordingRow, plan: Plan) -> bool:
    """A pause may move a file's later clips, and leave its start alone."""
    starts_s = {clip.offset_s: _start_s(clip) for clip in plan.clips}
    clips = clip_store.load_clips(session, clip_store.in_recording(row.id))
    return any(clip.start_s != starts_s[clip.offset_s] for clip in clips)


def _retime(session: Session, row: RecordingRow, plan: Plan) -> None:
    """Give the recording's stored clips the plan's times, and have them joined to AIS again."""
    starts_s = {clip.offset_s: _start_s(clip) for clip in plan.clips}
    clips = clip_store.load_clips(session, clip_store.in_recording(row.id))
    changes = [{"id": clip.id, "start_s": starts_s[clip.offset_s]} for clip in clips]
    clip_store.change_clips(session, changes)
    if row.start_s is None and not row.dataset:
        clip_store.store_contacts(session, dict.fromkeys(clip.id for clip in clips))


def _start_s(audio: Clip | Recording) -> float | None:
    return audio.start.timestamp() if audio.start else None
