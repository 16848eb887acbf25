"""Run the models over a recording's clips. No database is involved, so this runs anywhere."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from hullsong.acoustics.measuring import (
    Powers,
    frame_across,
    measure_seconds,
    measure_spectra,
    powers_of,
)
from hullsong.acoustics.packing import PackedLevels
from hullsong.audio.clips import Clip, read_clips
from hullsong.audio.levels import Decibels, band_levels_dbfs, levels_of_frames_dbfs
from hullsong.audio.sound import Samples, Sound, to_frames
from hullsong.bcnn.card import Trunk
from hullsong.bcnn.catalogue import StoredClassifier
from hullsong.bcnn.prediction import Prediction
from hullsong.bcnn.quality import Flag, flags_of
from hullsong.clapp.catalogue import Catalogue, Model
from hullsong.clapp.encoder import AudioEncoding, States
from hullsong.cores import MOST_SAMPLES_HELD, core_count, in_parallel
from hullsong.errors import HullsongError, UnusableFileError

if TYPE_CHECKING:  # It brings in the database, which a worker process has no use for.
    from hullsong.index.files.digests import Digest

# Another machine or version may round the same audio's levels differently.
_SAME_LEVEL_DB = 0.01
_MOST_BATCHES_HELD = 5

Change = Literal["new", "grown", "unchanged"]


@dataclass(frozen=True)
class InferenceConfig:
    """What is wanted of each clip. `measures` asks for its levels and quality flags."""

    model: Model | None
    classifier: StoredClassifier | None
    measures: bool


class StoredClip(NamedTuple):
    """A clip that the archive has from this file. Its levels tell whether its audio has changed."""

    duration_s: float
    band_levels_dbfs: Decibels


@dataclass(frozen=True)
class Task:
    """Some clips of one file. The two mappings go by a clip's offset.

    `states` has the classifier's input from the trunk, for the clips whose trunk output is stored.
    The first `trusted` clips are taken to be unchanged, and are not read. `earlier` is the clip
    before the first, if another task has that one.
    """

    path: Path
    channel: int
    clips: Sequence[Clip]
    states: Mapping[float, Samples] = field(default_factory=dict)
    stored: Mapping[float, StoredClip] = field(default_factory=dict)
    trusted: int = 0
    earlier: Clip | None = None


@dataclass(frozen=True)
class ClipOutputs:
    """`change` compares the clip with the stored one. An unchanged clip is given to no model.

    `new_states` has the output of each trunk that was run, by the trunk's identity.
    """

    duration_s: float
    change: Change = "new"
    band_levels_dbfs: Decibels | None = None
    flags: list[Flag] | None = None
    vector: Samples | None = None
    prediction: Prediction | None = None
    new_states: Mapping[str, States] = field(default_factory=dict)
    levels: PackedLevels | None = None


AnyTask = TypeVar("AnyTask", bound=Task)
Outcome = list[ClipOutputs] | UnusableFileError
OnAudio = Callable[[float], None]


class Workers(Protocol):
    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, "Digest"]]:
        """Hash those files that are better read by the workers than by the caller."""

    def infer(
        self,
        config: InferenceConfig,
        tasks: Iterable[AnyTask],
        on_audio: OnAudio,
        audio_s: float = 0,
    ) -> Generator[tuple[AnyTask, Outcome]]:
        """Yield outcomes in the order given. Tasks are taken ahead of their outcomes.

        `audio_s` is about how much audio the tasks have.
        """


class ThisMachine:
    """The work is done by threads of this process."""

    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, "Digest"]]:
        """Hash none: a file that is hashed just before it is embedded leaves the disk only once."""
        return iter(())

    def infer(
        self,
        config: InferenceConfig,
        tasks: Iterable[AnyTask],
        on_audio: OnAudio,
        audio_s: float = 0,
    ) -> Generator[tuple[AnyTask, Outcome]]:
        yield from Models(config).infer(tasks, on_audio)


class ClipAudio(NamedTuple):
    """`before` is the last second of the clip that runs into this one, or else is empty."""

    clip: Clip
    sound: Sound
    before: Samples


# A clip's outputs, or else the end of a recording with any fault.
_Result = ClipOutputs | UnusableFileError | None
_Piece = ClipAudio | _Result


def _pieces(tasks: Iterable[AnyTask]) -> Iterator[tuple[AnyTask, _Piece]]:
    """One stream for all the files, so that short ones keep the cores as busy as long ones."""
    for task in tasks:
        try:
            yield from ((task, piece) for piece in _read(task))
            yield task, None
        except UnusableFileError as error:
            yield task, error


def _read(task: Task) -> Iterator[ClipAudio | ClipOutputs]:
    yield from (ClipOutputs(clip.duration_s, "unchanged") for clip in task.clips[: task.trusted])
    clips, earlier, last_second = task.clips[task.trusted :], task.earlier, np.zeros(0, np.float32)
    lead_in = [earlier.last_second] if earlier else []
    sounds = read_clips(task.path, [*lead_in, *clips], task.channel)
    if lead_in:
        last_second = next(sounds).samples
    for clip, sound in zip(clips, sounds, strict=True):
        follows = earlier is not None and earlier.runs_into(clip)
        yield ClipAudio(clip, sound, last_second if follows else last_second[:0])
        earlier, last_second = clip, sound.samples[-sound.rate_hz :].copy()


def _batches(
    pieces: Iterable[tuple[AnyTask, _Piece]], most_clips: int
) -> Iterator[list[tuple[AnyTask, _Piece]]]:
    """A batch may span files. Several fit within the audio that `in_parallel` holds."""
    most_samples = MOST_SAMPLES_HELD // min(core_count() + 1, _MOST_BATCHES_HELD)
    batch, clips, samples = [], 0, 0
    for task, piece in pieces:
        batch.append((task, piece))
        if isinstance(piece, ClipAudio):
            clips, samples = clips + 1, samples + len(piece.sound.samples)
        if clips >= most_clips or samples >= most_samples:
            yield batch
            batch, clips, samples = [], 0, 0
    if batch:
        yield batch


def _samples_in(batch: Sequence[tuple[Task, _Piece]]) -> int:
    return sum(len(piece.sound.samples) for _, piece in batch if isinstance(piece, ClipAudio))


class Models:
    def __init__(self, config: InferenceConfig) -> None:
        self._measures = config.measures
        self._encoder = config.model.encoder() if config.model else None
        self._classifier = config.classifier.load() if config.classifier else None
        self._batch_clips = self._encoder.towers.batch_clips if self._encoder else 0

    def infer(
        self, tasks: Iterable[AnyTask], on_audio: OnAudio
    ) -> Iterator[tuple[AnyTask, Outcome]]:
        outputs: list[ClipOutputs] = []
        batches = _batches(_pieces(tasks), self._batch_clips)
        for results in in_parallel(self._work, batches, _samples_in):
            for task, result in results:
                if isinstance(result, ClipOutputs):
                    outputs.append(result)
                    on_audio(result.duration_s)
                else:
                    yield task, result or outputs
                    outputs = []

    def _work(self, batch: Sequence[tuple[AnyTask, _Piece]]) -> list[tuple[AnyTask, _Result]]:
        changes = [_change_in(piece, task) for task, piece in batch]
        sounds = [
            piece.sound
            for (_, piece), change in zip(batch, changes, strict=True)
            if isinstance(piece, ClipAudio) and change != "unchanged"
        ]
        transformed = zip(self._encodings(sounds), self._powers(sounds), strict=True)

        def result_of(task: Task, piece: _Piece, change: Change) -> _Result:
            if not isinstance(piece, ClipAudio):
                return piece
            if change == "unchanged":
                return ClipOutputs(piece.sound.duration_s, change)
            state = task.states.get(piece.clip.offset_s)
            return self._outputs(piece, change, state, *next(transformed))

        pairs = zip(batch, changes, strict=True)
        return [(task, result_of(task, piece, change)) for (task, piece), change in pairs]

    def _encodings(self, sounds: Sequence[Sound]) -> Sequence[AudioEncoding | None]:
        return self._encoder.encode_together(sounds) if self._encoder else [None] * len(sounds)

    def _powers(self, sounds: Sequence[Sound]) -> Sequence[Powers | None]:
        """A GPU that embeds the clips also transforms them for their levels."""
        if not (self._measures and self._batch_clips):
            return [None] * len(sounds)
        from hullsong.acoustics.torch_powers import powers_on
        from hullsong.learning.device import best_device

        return powers_on(best_device(), sounds)

    def _outputs(
        self,
        audio: ClipAudio,
        change: Change,
        state: Samples | None,
        encoding: AudioEncoding | None,
        powers: Powers | None,
    ) -> ClipOutputs:
        sound, encodings, prediction = audio.sound, [encoding], None
        if self._classifier:
            if state is None and (trunk := self._classifier.card.trunk):
                encodings.append(own := _encoding_for(trunk, sound, encoding))
                state = own.state
            prediction = self._classifier.predict(sound, state)
        flags = prediction.flags if prediction else flags_of(sound) if self._measures else None
        bands_dbfs, levels = measure_clip(audio, powers) if self._measures else (None, None)
        return ClipOutputs(
            duration_s=sound.duration_s,
            change=change,
            band_levels_dbfs=bands_dbfs,
            flags=flags,
            vector=encoding.vector if encoding else None,
            prediction=prediction,
            new_states={each.trunk_identity: each.states for each in encodings if each},
            levels=levels,
        )


def measure_clip(audio: ClipAudio, powers: Powers | None = None) -> tuple[Decibels, PackedLevels]:
    """Return the clip's band levels, and the levels of its seconds with its spectra."""
    clip, sound, before = audio
    powers = powers or powers_of(sound)
    frames, seconds = list(powers.welch_frames), measure_seconds(sound, powers)
    start_s = clip.start.timestamp() if clip.start else 0
    across = frame_across(before, sound)
    spectra = measure_spectra(frames, sound.rate_hz, seconds.states, start_s, across)
    packed = PackedLevels(seconds.packed(), *spectra.packed())
    return levels_of_frames_dbfs(frames, sound.rate_hz), packed


