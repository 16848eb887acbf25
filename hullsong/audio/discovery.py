"""Find the recordings under a path."""

import os
from pathlib import Path

from hullsong.errors import HullsongError
from hullsong.paths import real_path

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".mp3", ".ogg"}
)
# What Windows, Linux and Synology keep on a drive for themselves.
_SYSTEM_FOLDERS = frozenset({"$recycle.bin", "system volume information", "lost+found", "@eadir"})


def find_audio(path: Path) -> list[Path]:
    """A file is taken whatever its name. A folder gives its audio files, in order of name.

    Links are followed, each folder once, but never back up above `path`. Hidden names are passed
    over, among them the `._` files that macOS leaves beside recordings. A folder that cannot be
    listed is given like a file, so that it is reported with the reason.
    """
    try:
        if not path.is_dir():
            return [path] if path.is_file() else []
    except OSError as error:
        raise HullsongError(f"Cannot open {path} ({error.strerror}): check the path.") from error
    found: list[Path] = []
    visited = set(real_path(path).parents)
    for folder, subfolders, names in os.walk(
        path, onerror=lambda error: found.append(Path(error.filename)), followlinks=True
    ):
        if (real := real_path(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and name.lower() not in _SYSTEM_FOLDERS
        )
        found.extend(Path(folder, name) for name in sorted(names) if is_audio(name))
    return found


def is_audio(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in AUDIO_SUFFIXES
