"""Find where the database, the index, the models and the recordings disagree, and mend it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from safetensors import SafetensorError

from hullsong.db import (
    Clause,
    Session,
    clip_store,
    detection_store,
    detector_store,
    embedding_store,
    feed_store,
    integrity,
    level_store,
    noise_store,
    outdated_store,
)
from hullsong.db.backend import Locks
from hullsong.db.embedding_store import active_model
from hullsong.db.prediction_store import active_classifier, lacks_prediction
from hullsong.db.recording_store import mark_recording, recordings_with
from hullsong.db.retention_store import HAS_AUDIO
from hullsong.db.site_store import Site
from hullsong.db.tables import DetectorRow, RecordingRow
from hullsong.detectors.files import Stored
from hullsong.errors import HullsongError
from hullsong.index.derived import audit, refresh
from hullsong.index.detections import Results
from hullsong.index.files import missing
from hullsong.index.ingest.audio import index_audio
from hullsong.index.ingest.backfill import backfill, backfill_flags, backfill_levels
from hullsong.index.ingest.detecting import (
    has_wrong_scores,
    model_for,
    update_detector,
    update_detectors,
)
from hullsong.index.ingest.every_core import EveryCore
from hullsong.index.ingest.models import Embedder, Labeller
from hullsong.index.ingest.options import ReadingOptions
from hullsong.index.ingest.plan import Planner
from hullsong.index.ingest.write import RecordingWriter
from hullsong.index.noise.update import update_noise
from hullsong.index.store import Store
from hullsong.learning.folders import folders_without_cards
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import CheckReport, Problem
from hullsong.upkeep import flaws

_Rows = Sequence[RecordingRow]


@dataclass(frozen=True)
class _Fault:
    """Without `mend`, the words end with what a person can do."""

    part: str
    words: str
    mend: Callable[[], object] | None = None

    def problem(self) -> Problem:
        fields = {"part": self.part, "description": self.words, "repairable": bool(self.mend)}
        return Problem.model_validate(fields)


def check_archive(store: Store, repair: bool, on_progress: OnProgress) -> CheckReport:
    database, report = store.database, CheckReport()
    with store.turn(on_progress, alone=True) as locks:
        on_progress(Progress("Checking"))
        if damage := store.backend.damage() or _lost_rows(store):
            words = f"The database is damaged ({damage[0]}): restore it from a backup."
            return CheckReport(problems=[_Fault("database", words).problem()])
        _try(partial(_finish_what_a_watcher_put_off, store, on_progress), on_progress)
        for stage in _Checker(store, locks, on_progress).stages:
            on_progress(Progress("Checking"))
            with database.reading() as session:
                faults = list(stage(session))
            if repair and (mendable := [fault for fault in faults if fault.mend]):
                for fault in mendable:
                    _try(fault.mend, on_progress)
                with database.reading() as session:
                    faults = list(stage(session))
                left = {fault.words for fault in faults}
                report.repaired += [each.problem() for each in mendable if each.words not in left]
            report.problems += [fault.problem() for fault in faults]
    return report


def _finish_what_a_watcher_put_off(store: Store, on_progress: OnProgress) -> None:
    """It leaves the newest derived data to whoever needs them first, which is no fault."""
    with store.database.reading() as session:
        if not feed_store.load_feeds(session):
            return
    update_noise(store.database, on_progress)
    store.refresh_vectors(on_progress)
    update_detectors(store, on_progress)


def _lost_rows(store: Store) -> list[str]:
    """Sites and vessels cannot be derived, and nothing can be mended without them."""
    with store.database.reading() as session:
        orphans = map(_orphans_in_words, integrity.broken_references(session, owned=False))
        bare = integrity.sites_without_deployments(session)
        return [*orphans, *(f"the deployments of {name} are gone" for name in bare)]


def _orphans_in_words(key: integrity.Reference) -> str:
    return f"{key.parent.table} belong to {key.column.table} that are gone"


def _try(mend: Callable[[], object] | None, on_progress: OnProgress) -> None:
    try:
        if mend:
            mend()
    except HullsongError as error:
        on_progress(Progress("Repairing", warning=str(error)))


class _Checker:
    def __init__(self, store: Store, locks: Locks, on_progress: OnProgress) -> None:
        self._store, self._locks, self._on_progress = store, locks, on_progress
        self._gone_ids: set[int] = set()
        self._has_models = self._has_levels = True
        self._has_orphans = False
        # Each relies on those before it having been mended.
        self.stages = (
            self._references,
            self._models,
            self._recordings,
            self._clips,
            self._times,
            self._labels,
            self._vectors,
            self._predictions,
            self._flags,
            self._levels,
            self._derived,
            self._noise,
            self._index,
            self._detectors,
        )

    def _write(self, change: Callable[[Session], object]) -> None:
        with self._store.writing() as session:
            change(session)

    def _references(self, session: Session) -> Iterator[_Fault]:
        broken = integrity.broken_references(session, owned=True)
        self._has_orphans = bool(broken)
        for key in broken:
            erase = partial(self._write, partial(integrity.delete_orphans, key=key))
            yield _Fault("database", f"Some {_orphans_in_words(key)}.", erase)

    def _models(self, session: Session) -> Iterator[_Fault]:
        store, model, classifier = self._store, active_model(session), active_classifier(session)
        in_use: list[Callable[[], object]] = []
        if model:
            in_use += [partial(store.models.check, model.name), partial(store.encoder_for, model)]
        if classifier:
            in_use += [partial(store.classifiers.check, classifier.name)]
            in_use += [partial(store.classifier_of, classifier)]
        errors = list(_errors_of(in_use))
        if model is None and clip_store.has_clips(session):
            errors.append("The archive has clips but no model: choose one with `hullsong models`.")
        self._has_models = not errors
        for models in (store.models, store.classifiers):
            errors += _errors_of([partial(models.check, name) for name in models.names()])
        errors += [
            f"The card in {folder} is missing: restore it, or delete that folder."
            for parent in (store.model_folder, store.classifier_folder)
            for folder in folders_without_cards(parent)
        ]
        yield from (_Fault("models", words) for words in dict.fromkeys(errors))

    def _recordings(self, session: Session) -> Iterator[_Fault]:
        if gone := missing.missing_under(session, ()):
            self._gone_ids = {row.id for row in gone}
            yield _Fault("recordings", f"{missing.in_words(gone)}: {missing.REMEDY}.")

    def _needing_audio(self, rows: _Rows, flaw: str, mend: Callable[[], None]) -> Iterator[_Fault]:
        """Such a flaw can be mended only with the recording's file and the archive's models."""
        ready = [row for row in rows if self._has_models and row.id not in self._gone_ids]
        if ready:
            yield _Fault("database", f"{_named(ready)} {flaw}.", mend)
        if stuck := sorted(set(rows) - set(ready), key=lambda row: row.path):
            advice = "put back what is missing, then repair"
            yield _Fault("database", f"{_named(stuck)} {flaw}: {advice}.")

    def _clips(self, session: Session) -> Iterator[_Fault]:
        rows = flaws.short_of_clips(session)
        yield from self._needing_audio(rows, "lost clips", partial(self._index_afresh, rows))

    def _times(self, session: Session) -> Iterator[_Fault]:
        rows, flaw = flaws.mistimed(session, self._gone_ids), "other times than its file gives"
        yield from self._needing_audio(rows, flaw, partial(self._index_afresh, rows))

    def _index_afresh(self, rows: _Rows) -> None:
        database, writer = self._store.database, RecordingWriter.with_models_of(self._store)
        for row in rows:
            if row.id not in self._gone_ids:
                planner = Planner(ReadingOptions(row.channel), None, afresh=True)
                survey = planner.survey(database, [Path(row.path)], self._on_progress)
                workers, tell = EveryCore(), self._on_progress
                index_audio(database, self._locks, survey, planner, workers, writer, tell)
        update_noise(database, self._on_progress)
        for words in writer.tally.warnings:
            self._on_progress(Progress("Repairing", warning=words))

    def _labels(self, session: Session) -> Iterator[_Fault]:
        miscounted = _with_any(session, integrity.MISCOUNTS_VESSELS)
        flaw = "vessels that do not add up"
        if rows := [row for row in miscounted if not row.dataset]:
            join = partial(self._write, partial(_join_again, rows=rows))
            yield _Fault("database", f"{_named(rows)} {flaw}.", join)
        if rows := [row for row in miscounted if row.dataset]:
            advice = f"index {rows[0].dataset} again with --dataset"
            yield _Fault("database", f"{_named(rows)} {flaw}: {advice}.")

    def _vectors(self, session: Session) -> Iterator[_Fault]:
        if (model := active_model(session)) is None:
            return
        spoiled = flaws.spoiled_vectors(session, model)

        def embed() -> None:
            self._write(
                partial(embedding_store.delete_embeddings, model_id=model.id, clip_ids=spoiled)
            )
            self._backfill(Embedder(self._store, None))

        rows = _with_any(
            session, embedding_store.lacks_vector(model) | clip_store.with_ids(spoiled)
        )
        yield from self._needing_audio(rows, "clips with no sound vector", embed)

    def _predictions(self, session: Session) -> Iterator[_Fault]:
        classifier = active_classifier(session)
        if classifier is None or not classifier.classes:
            return

        def label() -> None:
            if stored := self._store.classifier_of(classifier):
                self._backfill(Labeller(self._store.database, stored))

        rows = _with_any(session, lacks_prediction(classifier.id) & HAS_AUDIO)
        yield from self._needing_audio(rows, "clips that are not classified", label)

    def _flags(self, session: Session) -> Iterator[_Fault]:
        rows = _with_any(session, clip_store.LACKS_FLAGS & HAS_AUDIO)
        if ready := [row for row in rows if row.id not in self._gone_ids]:
            database, tell = self._store.database, self._on_progress
            measure = partial(backfill_flags, database, ready, EveryCore(), tell)
            yield _Fault("database", f"{_named(ready)} clips with no quality flags.", measure)

    def _levels(self, session: Session) -> Iterator[_Fault]:
        spoiled = flaws.spoiled_levels(session)
        self._has_levels = not spoiled
        rows = _with_any(
            session, (level_store.LACKS_LEVELS & HAS_AUDIO) | clip_store.with_ids(spoiled)
        )

        def measure() -> None:
            with self._store.database.writing() as session:
                level_store.delete_levels(session, spoiled)
            backfill_levels(self._store.database, ready, EveryCore(), self._on_progress)

        if ready := [row for row in rows if row.id not in self._gone_ids or spoiled]:
            yield _Fault("database", f"{_named(ready)} no levels for each second.", measure)

    def _derived(self, session: Session) -> Iterator[_Fault]:
        if self._has_orphans:
            return  # Rows whose owners are gone cannot be summed up.
        if numbers := audit.wrong_blocks(session):
            words = "The stored totals and search columns do not match the clips."
            mark = partial(outdated_store.mark_blocks, numbers=numbers)
            yield _Fault("index", words, partial(self._write, mark))
        if spans := audit.wrong_spans(session):
            words = f"The stored passages or hourly levels at {spans[0][0].name} are out of date."
            yield _Fault("index", words, partial(self._sum_up_again, spans))

    def _sum_up_again(self, spans: Sequence[tuple[Site, float, float]]) -> None:
        for done, (site, from_s, to_s) in enumerate(spans):
            self._on_progress(Progress("Summing up", done, len(spans)))
            with self._store.database.writing() as session:
                refresh.refresh_span(session, site, from_s, to_s)
        update_noise(self._store.database, self._on_progress)

    def _noise(self, session: Session) -> Iterator[_Fault]:
        if self._has_orphans or not self._has_levels:
            return
        if blocks := audit.wrong_noise_blocks(session, self._on_progress):
            words = f"The stored noise figures at {blocks[0][0].name} are out of date."
            yield _Fault("index", words, partial(self._sum_up_noise, blocks))

    def _sum_up_noise(self, blocks: Sequence[tuple[Site, float]]) -> None:
        with self._store.database.writing() as session:
            for site, start_s in blocks:
                noise_store.mark_blocks(session, site.id, [start_s])
        update_noise(self._store.database, self._on_progress)

    def _backfill(self, model: Embedder | Labeller) -> None:
        backfill(self._store.database, model, EveryCore(), self._on_progress, every_clip=True)

    def _index(self, session: Session) -> Iterator[_Fault]:
        if (model := active_model(session)) is None:
            return
        bad = [*flaws.unlisted_blocks(session, model), *self._store.vectors.unsound(session, model)]

        def rebuild() -> None:
            self._write(partial(embedding_store.revise_blocks, model_id=model.id, numbers=bad))
            self._store.refresh_vectors(self._on_progress)

        if bad:
            words = f"The search index is missing, stale or damaged in {len(bad):,} of its parts."
            yield _Fault("index", words, rebuild)

    def _detectors(self, session: Session) -> Iterator[_Fault]:
        table = self._store.clip_tables.current(session)
        for row in detector_store.latest_versions(session) if self._has_models else ():
            try:
                Stored.unpacked(row.card, row.weights)
            except (ValueError, TypeError, SafetensorError):
                yield _Fault("models", f"The detector {row.name} is damaged: restore a backup.")
                continue
            if errors := list(
                _errors_of([partial(model_for, self._store, Results(table, row).card)])
            ):
                yield _Fault("models", errors[0])
            elif has_wrong_scores(Results(table, row)):
                words = f"The stored results of the detector {row.name} do not match the clips."
                yield _Fault("index", words, partial(self._detect_again, row))

    def _detect_again(self, row: DetectorRow) -> None:
        self._write(partial(detection_store.delete_results, detector_id=row.id))
        update_detector(self._store, row.name, self._on_progress)


def _errors_of(checks: Sequence[Callable[[], object]]) -> Iterator[str]:
    for check in checks:
        try:
            check()
        except HullsongError as error:
            yield str(error)


def _named(rows: _Rows) -> str:
    others = f" and {len(rows) - 1:,} more have" if len(rows) > 1 else " has"
    return rows[0].path + others


def _with_any(session: Session, clips: Clause) -> _Rows:
    return recordings_with(session, clips, every_clip=True)


def _join_again(session: Session, rows: _Rows) -> None:
    for row in rows:
        clips = clip_store.load_clips(session, clip_store.in_recording(row.id))
        clip_store.store_contacts(session, dict.fromkeys(clip.id for clip in clips))
        mark_recording(session, row, needs_join=True)
