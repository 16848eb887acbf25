"""From a recording to what is stored of its clips. No database is involved, so it runs anywhere."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from hullsong.audio.clips import Cutting, cut_clips, read_clips
from hullsong.audio.levels import Decibels, band_levels_dbfs
from hullsong.audio.recording import read_header
from hullsong.audio.sound import Samples, Sound
from hullsong.bcnn.card import Trunk
from hullsong.bcnn.catalogue import StoredClassifier
from hullsong.bcnn.prediction import Prediction
from hullsong.clapp.catalogue import Catalogue, Model
from hullsong.clapp.encoder import AudioEncoding
from hullsong.cores import in_parallel
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.files.digests import Digest


@dataclass(frozen=True)
class InferenceConfig:
    """What is wanted of each clip."""

    model: Model | None
    classifier: StoredClassifier | None
    levels: bool


@dataclass(frozen=True)
class Task:
    """`states` holds the trunk's output for each clip, where the archive has it already."""

    path: Path
    cutting: Cutting
    states: Sequence[Samples | None] = ()


@dataclass(frozen=True)
class ClipOutputs:
    duration_s: float
    vector: Samples | None
    band_levels_dbfs: Decibels | None
    prediction: Prediction | None
    new_state: Samples | None


AnyTask = TypeVar("AnyTask", bound=Task)
Outcome = list[ClipOutputs] | UnusableFileError
OnAudio = Callable[[float], None]


class Workers(Protocol):
    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Digest]]:
        """Of those files that are better read by the workers than by the caller."""

    def listen(
        self, ears: InferenceConfig, tasks: Iterable[AnyTask], on_audio: OnAudio
    ) -> Generator[tuple[AnyTask, Outcome]]:
        """In the order given. Tasks are taken ahead of the outcomes."""


class ThisMachine:
    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Digest]]:
        """None: a file that is hashed just before it is heard is read from the disk only once."""
        return iter(())

    def listen(
        self, ears: InferenceConfig, tasks: Iterable[AnyTask], on_audio: OnAudio
    ) -> Generator[tuple[AnyTask, Outcome]]:
        heard: list[ClipOutputs] = []
        for task, result in in_parallel(_Listener(ears).work, _pieces(tasks), _samples_in):
            if isinstance(result, ClipOutputs):
                heard.append(result)
                on_audio(result.duration_s)
            else:
                yield task, result or heard
                heard = []


# A clip with any state, or the end of a recording with any fault.
_Piece = tuple[Sound, Samples | None] | UnusableFileError | None


def _pieces(tasks: Iterable[AnyTask]) -> Iterator[tuple[AnyTask, _Piece]]:
    """One stream for all the files, so that short ones keep the cores as busy as long ones."""
    for task in tasks:
        try:
            clips = cut_clips(read_header(task.path), task.cutting)
            states = iter(task.states)
            for sound in read_clips(task.path, clips, task.cutting.channel):
                yield task, (sound, next(states, None))
            yield task, None
        except UnusableFileError as error:
            yield task, error


def _samples_in(item: tuple[Task, _Piece]) -> int:
    return len(item[1][0].samples) if isinstance(item[1], tuple) else 0


class _Listener:
    def __init__(self, ears: InferenceConfig) -> None:
        self._levels = ears.levels
        self._encoder = ears.model.encoder() if ears.model else None
        self._classifier = ears.classifier.load() if ears.classifier else None

    def work(
        self, item: tuple[AnyTask, _Piece]
    ) -> tuple[AnyTask, ClipOutputs | UnusableFileError | None]:
        task, piece = item
        return task, self._hear(*piece) if isinstance(piece, tuple) else piece

    def _hear(self, sound: Sound, state: Samples | None) -> ClipOutputs:
        hearing = self._encoder.encode_audio(sound) if self._encoder else None
        prediction = new_state = None
        if self._classifier:
            if state is None:
                state = new_state = state_for(self._classifier.card.trunk, sound, hearing)
            prediction = self._classifier.predict(sound, state)
        return ClipOutputs(
            duration_s=sound.duration_s,
            vector=hearing.vector if hearing else None,
            band_levels_dbfs=band_levels_dbfs(sound) if self._levels else None,
            prediction=prediction,
            new_state=new_state,
        )


def state_for(trunk: Trunk | None, sound: Sound, hearing: AudioEncoding | None) -> Samples | None:
    """The search model's pass serves the classifier too, if the two share a trunk."""
    if trunk is None:
        return None
    if hearing is None or hearing.trunk_identity != trunk.identity:
        hearing = Catalogue().find(trunk.backbone).encoder().encode_audio(sound)
    if hearing.trunk_identity != trunk.identity:
        raise HullsongError(
            f"The classifier was trained on other weights than this {trunk.backbone}: load "
            "those, or train it again."
        )
    return hearing.state
