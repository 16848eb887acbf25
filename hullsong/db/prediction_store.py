"""Classifiers, their predictions and the features that they hear, to and from the database."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, String, bindparam, cast, false, or_, select, update
from sqlalchemy.orm import Session

from hullsong.datasets.sound_names import vessel_class_of
from hullsong.db.tables import ClassifierRow, PredictionRow, TrunkStateRow

_HALF = "<f2"


def active_classifier(session: Session) -> ClassifierRow | None:
    return session.scalar(select(ClassifierRow).where(ClassifierRow.is_active))


def classes_within(session: Session, vessel_classes: Collection[str]) -> list[str]:
    """Those of the active classifier: its own "tanker" is within "cargo or tanker"."""
    classes = row.classes if (row := active_classifier(session)) else []
    return [name for name in classes if vessel_class_of(name) in vessel_classes]


def register_classifier(session: Session, name: str, fingerprint: str, classes: list[str]) -> int:
    """An archive's first is active at once; a later one, when it has labelled every clip."""
    row = session.scalar(select(ClassifierRow).filter_by(fingerprint=fingerprint))
    if row is None:
        is_first = active_classifier(session) is None
        session.add(row := ClassifierRow(fingerprint=fingerprint, is_active=is_first))
    row.name, row.classes = name, classes
    session.flush()
    return row.id


def activate_classifier(session: Session, classifier_id: int) -> None:
    session.execute(update(ClassifierRow).values(is_active=ClassifierRow.id == classifier_id))


def predictions(*clauses: ColumnElement[bool]) -> Select[Any]:
    """The ids of clips whose prediction, by the active classifier, meets the clauses."""
    active = select(ClassifierRow.id).where(ClassifierRow.is_active).scalar_subquery()
    return select(PredictionRow.clip_id).where(PredictionRow.classifier_id == active, *clauses)


def has_label(labels: Iterable[str], column: Any = PredictionRow.labels) -> ColumnElement[bool]:
    written = cast(column, String)
    return or_(false(), *(written.contains(json.dumps(each), autoescape=True) for each in labels))


def among(column: Any, ids: list[int]) -> ColumnElement[bool]:
    """Written into the statement, as there may be more than a database takes as parameters."""
    return column.in_(bindparam(None, ids, expanding=True, literal_execute=True))


def store_states(session: Session, trunk: str, states: Mapping[int, NDArray[np.float32]]) -> None:
    for clip_id, state in states.items():
        packed = state.astype(_HALF).tobytes()
        session.merge(TrunkStateRow(clip_id=clip_id, trunk=_short(trunk), state=packed))


def load_state(session: Session, trunk: str, clip_id: int) -> NDArray[np.float32] | None:
    row = session.get(TrunkStateRow, (clip_id, _short(trunk)))
    return np.frombuffer(row.state, _HALF).astype(np.float32) if row else None


def _short(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
