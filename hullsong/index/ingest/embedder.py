"""The search model of one run, and where its vectors go."""

from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import ColumnElement, exists, func
from sqlalchemy.orm import Session

from hullsong.audio.sound import Samples
from hullsong.clapp.catalogue import DEFAULT_MODEL, Model
from hullsong.db.embedding_store import (
    activate_model,
    active_model,
    register_model,
    store_embeddings,
)
from hullsong.db.tables import ClipRow, EmbeddingRow, ModelRow
from hullsong.index.ingest.infer import ClipOutputs, InferenceConfig
from hullsong.index.store import Store


class Embedder:
    """Nothing is loaded, and no model is chosen for the archive, until one is needed."""

    stage, noun = "Embedding again", "model"

    def __init__(self, store: Store, name: str | None) -> None:
        self._store, self._name = store, name
        with store.database.reading() as session:
            self._row = None if name else active_model(session)
        self.clip_count = 0

    @cached_property
    def model(self) -> Model:
        if self._row:
            self._store.encoder_for(self._row)
        return self._store.models.find(self._row.name if self._row else self._name or DEFAULT_MODEL)

    def register(self) -> ModelRow:
        """The first call may need a transaction of its own, so make it outside any other."""
        if self._row is None:
            encoder = self.model.encoder()
            with self._store.database.writing() as session:
                dimensions = encoder.towers.dimensions
                self._row = register_model(session, encoder.name, encoder.fingerprint, dimensions)
        return self._row

    @property
    def ears(self) -> InferenceConfig:
        return InferenceConfig(self.model, None, levels=False)

    def lacks(self) -> ColumnElement[bool]:
        return lacks_vector(self.register())

    def states(self, session: Session, clip_ids: Sequence[int]) -> list[Samples | None]:
        return []

    def store(self, session: Session, clip_ids: list[int], heard: Sequence[ClipOutputs]) -> None:
        vectors = [each.vector for each in heard if each.vector is not None]
        store_embeddings(session, self.register().id, clip_ids, vectors)
        self.clip_count += len(vectors)

    def replaces(self, session: Session) -> str | None:
        current = active_model(session)
        return current.name if current and current.id != self.register().id else None

    def activate(self, session: Session) -> None:
        activate_model(session, self.register().id)


def lacks_vector(model: ModelRow) -> ColumnElement[bool]:
    return ~exists().where(
        EmbeddingRow.clip_id == ClipRow.id,
        EmbeddingRow.model_id == model.id,
        func.length(EmbeddingRow.vector) == 2 * model.dimensions,
    )
