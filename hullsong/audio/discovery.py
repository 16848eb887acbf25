"""Find the recordings under a path."""

import os
from pathlib import Path

from hullsong.errors import HullsongError

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".mp3", ".ogg"}
)


def find_audio(path: Path) -> list[Path]:
    """A file is taken whatever its name. A folder gives its audio files, in order of name.

    Links are followed, each folder once. Hidden names are passed over, among them the `._` files
    that macOS leaves beside recordings.
    """
    try:
        if not path.is_dir():
            return [path] if path.is_file() else []
    except OSError as error:
        raise HullsongError(f"Cannot open {path} ({error.strerror}): check the path.") from error
    found: list[Path] = []
    visited: set[Path] = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        found += [Path(folder, name) for name in sorted(names) if is_audio(name)]
    return found


def is_audio(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in AUDIO_SUFFIXES
