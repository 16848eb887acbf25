"""The classifier of one run: loaded only if there is something to label."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import exists, insert
from sqlalchemy.orm import Session

from hullsong.audio.clips import read_clips
from hullsong.audio.sound import Samples, Sound
from hullsong.bcnn.card import Trunk
from hullsong.bcnn.catalogue import NO_CLASSIFIER, StoredClassifier
from hullsong.bcnn.prediction import Prediction
from hullsong.clapp.catalogue import Catalogue
from hullsong.db import prediction_store
from hullsong.db.database import Database
from hullsong.db.tables import ClipRow, PredictionRow, RecordingRow
from hullsong.errors import HullsongError
from hullsong.index import missing
from hullsong.index.backlog import backlog, stored_clips
from hullsong.progress import OnProgress, Progress

if TYPE_CHECKING:
    from hullsong.bcnn.classifier import Classifier
    from hullsong.clapp.encoder import Hearing


@dataclass(frozen=True)
class Labelled:
    """`new_state` is the trunk's output, where the archive does not hold it yet."""

    prediction: Prediction
    new_state: Samples | None


def state_for(trunk: Trunk | None, sound: Sound, hearing: "Hearing | None") -> Samples | None:
    """The search model's pass serves the classifier too, if the two share a trunk."""
    if trunk is None:
        return None
    if hearing is None or hearing.trunk_identity != trunk.identity:
        hearing = Catalogue().find(trunk.backbone).encoder().hear(sound)
    if hearing.trunk_identity != trunk.identity:
        raise HullsongError(
            f"The classifier was trained on other weights than this {trunk.backbone}: load "
            "those, or train it again."
        )
    return hearing.state


class Labeller:
    def __init__(
        self, database: Database, stored: StoredClassifier, on_progress: OnProgress
    ) -> None:
        self._database, self._stored, self._on_progress = database, stored, on_progress
        card = stored.card
        self._trunk = card.trunk
        with database.writing() as session:
            self._id = prediction_store.register_classifier(
                session, stored.name, stored.fingerprint, card.outputs.classes
            )
        self.clip_count = 0

    @cached_property
    def _classifier(self) -> "Classifier":
        return self._stored.load()

    def label(
        self, sound: Sound, hearing: "Hearing | None" = None, state: Samples | None = None
    ) -> Labelled:
        new_state = state_for(self._trunk, sound, hearing) if state is None else None
        self.clip_count += 1
        prediction = self._classifier.predict(sound, new_state if state is None else state)
        return Labelled(prediction, new_state)

    def store(self, session: Session, labelled: dict[int, Labelled]) -> None:
        rows = [
            {"clip_id": clip_id, "classifier_id": self._id, **dict(each.prediction)}
            for clip_id, each in labelled.items()
        ]
        session.execute(insert(PredictionRow), rows)
        if self._trunk:
            states = {id_: e.new_state for id_, e in labelled.items() if e.new_state is not None}
            prediction_store.store_states(session, self._trunk.identity, states)

    def complete(self) -> list[str]:
        """Label every clip that lacks this classifier's answer, then make it the archive's.

        Until then the old labels stand. Returns any warnings.
        """
        lacks = ~exists().where(
            PredictionRow.clip_id == ClipRow.id, PredictionRow.classifier_id == self._id
        )
        with self._database.reading() as session:
            recordings, total_s = backlog(session, lacks)
            gone = missing.missing_among(session, recordings)
            current = prediction_store.active_classifier(session)
        if gone and current and current.id != self._id:
            raise HullsongError(
                f"The archive stays on the classifier {current.name}, because "
                f"{missing.in_words(gone)}: {missing.REMEDY}."
            )
        done_s = 0.0
        for recording in (each for each in recordings if each not in gone):
            self._on_progress(Progress("Labelling", done_s, total_s, is_audio=True))
            self._relabel(recording)
            done_s += recording.duration_s
        with self._database.writing() as session:
            prediction_store.activate_classifier(session, self._id)
        if not gone:
            return []
        return [f"Some clips are not classified, as {missing.in_words(gone)}: {missing.REMEDY}."]

    def _relabel(self, recording: RecordingRow) -> None:
        with self._database.reading() as session:
            clips = stored_clips(session, recording.id)
            states = {
                clip_id: prediction_store.load_state(session, self._trunk.identity, clip_id)
                for clip_id in clips
                if self._trunk
            }
        sounds = read_clips(Path(recording.path), [*clips.values()], recording.channel)
        labelled = {
            clip_id: self.label(sound, state=states.get(clip_id))
            for clip_id, sound in zip(clips, sounds, strict=True)
        }
        with self._database.writing() as session:
            self.store(session, labelled)


def stop_labelling(session: Session) -> None:
    """The choice of no classifier is remembered like any other."""
    none = prediction_store.register_classifier(session, NO_CLASSIFIER, NO_CLASSIFIER, [])
    prediction_store.activate_classifier(session, none)
