"""Classifiers and their predictions, to and from the database."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.expressions import among, delete_counting
from hullsong.db.outdated_store import mark_clips, mark_everything
from hullsong.db.tables import ClassifierRow, ClipRow, PredictionRow

_ACTIVE_CLASSIFIER = select(ClassifierRow).where(ClassifierRow.is_active)
ACTIVE_CLASSIFIER_ID = _ACTIVE_CLASSIFIER.with_only_columns(ClassifierRow.id).scalar_subquery()


def active_classifier(session: Session) -> ClassifierRow | None:
    return session.scalar(_ACTIVE_CLASSIFIER)


def register_classifier(session: Session, name: str, fingerprint: str, classes: list[str]) -> int:
    """An archive's first is active at once. A later one waits until it has labelled every clip."""
    row = session.scalar(select(ClassifierRow).filter_by(fingerprint=fingerprint))
    if row is None:
        is_first = active_classifier(session) is None
        session.add(row := ClassifierRow(fingerprint=fingerprint, is_active=is_first))
    row.name, row.classes = name, classes
    session.flush()
    return row.id


def activate_classifier(session: Session, classifier_id: int) -> None:
    if session.scalar(select(ACTIVE_CLASSIFIER_ID)) != classifier_id:
        session.execute(update(ClassifierRow).values(is_active=ClassifierRow.id == classifier_id))
        mark_everything(session, only_labels=True)


def store_predictions(
    session: Session, classifier_id: int, predictions: Mapping[int, Mapping[str, Any]]
) -> None:
    """By clip id, in place of any that the clips have from this classifier."""
    earlier = delete(PredictionRow).where(among(PredictionRow.clip_id, list(predictions)))
    session.execute(earlier.filter_by(classifier_id=classifier_id))
    rows = [{"clip_id": clip_id, **fields} for clip_id, fields in predictions.items()]
    session.connection().execute(insert(PredictionRow).values(classifier_id=classifier_id), rows)
    if session.scalar(select(ACTIVE_CLASSIFIER_ID)) == classifier_id:
        mark_clips(session, among(ClipRow.id, list(predictions)), only_labels=True)


def lacks_prediction(classifier_id: int) -> Clause:
    return ~exists().where(
        PredictionRow.clip_id == ClipRow.id, PredictionRow.classifier_id == classifier_id
    )


def delete_unused_classifiers(session: Session) -> int:
    """Returns how many predictions went with them."""
    unused = select(ClassifierRow.id).where(~ClassifierRow.is_active)
    count = delete_counting(
        session, delete(PredictionRow).where(PredictionRow.classifier_id.in_(unused))
    )
    session.execute(delete(ClassifierRow).where(~ClassifierRow.is_active))
    return count
