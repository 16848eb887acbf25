"""The one vector that a search's words and examples come to."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from hullsong.audio.clips import read_file
from hullsong.audio.sound import Sound
from hullsong.bcnn.quality import flags_of
from hullsong.clapp.encoder import Vectors
from hullsong.db import Session
from hullsong.db.embedding_store import load_embeddings
from hullsong.db.tables import ModelRow
from hullsong.errors import UnusableFileError
from hullsong.index.clips.describe import read_sound
from hullsong.index.clips.facts import find_clip
from hullsong.index.store import Store

# A file, or a clip's id.
Example = Path | int
# At 1, "X, not Y" would favour whatever is least like Y, whether or not it is X.
_NEGATIVE_WEIGHT = 0.5


class QueryEncoder:
    """For one request. The model is loaded only if needed, which it is not for stored clips."""

    def __init__(self, store: Store, session: Session, model: ModelRow, channel: int) -> None:
        self._store, self._session, self._model, self._channel = store, session, model, channel
        # A search ranks by all its words, and then judges its hits by the wanted ones alone.
        self._texts: dict[tuple[str, ...], Vectors] = {}

    def encode(
        self, examples: Sequence[Example], phrases: Sequence[str], unwanted: Sequence[str]
    ) -> Vectors:
        """The examples together count as much as the text. Unwanted sounds push the other way."""
        total = np.zeros(self._model.dimensions, np.float32)
        if examples:
            total += _unit(np.sum([self._example(each) for each in examples], axis=0))
        if phrases:
            total += self._text(phrases)
        for sound in unwanted:
            total -= _NEGATIVE_WEIGHT * self._text([sound])
        return _unit(total)

    def _text(self, phrases: Sequence[str]) -> Vectors:
        if (key := tuple(phrases)) not in self._texts:
            self._texts[key] = self._store.encoder_for(self._model).embed_phrases(list(phrases))
        return self._texts[key]

    def _example(self, example: Example) -> Vectors:
        if isinstance(example, Path):
            clips = _unless_silent(example, read_file(example, self._channel))
        else:
            clip_id = find_clip(self._session, example).id
            if len(stored := load_embeddings(self._session, self._model, [clip_id])[1]):
                return stored[0].astype(np.float32)
            clips = iter([read_sound(self._session, example)])
        return self._store.encoder_for(self._model).embed_whole(clips)


def _unless_silent(path: Path, clips: Iterable[Sound]) -> Iterator[Sound]:
    """Silence has a vector too, and some clips would be nearest to it."""
    has_sound = False
    for clip in clips:
        has_sound = has_sound or "silent" not in flags_of(clip)
        yield clip
    if not has_sound:
        raise UnusableFileError(path, "it is silent, so choose an example that holds the sound")


def _unit(vector: Vectors) -> Vectors:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
