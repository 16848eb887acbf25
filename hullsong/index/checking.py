"""Find where the database, the index, the models and the recordings disagree, and mend it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from hullsong.db.embedding_store import (
    active_model,
    block_revisions,
    delete_recordings,
    load_block,
    revise_blocks,
)
from hullsong.db.expressions import among
from hullsong.db.prediction_store import active_classifier
from hullsong.db.review_store import link_reviews, standing_review
from hullsong.db.tables import ClipRow, ContactRow, EmbeddingRow, ModelRow, RecordingRow, SiteRow
from hullsong.errors import HullsongError
from hullsong.index import missing
from hullsong.index.backlog import lacking, work_off
from hullsong.index.embedder import Embedder, lacks_vector
from hullsong.index.joining import Joiner
from hullsong.index.labeller import Labeller, lacks_prediction
from hullsong.index.listening import ThisMachine
from hullsong.index.results import CheckReport, Problem
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress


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
    checker = _Checker(store, on_progress)
    with store.turn(on_progress, alone=True):
        if damage := store.backend.damage():
            words = f"The database is damaged ({damage[0]}): restore it from a backup."
            return CheckReport(problems=[_Fault("database", words).problem()])
        for stage in checker.stages:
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


def _try(mend: Callable[[], object] | None, on_progress: OnProgress) -> None:
    try:
        if mend:
            mend()
    except HullsongError as error:
        on_progress(Progress("Repairing", warning=str(error)))


class _Checker:
    def __init__(self, store: Store, on_progress: OnProgress) -> None:
        self._store, self._on_progress = store, on_progress
        # Each relies on those before it having been mended.
        self.stages = (
            self._recordings,
            self._models,
            self._labels,
            self._vectors,
            self._predictions,
            self._index,
        )

    def _write(self, change: Callable[[Session], object]) -> None:
        with self._store.database.writing() as session:
            change(session)

    def _recordings(self, session: Session) -> Iterator[_Fault]:
        is_empty = ~exists().where(ClipRow.recording_id == RecordingRow.id)
        if ids := list(session.scalars(select(RecordingRow.id).where(is_empty))):
            yield _Fault(
                "database",
                f"{_named(missing.recordings_in(session, ids))} no clips: index them anew.",
                partial(self._write, partial(delete_recordings, recording_ids=ids)),
            )
        if gone := missing.missing_under(session, ()):
            yield _Fault(
                "recordings",
                f"{missing.in_words(gone)}: index those that changed; for the others, "
                f"{missing.REMEDY}.",
            )

    def _models(self, session: Session) -> Iterator[_Fault]:
        store, model, classifier = self._store, active_model(session), active_classifier(session)
        checks: list[Callable[[], object]] = [partial(store.encoder_for, model)] if model else []
        checks += [partial(store.classifier_of, classifier)] if classifier else []
        checks += [partial(store.models.check, name) for name in store.models.names()]
        checks += [partial(store.classifiers.check, name) for name in store.classifiers.names()]
        errors = []
        for check in checks:
            try:
                check()
            except HullsongError as error:
                errors.append(str(error))
        yield from (_Fault("models", words) for words in dict.fromkeys(errors))

    def _labels(self, session: Session) -> Iterator[_Fault]:
        is_astray = ClipRow.review_id.is_distinct_from(standing_review())
        astray = select(ClipRow.recording_id).join(RecordingRow).where(is_astray).distinct()
        if rows := missing.recordings_in(session, list(session.scalars(astray))):
            yield _Fault(
                "database",
                f"{_named(rows)} clips that do not show their reviews.",
                partial(self._write, partial(_link_again, rows=rows)),
            )
        contacts = select(func.count()).where(ContactRow.clip_id == ClipRow.id).scalar_subquery()
        is_miscounted = func.coalesce(ClipRow.vessel_count, 0) != contacts
        if rows := lacking(session, is_miscounted, every_clip=True):
            yield _Fault(
                "database",
                f"{_named(rows)} clips whose vessels do not add up.",
                partial(self._write, partial(_join_again, rows=rows)),
            )

    def _vectors(self, session: Session) -> Iterator[_Fault]:
        if (model := active_model(session)) is None:
            return
        spoiled = list(_spoiled_vectors(session, model))
        is_amiss = lacks_vector(model) | among(ClipRow.id, spoiled)

        def embed() -> None:
            bad = delete(EmbeddingRow).where(among(EmbeddingRow.clip_id, spoiled))
            self._write(lambda session: session.execute(bad.filter_by(model_id=model.id)))
            self._work_off(Embedder(self._store, None))

        if rows := lacking(session, is_amiss, every_clip=True):
            yield _Fault("database", f"{_named(rows)} clips with no sound vector.", embed)

    def _predictions(self, session: Session) -> Iterator[_Fault]:
        classifier = active_classifier(session)
        if classifier is None or not classifier.classes:
            return

        def label() -> None:
            if stored := self._store.classifier_of(classifier):
                self._work_off(Labeller(self._store.database, stored))

        if rows := lacking(session, lacks_prediction(classifier.id), every_clip=True):
            yield _Fault("database", f"{_named(rows)} clips that are not classified.", label)

    def _work_off(self, model: Embedder | Labeller) -> None:
        work_off(self._store.database, model, ThisMachine(), self._on_progress, every_clip=True)

    def _index(self, session: Session) -> Iterator[_Fault]:
        store = self._store
        if (model := active_model(session)) and (bad := store.vectors.unsound(session, model)):

            def rebuild() -> None:
                self._write(partial(revise_blocks, model_id=model.id, numbers=bad))
                store.refresh_vectors(self._on_progress)

            words = f"The search index is missing, stale or damaged in {len(bad):,} of its files."
            yield _Fault("index", words, rebuild)


def _named(rows: Sequence[RecordingRow]) -> str:
    others = f" and {len(rows) - 1:,} more have" if len(rows) > 1 else " has"
    return rows[0].path + others


def _spoiled_vectors(session: Session, model: ModelRow) -> Iterator[int]:
    for number in block_revisions(session, model.id):
        ids, vectors = load_block(session, model, number)
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
        yield from ids[~np.isclose(lengths, 1, atol=0.01)].tolist()


def _link_again(session: Session, rows: Sequence[RecordingRow]) -> None:
    for row in rows:
        link_reviews(session, row.sha256, row.channel)


def _join_again(session: Session, rows: Sequence[RecordingRow]) -> None:
    joiner = Joiner()
    for row in rows:
        joiner.join(session, row.id, session.get_one(SiteRow, row.site_id))
