"""The model of one run: loaded only if there is something to embed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import exists, select

from hullsong.audio.clips import Clip, read_clips
from hullsong.audio.levels import Decibels, band_levels_dbfs
from hullsong.audio.spectra import shipping_level_dbfs
from hullsong.db.database import Database
from hullsong.db.embedding_store import activate_model, register_model, store_embeddings
from hullsong.db.tables import ClipRow, EmbeddingRow, ModelRow
from hullsong.errors import HullsongError
from hullsong.index import missing
from hullsong.index.backlog import backlog, stored_clips
from hullsong.index.labeller import Labelled, Labeller
from hullsong.progress import OnProgress, Progress

if TYPE_CHECKING:
    from hullsong.clapp.encoder import Encoder


@dataclass(frozen=True)
class Heard:
    vector: NDArray[np.float32]
    shipping_level_dbfs: float
    band_levels_dbfs: Decibels
    labelled: Labelled | None


class Embedder:
    def __init__(
        self,
        database: Database,
        load: Callable[[], "Encoder"],
        model_id: int | None,
        on_progress: OnProgress,
    ) -> None:
        """`model_id` is given where the model is known to be the archive's own."""
        self._database = database
        self._load = load
        self._known_id = model_id
        self._on_progress = on_progress
        self.clip_count = 0

    @cached_property
    def _encoder(self) -> "Encoder":
        self._on_progress(Progress("Loading the model"))
        return self._load()

    @cached_property
    def model_id(self) -> int:
        if self._known_id is not None:
            return self._known_id
        encoder = self._encoder
        with self._database.writing() as session:
            dimensions = encoder.backbone.dimensions
            return register_model(session, encoder.name, encoder.fingerprint, dimensions).id

    def listen(
        self,
        path: Path,
        clips: Sequence[Clip],
        channel: int,
        on_audio: Callable[[float], None],
        labeller: Labeller | None = None,
    ) -> list[Heard]:
        heard = []
        for sound in read_clips(path, clips, channel):
            hearing = self._encoder.hear(sound)
            labelled = labeller.label(sound, hearing) if labeller else None
            heard.append(
                Heard(hearing.vector, shipping_level_dbfs(sound), band_levels_dbfs(sound), labelled)
            )
            on_audio(sound.duration_s)
        self.clip_count += len(heard)
        return heard

    def complete(self) -> None:
        """Embed every clip that lacks this model's vector, then make it the archive's model.

        Until then searches use the old vectors, and a run that is stopped goes on from here.
        """
        model_id = self.model_id
        lacks = ~exists().where(
            EmbeddingRow.clip_id == ClipRow.id, EmbeddingRow.model_id == model_id
        )
        with self._database.reading() as session:
            recordings, total_s = backlog(session, lacks)
            if gone := missing.missing_among(session, recordings):
                current = session.scalar(select(ModelRow.name).where(ModelRow.is_active))
                raise HullsongError(
                    f"The archive stays on the model {current}, because "
                    f"{missing.in_words(gone)}: {missing.REMEDY}."
                )
        done_s = 0.0

        def advance(seconds: float) -> None:
            nonlocal done_s
            done_s += seconds
            self._on_progress(Progress("Embedding again", done_s, total_s, is_audio=True))

        for recording in recordings:
            with self._database.reading() as session:
                clips = stored_clips(session, recording.id)
            heard = self.listen(Path(recording.path), [*clips.values()], recording.channel, advance)
            with self._database.writing() as session:
                store_embeddings(session, model_id, list(clips), (h.vector for h in heard))
        with self._database.writing() as session:
            activate_model(session, model_id)
