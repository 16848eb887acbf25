"""Run the models over a recording's clips. No database is involved, so this runs anywhere."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from hullsong.acoustics.measuring import frame_across, measure_seconds, measure_spectra
from hullsong.audio.clips import Clip, read_clips
from hullsong.audio.levels import Decibels, band_levels_dbfs, levels_of_frames_dbfs, welch_frames
from hullsong.audio.sound import Samples, Sound, to_frames
from hullsong.bcnn.card import Trunk
from hullsong.bcnn.catalogue import StoredClassifier
from hullsong.bcnn.prediction import Prediction
from hullsong.bcnn.quality import Flag, flags_of
from hullsong.clapp.catalogue import Catalogue, Model
from hullsong.clapp.encoder import AudioEncoding, States
from hullsong.cores import in_parallel
from hullsong.db.level_store import PackedLevels
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.files.digests import Digest

# Another machine or version may round the same audio's levels differently.
_SAME_LEVEL_DB = 0.01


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
    The first `trusted` clips are taken to be unchanged, and are not read.
    """

    path: Path
    channel: int
    clips: Sequence[Clip]
    states: Mapping[float, Samples] = field(default_factory=dict)
    stored: Mapping[float, StoredClip] = field(default_factory=dict)
    trusted: int = 0


@dataclass(frozen=True)
class ClipOutputs:
    """`change` compares the clip with the stored one. An unchanged clip is given to no model.

    `new_states` has the output of each trunk that was run, by the trunk's identity.
    """

    duration_s: float
    change: Literal["new", "grown", "unchanged"] = "new"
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
    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Digest]]:
        """Hash those files that are better read by the workers than by the caller."""

    def infer(
        self, config: InferenceConfig, tasks: Iterable[AnyTask], on_audio: OnAudio
    ) -> Generator[tuple[AnyTask, Outcome]]:
        """Yield outcomes in the order given. Tasks are taken ahead of their outcomes."""


class ThisMachine:
    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Digest]]:
        """Hash none: a file that is hashed just before it is embedded leaves the disk only once."""
        return iter(())

    def infer(
        self, config: InferenceConfig, tasks: Iterable[AnyTask], on_audio: OnAudio
    ) -> Generator[tuple[AnyTask, Outcome]]:
        outputs: list[ClipOutputs] = []
        models = _Models(config)
        for task, result in models.in_parallel(models.work, _pieces(tasks), _samples_in):
            if isinstance(result, ClipOutputs):
                outputs.append(result)
                on_audio(result.duration_s)
            else:
                yield task, result or outputs
                outputs = []


class ClipAudio(NamedTuple):
    """`before` is the last second of the clip that runs into this one, or else is empty."""

    clip: Clip
    sound: Sound
    before: Samples


# A clip with its audio, one that needs none, or the end of a recording with any fault.
_Piece = ClipAudio | ClipOutputs | UnusableFileError | None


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
    clips, earlier, last_second = task.clips[task.trusted :], None, np.zeros(0, np.float32)
    for clip, sound in zip(clips, read_clips(task.path, clips, task.channel), strict=True):
        follows = earlier is not None and earlier.runs_into(clip)
        yield ClipAudio(clip, sound, last_second if follows else last_second[:0])
        earlier, last_second = clip, sound.samples[-sound.rate_hz :].copy()


def _samples_in(item: tuple[Task, _Piece]) -> int:
    return len(item[1].sound.samples) if isinstance(item[1], ClipAudio) else 0


class _Models:
    def __init__(self, config: InferenceConfig) -> None:
        self._measures = config.measures
        self._encoder = config.model.encoder() if config.model else None
        self._classifier = config.classifier.load() if config.classifier else None
        self.in_parallel = self._encoder.in_parallel if self._encoder else in_parallel

    def work(
        self, item: tuple[AnyTask, _Piece]
    ) -> tuple[AnyTask, ClipOutputs | UnusableFileError | None]:
        task, piece = item
        if not isinstance(piece, ClipAudio):
            return task, piece
        clip, sound, _ = piece
        stored = task.stored.get(clip.offset_s)
        is_kept = stored is not None and _begins_with(sound, stored)
        if stored and is_kept and stored.duration_s == clip.duration_s:
            return task, ClipOutputs(sound.duration_s, "unchanged")
        return task, self._infer(piece, task.states.get(clip.offset_s), has_grown=is_kept)

    def _infer(self, audio: ClipAudio, state: Samples | None, has_grown: bool) -> ClipOutputs:
        sound = audio.sound
        encoding = self._encoder.encode_audio(sound) if self._encoder else None
        encodings, prediction = [encoding], None
        if self._classifier:
            if state is None and (trunk := self._classifier.card.trunk):
                encodings.append(own := _encoding_for(trunk, sound, encoding))
                state = own.state
            prediction = self._classifier.predict(sound, state)
        flags = prediction.flags if prediction else flags_of(sound) if self._measures else None
        bands_dbfs, levels = measure_clip(audio) if self._measures else (None, None)
        return ClipOutputs(
            duration_s=sound.duration_s,
            change="grown" if has_grown else "new",
            band_levels_dbfs=bands_dbfs,
            flags=flags,
            vector=encoding.vector if encoding else None,
            prediction=prediction,
            new_states={each.trunk_identity: each.states for each in encodings if each},
            levels=levels,
        )


def measure_clip(audio: ClipAudio) -> tuple[Decibels, PackedLevels]:
    """Return the clip's band levels, and the levels of its seconds with its spectra."""
    clip, sound, before = audio
    frames, seconds = list(welch_frames(sound)), measure_seconds(sound)
    start_s = clip.start.timestamp() if clip.start else 0
    across = frame_across(before, sound)
    spectra = measure_spectra(frames, sound.rate_hz, seconds.states, start_s, across)
    packed = PackedLevels(seconds.packed(), *spectra.packed())
    return levels_of_frames_dbfs(frames, sound.rate_hz), packed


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
