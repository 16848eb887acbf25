"""The classifier of one run, and where its answers go."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, exists, insert
from sqlalchemy.orm import Session

from hullsong.audio.sound import Samples
from hullsong.bcnn.catalogue import NO_CLASSIFIER, StoredClassifier
from hullsong.db import prediction_store
from hullsong.db.database import Database
from hullsong.db.expressions import among
from hullsong.db.tables import ClipRow, PredictionRow
from hullsong.index.ingest.infer import ClipOutputs, InferenceConfig


class Labeller:
    stage, noun = "Labelling", "classifier"

    def __init__(self, database: Database, stored: StoredClassifier) -> None:
        self.stored, self.ears = stored, InferenceConfig(None, stored, levels=False)
        card = stored.card
        self._trunk = card.trunk
        with database.writing() as session:
            self._id = prediction_store.register_classifier(
                session, stored.name, stored.fingerprint, card.outputs.classes
            )
        self.clip_count = 0

    def lacks(self) -> ColumnElement[bool]:
        return lacks_prediction(self._id)

    def states(self, session: Session, clip_ids: Sequence[int]) -> list[Samples | None]:
        trunk = self._trunk
        return [prediction_store.load_state(session, trunk.identity, i) for i in clip_ids if trunk]

    def store(self, session: Session, clip_ids: list[int], heard: Sequence[ClipOutputs]) -> None:
        pairs = list(zip(clip_ids, heard, strict=True))
        rows = [
            {"clip_id": clip_id, "classifier_id": self._id, **dict(each.prediction or {})}
            for clip_id, each in pairs
        ]
        earlier = delete(PredictionRow).where(among(PredictionRow.clip_id, clip_ids))
        session.execute(earlier.filter_by(classifier_id=self._id))
        session.execute(insert(PredictionRow), rows)
        states = {clip_id: each.new_state for clip_id, each in pairs if each.new_state is not None}
        if self._trunk and states:
            prediction_store.store_states(session, self._trunk.identity, states)
        self.clip_count += len(rows)

    def replaces(self, session: Session) -> str | None:
        current = prediction_store.active_classifier(session)
        return current.name if current and current.id != self._id else None

    def activate(self, session: Session) -> None:
        prediction_store.activate_classifier(session, self._id)


def lacks_prediction(classifier_id: int) -> ColumnElement[bool]:
    return ~exists().where(
        PredictionRow.clip_id == ClipRow.id, PredictionRow.classifier_id == classifier_id
    )


def stop_labelling(session: Session) -> None:
    """The choice of no classifier is remembered like any other."""
    none = prediction_store.register_classifier(session, NO_CLASSIFIER, NO_CLASSIFIER, [])
    prediction_store.activate_classifier(session, none)