def _change_in(piece: _Piece, task: Task) -> Change:
    if not isinstance(piece, ClipAudio):
        return "unchanged"
    stored = task.stored.get(piece.clip.offset_s)
    if stored is None or not _begins_with(piece.sound, stored):
        return "new"
    return "unchanged" if stored.duration_s == piece.clip.duration_s else "grown"


def _begins_with(sound: Sound, stored: StoredClip) -> bool:
    """The last clip of a file that was still being written is the start of a longer one now."""
    head = Sound(sound.samples[: to_frames(stored.duration_s, sound.rate_hz)], sound.rate_hz)
    new, old = band_levels_dbfs(head), stored.band_levels_dbfs
    return new.shape == old.shape and np.allclose(new, old, rtol=0, atol=_SAME_LEVEL_DB)


def state_for(trunk: Trunk | None, sound: Sound, encoding: AudioEncoding | None) -> Samples | None:
    """The classifier's input from its trunk, if it has one."""
    return _encoding_for(trunk, sound, encoding).state if trunk else None


def _encoding_for(trunk: Trunk, sound: Sound, encoding: AudioEncoding | None) -> AudioEncoding:
    """The search model's pass serves the classifier too, if the two share a trunk."""
    if encoding is None or encoding.trunk_identity != trunk.identity:
        encoding = Catalogue().find(trunk.backbone).encoder().encode_audio(sound)
    if encoding.trunk_identity != trunk.identity:
        raise HullsongError(
            f"The classifier was trained on other weights than this {trunk.backbone}: load "
            "those, or train it again."
        )
    return encoding
