"""The search model and the classifier of one run, and where their outputs are stored."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from hullsong.audio.sound import Samples
from hullsong.bcnn.catalogue import NO_CLASSIFIER, StoredClassifier
from hullsong.clapp.catalogue import DEFAULT_MODEL, Model
from hullsong.clapp.encoder import Encoder, States, mean_state
from hullsong.db import Clause, Session, clip_store, embedding_store, prediction_store, state_store
from hullsong.db.database import Database
from hullsong.db.outdated_store import COLUMN_BLOCK_IDS
from hullsong.db.tables import ModelRow
from hullsong.errors import HullsongError
from hullsong.index.ingest.tasks import ClipOutputs, InferenceConfig
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress

# By clip id.
Outputs = Mapping[int, ClipOutputs]


def store_new_states(session: Session, outputs: Outputs) -> None:
    by_trunk: dict[str, dict[int, States]] = defaultdict(dict)
    for clip_id, each in outputs.items():
        for trunk, states in each.new_states.items():
            by_trunk[trunk][clip_id] = states
    for trunk, own in by_trunk.items():
        state_store.store_states(session, trunk, own)


class Embedder:
    """Nothing is loaded, and no model is chosen for the archive, until one is needed."""

    stage, noun = "Embedding again", "model"

    def __init__(self, store: Store, name: str | None) -> None:
        self._store, self._name = store, name
        with store.database.reading() as session:
            self._current = embedding_store.active_model(session)
        self._row = None if name else self._current
        self.clip_count = 0

    @cached_property
    def model(self) -> Model:
        if self._row:
            self._store.encoder_for(self._row)
        return self._store.models.find(self._row.name if self._row else self._name or DEFAULT_MODEL)

    @property
    def config(self) -> InferenceConfig:
        return InferenceConfig(self.model, None, measures=False)

    def register(self) -> ModelRow:
        """The first call may need a transaction of its own, so make it outside any other."""
        if self._row is None:
            # A row from an older archive lacks the fingerprint by which vectors are shared.
            if self._current and self._current.audio_fingerprint is None:
                with suppress(HullsongError):
                    self._registered(self._store.encoder_for(self._current))
            self._row = self._registered(self.model.encoder())
        return self._row

    def _registered(self, encoder: Encoder) -> ModelRow:
        fingerprints = encoder.fingerprint, encoder.audio_fingerprint
        with self._store.database.writing() as session:
            return embedding_store.register_model(
                session, encoder.name, *fingerprints, encoder.dimensions
            )

    def lacks(self) -> Clause:
        return embedding_store.lacks_vector(self.register())

    def fill_without_audio(self, on_progress: OnProgress) -> None:
        """Project the stored trunk outputs, for the clips that have them from this trunk."""
        encoder, database, lacks = self.model.encoder(), self._store.database, self.lacks()
        if (width := encoder.towers.state_width) is None:
            return
        with database.reading() as session:
            block_count = state_store.last_clip_id(session) // COLUMN_BLOCK_IDS + 1
        for number in range(block_count):
            on_progress(Progress(self.stage, number, block_count))
            with database.writing() as session:
                clips = clip_store.in_column_block(number) & lacks
                stored = state_store.load_states(session, encoder.trunk_identity, clips)
                states = {
                    clip_id: rows
                    for clip_id, duration_s, flat in stored
                    if len(flat) % width == 0
                    and encoder.can_project(rows := flat.reshape(-1, width), duration_s)
                }
                if states:
                    vectors = encoder.project(list(states.values()))
                    self._store_vectors(session, dict(zip(states, vectors, strict=True)))

    def states(self, session: Session, clips: Clause) -> dict[int, Samples]:
        return {}

    def store(self, session: Session, outputs: Outputs) -> None:
        vectors = {id_: each.vector for id_, each in outputs.items() if each.vector is not None}
        self._store_vectors(session, vectors)

    def _store_vectors(self, session: Session, vectors: Mapping[int, Samples]) -> None:
        model_id = self.register().id
        embedding_store.store_embeddings(session, model_id, list(vectors), vectors.values())
        self.clip_count += len(vectors)

    def replaces(self, session: Session) -> str | None:
        current = embedding_store.active_model(session)
        return current.name if current and current.id != self.register().id else None

    def activate(self, session: Session) -> None:
        embedding_store.activate_model(session, self.register().id)


class Labeller:
    stage, noun = "Labelling", "classifier"

    def __init__(self, database: Database, stored: StoredClassifier) -> None:
        self.stored, self.config = stored, InferenceConfig(None, stored, measures=False)
        card = stored.card
        self._trunk = card.trunk
        with database.writing() as session:
            self._id = prediction_store.register_classifier(
                session, stored.name, stored.fingerprint, card.outputs.classes
            )
        self.clip_count = 0

    def lacks(self) -> Clause:
        return prediction_store.lacks_prediction(self._id)

    def fill_without_audio(self, on_progress: OnProgress) -> None:
        """Every classifier has a front end of its own, which needs the audio."""

    def states(self, session: Session, clips: Clause) -> dict[int, Samples]:
        if (trunk := self._trunk) is None:
            return {}
        return {
            clip_id: mean_state(flat.reshape(-1, trunk.size))
            for clip_id, _, flat in state_store.load_states(session, trunk.identity, clips)
            if len(flat) and len(flat) % trunk.size == 0
        }

    def store(self, session: Session, outputs: Outputs) -> None:
        rows = {
            clip_id: each.prediction.model_dump(exclude={"flags"})
            for clip_id, each in outputs.items()
            if each.prediction
        }
        prediction_store.store_predictions(session, self._id, rows)
        self.clip_count += len(rows)

    def replaces(self, session: Session) -> str | None:
        current = prediction_store.active_classifier(session)
        return current.name if current and current.id != self._id else None

    def activate(self, session: Session) -> None:
        prediction_store.activate_classifier(session, self._id)


def stop_labelling(session: Session) -> None:
    """The choice of no classifier is remembered like any other."""
    none = prediction_store.register_classifier(session, NO_CLASSIFIER, NO_CLASSIFIER, [])
    prediction_store.activate_classifier(session, none)
