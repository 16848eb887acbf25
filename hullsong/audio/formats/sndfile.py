"""WAV, FLAC, AIFF, Ogg and their kin, through libsndfile."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import soundfile

from hullsong.audio.formats.base import CUT_SHORT, NOT_AUDIO, Contents
from hullsong.audio.formats.chunks import Layout, PatchedFile
from hullsong.audio.sound import Samples
from hullsong.errors import UnusableFileError

# How libsndfile's formats begin, but for MP3: it guesses that length, and prints errors on seeking.
SIGNATURES = (
    *(b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b"OggS", b"caff"),
    *(b".snd", b"dns.", b"NIST_1A", b"Creative Voice", b"MATLAB 5", b"\x64\xa3", b"\0\x02\xa3\x64"),
)
_UNKNOWN_FRAMES = 2**63 - 1  # libsndfile's SF_COUNT_MAX.
# Bounds the memory that the other channels of a wide, fast file take while one is read.
_BLOCK_SAMPLES = 1 << 23
_STEP_16_BITS = np.float32(2**-15)


class SndfileReader:
    def __init__(self, path: Path, channel: int, layout: Layout | None) -> None:
        self._path, self._channel, self._layout = path, channel, layout
        with ExitStack() as stack:
            self._file = file = stack.enter_context(_open(path, layout, stack))
            if not file.seekable():
                raise UnusableFileError(
                    path,
                    f"its encoding, {file.subtype}, cannot be read in parts: convert it to plain "
                    "WAV",
                )
            self._stack = stack.pop_all()
        self.rate_hz: int = file.samplerate
        self.channels: int = file.channels
        self.comment: str = file.comment

    @property
    def declared_frames(self) -> int | None:
        return None if self._file.frames == _UNKNOWN_FRAMES else self._file.frames

    def contents(self) -> Contents:
        name, frames, layout, warnings = self._path.name, self._file.frames, self._layout, []
        if frames:
            with self._decoding():
                self._file.seek(frames - 1)  # A cut FLAC declares its full length, and fails here.
        if layout and layout.patch:
            warnings.append(f"{name} declares no audio but holds some, which was read.")
        if layout and layout.undeclared_bytes:
            warnings.append(
                f"{name} has {layout.undeclared_bytes:,} bytes after the "
                f"{frames / self.rate_hz:,.0f} s that it declares, which were left out: if they "
                "are audio, mend its header."
            )
        return Contents(frames, warnings=tuple(warnings))

    def read(self, first_frame: int, frames: int) -> Samples:
        file, step = self._file, _BLOCK_SAMPLES // self.channels
        with self._decoding():
            if file.tell() != first_frame:
                file.seek(first_frame)
            sizes = (min(step, frames - done) for done in range(0, frames, step))
            blocks = [self._next_block(size) for size in sizes]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _next_block(self, frames: int) -> Samples:
        column = self._channel - 1
        if self._file.subtype == "PCM_16":  # NumPy converts it much sooner than libsndfile.
            return self._file.read(frames, "int16", always_2d=True)[:, column] * _STEP_16_BITS
        return np.ascontiguousarray(self._file.read(frames, "float32", always_2d=True)[:, column])

    def close(self) -> None:
        self._stack.close()

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except soundfile.LibsndfileError as error:
            raise UnusableFileError(self._path, CUT_SHORT) from error


def _open(path: Path, layout: Layout | None, stack: ExitStack) -> soundfile.SoundFile:
    try:
        if layout and layout.patch:
            return soundfile.SoundFile(stack.enter_context(PatchedFile(path, layout.patch)))
        with suppress(soundfile.LibsndfileError, TypeError):
            return soundfile.SoundFile(path)
        # Given a name, libsndfile refuses a path of over 1,024 bytes, and soundfile takes any
        # ".raw" to have no header.
        return soundfile.SoundFile(os.open(path, os.O_RDONLY))
    except UnicodeEncodeError as error:
        raise UnusableFileError(path, "its name is not valid UTF-8, so rename it") from error
    except soundfile.LibsndfileError as error:
        raise UnusableFileError(path, NOT_AUDIO) from error
