"""Find the recordings under a path."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from hullsong.audio.formats.kinds import AUDIO_SUFFIXES, is_side_file, remedy_for, suffix_of
from hullsong.errors import HullsongError
from hullsong.paths import real_path

__all__ = ["AUDIO_SUFFIXES", "find_audio", "is_audio", "is_searched", "may_be_audio"]

# What Windows, Linux and Synology keep on a drive for themselves.
_SYSTEM_FOLDERS = frozenset({"$recycle.bin", "system volume information", "lost+found", "@eadir"})
# What a recorder's own software unpacks to audio of the same name, and leaves beside that.
_UNPACKED_SUFFIXES = (".sud", ".dwv", ".dtg", ".wac", ".w4v", ".dsg")
_HEAD_BYTES = 512
_CONTROL_BYTES = frozenset(range(32)) - frozenset(b"\t\n\r\f\x1a\x1b")


def find_audio(path: Path) -> list[Path]:
    """A file is taken whatever its name. A folder gives all that may be audio, in order of name.

    That includes formats which cannot be read, and any folder that cannot be listed, so that each
    is reported with the reason. Links are followed, each folder once, but never back up above
    `path`. Hidden names are passed over, among them the `._` files that macOS leaves beside
    recordings.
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
        subfolders[:] = sorted(filter(is_searched, subfolders))
        found.extend(_possible_audio(folder, sorted(filter(is_audio, names))))
    return found


def is_searched(name: str) -> bool:
    """Whether a folder of this name may hold recordings."""
    return name[0] != "." and name.lower() not in _SYSTEM_FOLDERS


def may_be_audio(path: Path) -> bool:
    """As `find_audio` would judge it in its folder, but for a file that has yet to be unpacked."""
    return is_audio(path.name) and _is_ready_audio(path)


def _is_ready_audio(path: Path) -> bool:
    if (suffix := path.suffix.lower()) in _UNPACKED_SUFFIXES:
        return False
    return suffix in AUDIO_SUFFIXES or _may_hold_audio(path)


def is_audio(name: str) -> bool:
    """Whether a file of this name may be a recording."""
    return not name.startswith(".") and not is_side_file(name)


def _possible_audio(folder: str, names: Sequence[str]) -> Iterator[Path]:
    paths = [Path(folder, name) for name in names]
    stems = {path.stem for path in paths if path.suffix.lower() in AUDIO_SUFFIXES}
    for path in paths:
        is_still_packed = path.suffix.lower() in _UNPACKED_SUFFIXES and path.stem not in stems
        if is_still_packed or _is_ready_audio(path):
            yield path


def _may_hold_audio(path: Path) -> bool:
    """Judge a file whose name does not tell. Text is no recording, nor is a zip of tables."""
    try:
        if not path.is_file():  # Reading a pipe would wait for ever.
            return False
        if suffix_of(path.name) == ".zip":
            with zipfile.ZipFile(path) as packed:
                names = [Path(each.filename).name for each in packed.infolist() if each.file_size]
            return any(suffix_of(name) in AUDIO_SUFFIXES or remedy_for(name) for name in names)
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return True
    is_utf_16 = head.startswith((b"\xff\xfe", b"\xfe\xff")) and b"\n\0" in head
    return not (is_utf_16 or _CONTROL_BYTES.isdisjoint(head))
