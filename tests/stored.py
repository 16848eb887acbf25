"""Unpack a stored archive, and read or alter an archive's database behind its back."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from safetensors.numpy import load_file, save_file

from hullsong import Archive
from hullsong.db.outdated_store import PASSAGES_BLOCK
from tests.building import fill

STORED = sorted(Path(__file__).with_name("archives").glob("*.zip"))
RECORDED_AT = "/data/harbour/audio"
# They only tell caches that something has changed.
_REVISIONS = {"revision", "ais_revision"}


def unpack(packed, folder):
    with ZipFile(packed) as content:
        content.extractall(folder)
    return folder / "archive"


def unpack_up_to_date(folder):
    """The newest, once it has been opened, so that opening it again writes nothing."""
    with Archive(unpack(STORED[-1], folder)) as archive:
        archive.status()
    return archive.folder


def unpack_with_audio(folder):
    """The newest, pointed at its own recordings and with nothing amiss."""

    def build():
        with Archive(unpack(STORED[-1], folder)) as archive:
            archive.move(RECORDED_AT, folder / "audio")
            assert archive.check(repair=True).problems == []

    fill(folder, build, key=unpack_with_audio)
    return Archive(folder / "archive")


def copy_of_tuned(archive, name, doubled="audio"):
    """Give any archive a tuned model, made from that of the newest stored archive."""
    with TemporaryDirectory() as scratch:
        model = unpack(STORED[-1], Path(scratch)) / "models" / "tuned-1"
        return altered_copy(model, archive, name, doubled)


def altered_copy(model, archive, name, doubled):
    """Copy a model into the archive, and double the factors whose names have that word."""
    path = shutil.copytree(model, archive.folder / "models" / name) / "adapter.safetensors"
    factors = load_file(path)
    changed = {key: 2 * each for key, each in factors.items() if doubled in key}
    assert changed
    save_file(factors | changed, path)
    return name


def execute(folder, script):
    """As SQLite's shell would, which does not enforce foreign keys."""
    with closing(sqlite3.connect(folder / "archive.sqlite")) as connection:
        connection.executescript(script)


def rows_in(folder):
    with closing(sqlite3.connect(folder / "archive.sqlite")) as connection:
        connection.row_factory = sqlite3.Row
        names = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        tables = {name: connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}
    return settled(tables)


def settled(tables):
    """Each table's rows in a fixed order, without their revisions."""
    if blocks := tables.get("column_blocks"):  # That of the passages is nothing but a revision.
        tables["column_blocks"] = [row for row in blocks if row["number"] != PASSAGES_BLOCK]
    return {name: sorted(map(_settled, rows), key=repr) for name, rows in tables.items()}


def _settled(row):
    return {column: value for column, value in dict(row).items() if column not in _REVISIONS}


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
