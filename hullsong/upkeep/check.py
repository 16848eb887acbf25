"""Find where the database, the index, the models and the recordings disagree, and mend it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import ForeignKey, delete, select
from sqlalchemy.orm import Session

from hullsong.db.backend import Locks
from hullsong.db.embedding_store import active_model, revise_blocks
from hullsong.db.expressions import among
from hullsong.db.prediction_store import active_classifier
from hullsong.db.review_store import link_reviews
from hullsong.db.tables import ClipRow, EmbeddingRow, RecordingRow, SiteRow
from hullsong.errors import HullsongError
from hullsong.index.files import missing
from hullsong.index.ingest.backfill import backfill, lacking
from hullsong.index.ingest.embedder import Embedder, lacks_vector
from hullsong.index.ingest.indexer import RecordingIndexer
from hullsong.index.ingest.infer import ThisMachine
from hullsong.index.ingest.joining import Joiner
from hullsong.index.ingest.labeller import Labeller, lacks_prediction
from hullsong.index.ingest.options import ReadingOptions
from hullsong.index.ingest.plan import Intake
from hullsong.index.ingest.write import RecordingWriter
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


def _lost_rows(store: Store) -> list[str]:
    """Sites and vessels cannot be derived, and nothing can be mended without them."""
    with store.database.reading() as session:
        return list(map(_orphans_in_words, flaws.broken_references(session, owned=False)))


def _orphans_in_words(key: ForeignKey) -> str:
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
        self._can_listen = True
        # Each relies on those before it having been mended.
        self.stages = (
            self._references,
            self._models,
            self._recordings,
            self._clips,
            self._labels,
            self._vectors,
            self._predictions,
            self._index,
        )

    def _write(self, change: Callable[[Session], object]) -> None:
        with self._store.database.writing() as session:
            change(session)

    def _references(self, session: Session) -> Iterator[_Fault]:
        for key in flaws.broken_references(session, owned=True):
            erase = partial(self._write, partial(flaws.delete_orphans, key=key))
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
        if model is None and session.scalar(select(ClipRow.id).limit(1)):
            errors.append("The archive has clips but no model: choose one with `hullsong models`.")
        self._can_listen = not errors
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

    def _by_listening(self, rows: _Rows, flaw: str, mend: Callable[[], None]) -> Iterator[_Fault]:
        """Such a flaw can be mended only with the recording's file and the archive's models."""
        ready = [row for row in rows if self._can_listen and row.id not in self._gone_ids]
        if ready:
            yield _Fault("database", f"{_named(ready)} {flaw}.", mend)
        if stuck := sorted(set(rows) - set(ready), key=lambda row: row.path):
            advice = "put back what is missing, then repair"
            yield _Fault("database", f"{_named(stuck)} {flaw}: {advice}.")

    def _clips(self, session: Session) -> Iterator[_Fault]:
        rows = flaws.short_of_clips(session)
        yield from self._by_listening(rows, "lost clips", partial(self._index_afresh, rows))

    def _index_afresh(self, rows: _Rows) -> None:
        database, writer = self._store.database, RecordingWriter.with_models_of(self._store)
        for row in rows:
            if row.id not in self._gone_ids:
                intake = Intake(ReadingOptions(row.channel), None, afresh=True)
                RecordingIndexer(
                    database, self._locks, intake, ThisMachine(), writer, self._on_progress
                ).run([Path(row.path)])
        for words in writer.tally.warnings:
            self._on_progress(Progress("Repairing", warning=words))

    def _labels(self, session: Session) -> Iterator[_Fault]:
        if rows := flaws.with_stray_reviews(session):
            words = f"{_named(rows)} clips that do not show their reviews."
            yield _Fault("database", words, partial(self._write, partial(_link_again, rows=rows)))
        miscounted, flaw = flaws.with_miscounted_vessels(session), "vessels that do not add up"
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
            bad = delete(EmbeddingRow).where(among(EmbeddingRow.clip_id, spoiled))
            self._write(lambda session: session.execute(bad.filter_by(model_id=model.id)))
            self._backfill(Embedder(self._store, None))

        rows = lacking(session, lacks_vector(model) | among(ClipRow.id, spoiled), every_clip=True)
        yield from self._by_listening(rows, "clips with no sound vector", embed)

    def _predictions(self, session: Session) -> Iterator[_Fault]:
        classifier = active_classifier(session)
        if classifier is None or not classifier.classes:
            return

        def label() -> None:
            if stored := self._store.classifier_of(classifier):
                self._backfill(Labeller(self._store.database, stored))

        rows = lacking(session, lacks_prediction(classifier.id), every_clip=True)
        yield from self._by_listening(rows, "clips that are not classified", label)

    def _backfill(self, model: Embedder | Labeller) -> None:
        backfill(self._store.database, model, ThisMachine(), self._on_progress, every_clip=True)

    def _index(self, session: Session) -> Iterator[_Fault]:
        if (model := active_model(session)) is None:
            return
        bad = [*flaws.unlisted_blocks(session, model), *self._store.vectors.unsound(session, model)]

        def rebuild() -> None:
            self._write(partial(revise_blocks, model_id=model.id, numbers=bad))
            self._store.refresh_vectors(self._on_progress)

        if bad:
            words = f"The search index is missing, stale or damaged in {len(bad):,} of its parts."
            yield _Fault("index", words, rebuild)


def _errors_of(checks: Sequence[Callable[[], object]]) -> Iterator[str]:
    for check in checks:
        try:
            check()
        except HullsongError as error:
            yield str(error)


def _named(rows: _Rows) -> str:
    others = f" and {len(rows) - 1:,} more have" if len(rows) > 1 else " has"
    return rows[0].path + others


def _link_again(session: Session, rows: _Rows) -> None:
    for row in rows:
        link_reviews(session, row.sha256, row.channel)


def _join_again(session: Session, rows: _Rows) -> None:
    joiner = Joiner()
    for row in rows:
        joiner.join(session, row.id, session.get_one(SiteRow, row.site_id))
