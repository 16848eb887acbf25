"""Classifiers, their predictions and the features that they hear, to and from the database."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, delete, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db.expressions import among
from hullsong.db.tables import ClassifierRow, PredictionRow, TrunkStateRow
from hullsong.taxonomy.sounds import vessel_class_of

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


def store_states(session: Session, trunk: str, states: Mapping[int, NDArray[np.float32]]) -> None:
    earlier = delete(TrunkStateRow).where(among(TrunkStateRow.clip_id, list(states)))
    session.execute(earlier.filter_by(trunk=_short(trunk)))
    rows = [{"clip_id": id_, "state": each.astype(_HALF).tobytes()} for id_, each in states.items()]
    session.execute(insert(TrunkStateRow).values(trunk=_short(trunk)), rows)


def load_state(session: Session, trunk: str, clip_id: int) -> NDArray[np.float32] | None:
    row = session.get(TrunkStateRow, (clip_id, _short(trunk)))
    return np.frombuffer(row.state, _HALF).astype(np.float32) if row else None


def _short(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
