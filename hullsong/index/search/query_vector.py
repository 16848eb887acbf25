"""The one vector that a search's words and examples come to."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hullsong.audio.clips import read_file
from hullsong.audio.sound import Sound
from hullsong.bcnn.quality import flags_of
from hullsong.clapp.encoder import Vectors
from hullsong.cores import in_background
from hullsong.db import Session
from hullsong.db.embedding_store import load_embeddings
from hullsong.db.tables import ModelRow
from hullsong.errors import UnusableFileError
from hullsong.index.clips.describe import read_sound
from hullsong.index.clips.facts import find_clip
from hullsong.index.store import Store
from hullsong.index.vectors.scoring import Scorer
from hullsong.lazy import lazy

# A file, or a clip's id.
Example = Path | int
# At 1, "X, not Y" would favour whatever is least like Y, whether or not it is X.
_NEGATIVE_WEIGHT = 0.5
_TEXTS_AT_ONCE = 4


class QueryEncoder:
    """For one request. The model is loaded only if needed, which it is not for stored clips."""

    def __init__(self, store: Store, session: Session, model: ModelRow, channel: int) -> None:
        self._store, self._session, self._model, self._channel = store, session, model, channel
        # A search ranks by all its words, and then judges its hits by the wanted ones alone.
        self._texts: dict[tuple[str, ...], Future[Vectors]] = {}

    def scorer(
        self, examples: Sequence[Example], phrases: Sequence[str], unwanted: Sequence[str]
    ) -> Scorer:
        """The first texts are embedded on other cores, while the vectors are loaded and sifted."""
        texts = [phrases, *([sound] for sound in unwanted)]
        for text in filter(None, texts[:_TEXTS_AT_ONCE]):
            self._text(text)
        index = self._store.vectors.current(self._session, self._model)
        embed = partial(self.encode, examples, phrases, unwanted)
        return Scorer(self._session, self._model, index, embed)

    def encode(
        self, examples: Sequence[Example], phrases: Sequence[str], unwanted: Sequence[str]
    ) -> Vectors:
        """The examples together count as much as the text. Unwanted sounds push the other way."""
        total = np.zeros(self._model.dimensions, np.float32)
        if examples:
            total += _unit(np.sum([self._example(each) for each in examples], axis=0))
        if phrases:
            total += self._text(phrases).result()
        for sound in unwanted:
            total -= _NEGATIVE_WEIGHT * self._text([sound]).result()
        return _unit(total)

    def _text(self, phrases: Sequence[str]) -> Future[Vectors]:
        if (key := tuple(phrases)) not in self._texts:
            embed = self._store.encoder_for(self._model).embed_phrases
            self._texts[key] = in_background(partial(embed, list(phrases)))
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


@dataclass
class Scorers:
    """A search's two ways to score clips. Neither loads the vectors until it is used."""

    encoder: QueryEncoder
    examples: Sequence[Example]
    phrases: Sequence[str]
    unwanted: Sequence[str]

    @lazy
    def by_everything(self) -> Scorer:
        return self.encoder.scorer(self.examples, self.phrases, self.unwanted)

    @lazy
    def by_wanted_words(self) -> Scorer:
        if self.examples or self.unwanted:
            return self.encoder.scorer((), self.phrases, ())
        return self.by_everything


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
