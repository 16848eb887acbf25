"""Run the models over a recording's clips. No database is involved, so this runs anywhere."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hullsong.acoustics.measuring import (
    Powers,
    frame_across,
    measure_seconds,
    measure_spectra,
    powers_of,
)
from hullsong.acoustics.packing import PackedLevels
from hullsong.audio.levels import Decibels, band_levels_dbfs, levels_of_frames_dbfs
from hullsong.audio.sound import Samples, Sound, to_frames
from hullsong.bcnn.card import Trunk
from hullsong.bcnn.quality import flags_of
from hullsong.clapp.catalogue import Catalogue
from hullsong.clapp.encoder import AudioEncoding
from hullsong.cores import in_parallel, in_this_thread
from hullsong.errors import HullsongError
from hullsong.index.ingest.pieces import ClipAudio, Piece, Result, in_batches, pieces_of, samples_in
from hullsong.index.ingest.tasks import (
    AnyTask,
    Change,
    ClipOutputs,
    InferenceConfig,
    OnAudio,
    Outcome,
    StoredClip,
    Task,
)

if TYPE_CHECKING:
    from hullsong.index.files.digests import Digest

# Another machine or version may round the same audio's levels differently.
_SAME_LEVEL_DB = 0.01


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


class Models:
    def __init__(self, config: InferenceConfig) -> None:
        self._measures = config.measures
        self._encoder = config.model.encoder() if config.model else None
        self._classifier = config.classifier.load() if config.classifier else None
        self._batch_clips = self._encoder.towers.batch_clips if self._encoder else 0

    def infer(
        self, tasks: Iterable[AnyTask], on_audio: OnAudio, uses_threads: bool = True
    ) -> Iterator[tuple[AnyTask, Outcome]]:
        outputs: list[ClipOutputs] = []
        batches = in_batches(pieces_of(tasks), self._batch_clips)
        if uses_threads:
            done = in_parallel(self._work, batches, samples_in)
        else:
            done = in_this_thread(self._work, batches)
        for results in done:
            for task, result in results:
                if isinstance(result, ClipOutputs):
                    outputs.append(result)
                    on_audio(result.duration_s)
                else:
                    yield task, result or outputs
                    outputs = []

    def _work(self, batch: Sequence[tuple[AnyTask, Piece]]) -> list[tuple[AnyTask, Result]]:
        changes = [_change_in(piece, task) for task, piece in batch]
        sounds = [
            piece.sound
            for (_, piece), change in zip(batch, changes, strict=True)
            if isinstance(piece, ClipAudio) and change != "unchanged"
        ]
        transformed = zip(self._encodings(sounds), self._powers(sounds), strict=True)

        def result_of(task: Task, piece: Piece, change: Change) -> Result:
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


def _change_in(piece: Piece, task: Task) -> Change:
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
