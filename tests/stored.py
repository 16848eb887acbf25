"""Unpack a stored archive, and read or alter an archive's database behind its back."""

import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

from hullsong import Archive

STORED = sorted(Path(__file__).with_name("archives").glob("*.zip"))
RECORDED_AT = "/data/harbour/audio"
# They only tell caches that something has changed.
_REVISIONS = {"revision", "ais_revision"}


def unpack(packed, folder):
    with ZipFile(packed) as content:
        content.extractall(folder)
    return folder / "archive"


def unpack_with_audio(folder):
    """The newest, pointed at its own recordings and with nothing amiss."""
    archive = Archive(unpack(STORED[-1], folder))
    archive.move(RECORDED_AT, folder / "audio")
    assert archive.check(repair=True).problems == []
    return archive


def execute(folder, script):
    """As SQLite's shell would, which does not enforce foreign keys."""
    with closing(sqlite3.connect(folder / "archive.sqlite")) as connection:
        connection.executescript(script)


def rows_in(folder):
    with closing(sqlite3.connect(folder / "archive.sqlite")) as connection:
        connection.row_factory = sqlite3.Row
        names = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        tables = {name: connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}
    return {name: sorted(map(_settled, rows), key=repr) for name, rows in tables.items()}


def _settled(row):
    return {column: value for column, value in dict(row).items() if column not in _REVISIONS}


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
