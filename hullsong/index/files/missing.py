"""Recordings whose files are no longer where, or what, they were."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import groupby
from pathlib import Path

from hullsong.db import Session, recording_store
from hullsong.db.tables import RecordingRow
from hullsong.index.files.digests import holds, stamp_of, storable
from hullsong.paths import real_path

REMEDY = (
    "put them back, index them again, name their new place with `hullsong move`, or drop them "
    "with `hullsong remove`"
)


def missing_among(session: Session, recordings: Iterable[RecordingRow]) -> list[RecordingRow]:
    """Those that cannot be read. This includes any whose audio was deleted as asked."""
    return [row for row in recordings if not holds(session, Path(row.path), row.sha256)]


def missing_under(
    session: Session, places: Sequence[Path], present_ids: Set[int] = frozenset()
) -> list[RecordingRow]:
    """With no places, anywhere. The files of `present_ids` are not looked at again.

    Audio that was deleted as asked is not missing.
    """
    ids = None
    if places:
        ids = sorted(set().union(*ids_by_place(session, places).values()) - present_ids)
    doubted = [
        id_
        for id_, path, _, size_bytes, modified_ns in recording_store.stamped_among(session, ids)
        if stamp_of(path) != (size_bytes, modified_ns)
    ]
    return missing_among(session, recording_store.load_recordings(session, doubted))


def ids_by_place(session: Session, places: Sequence[Path]) -> dict[Path, set[int]]:
    """For each place, the ids of the recordings that are at it or inside it."""
    roots = {place: [storable(root) for root in roots_of(place)] for place in places}
    shared = os.path.commonpath([root for each in roots.values() for root in each] or [os.sep])
    rows = recording_store.paths_beginning(session, shared)

    def between(low: str, high: str) -> set[int]:
        return {id_ for _, id_ in rows[bisect_left(rows, (low,)) : bisect_left(rows, (high,))]}

    def under(root: str) -> set[int]:
        folder, past_sep = root.rstrip(os.sep), chr(ord(os.sep) + 1)
        return between(root, f"{root}\0") | between(folder + os.sep, folder + past_sep)

    return {place: set().union(*map(under, each)) for place, each in roots.items()}


def roots_of(place: Path) -> list[Path]:
    """The ways that it may be stored. A link on the way may be newer than the recordings."""
    plain = Path(os.path.abspath(place))  # noqa: PTH100 (Path's own keeps "..".)
    return list(dict.fromkeys([real_path(place), *as_stored([place]), plain]))


def as_stored(files: Iterable[Path]) -> Iterator[Path]:
    """A file's own link is not followed, because its name holds the time."""
    for folder, inside in groupby(files, key=os.path.dirname):
        if (real := os.path.realpath(folder)) == folder:
            yield from inside
        else:
            yield from (Path(real, file.name) for file in inside)


def overwritten(session: Session, gone: Sequence[RecordingRow]) -> list[RecordingRow]:
    """Those onto whose file another recording has been moved."""
    covered_ids = recording_store.sharing_a_path(session, [row.id for row in gone])
    return [row for row in gone if row.id in covered_ids]


def is_deleted(recording: RecordingRow) -> bool:
    """An unplugged drive leaves no folder, or one with nothing to see in it."""
    path = Path(recording.path)
    try:
        with os.scandir(path.parent) as entries:
            has_others = any(not entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
    return has_others and not os.path.lexists(path)


def in_words(missing: Sequence[RecordingRow]) -> str:
    if len(missing) == 1:
        return f"{missing[0].path} is missing or changed"
    return f"{len(missing):,} recordings are missing or changed, such as {missing[0].path}"


def deleted_in_words(deleted: Sequence[RecordingRow]) -> str:
    if len(deleted) == 1:
        return f"the audio of {deleted[0].path} was deleted as asked"
    return (
        f"the audio of {len(deleted):,} recordings was deleted as asked, such as {deleted[0].path}"
    )
