"""Build a test's archive once, and give each later test a copy of its own."""

import atexit
import shutil
import sqlite3
from contextlib import closing
from functools import partial, wraps
from pathlib import Path
from tempfile import mkdtemp

_TEXT_COLUMNS = """
SELECT tables.name, columns.name FROM sqlite_schema tables, pragma_table_info(tables.name) columns
WHERE tables.type = 'table' AND columns.type IN ('VARCHAR', 'TEXT', 'JSON')
"""
_built = {}


def built_once(fixture):
    """For a fixture that fills `archive` and its parent folder in one way, and returns it."""

    @wraps(fixture)
    def build_or_copy(**fixtures):
        archive = fixtures["archive"]
        fill(archive.folder.parent, partial(fixture, **fixtures), key=fixture)
        return archive

    return build_or_copy


def fill(folder, build, key):
    """Call `build`, which makes the archive `folder`/archive, or copy what it made for this key.

    It is built every time if it is in PostgreSQL, or if the folder already has an archive.
    """
    if any(folder.rglob("*.sqlite")):
        build()
        return
    key = key, *sorted(path.relative_to(folder) for path in folder.rglob("*"))
    if key in _built:
        kept, first_folder = _built[key]
        shutil.copytree(kept, folder, dirs_exist_ok=True)
        _replace_text(folder / "archive" / "archive.sqlite", str(first_folder), str(folder))
        return
    build()
    if (folder / "archive" / "archive.sqlite").exists():
        atexit.register(shutil.rmtree, kept := Path(mkdtemp()))
        _built[key] = shutil.copytree(folder, kept, dirs_exist_ok=True), folder


def _replace_text(database, old, new):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        for table, column in connection.execute(_TEXT_COLUMNS).fetchall():
            change = f'UPDATE "{table}" SET "{column}" = replace("{column}", :old, :new)'
            connection.execute(f'{change} WHERE instr("{column}", :old)', {"old": old, "new": new})
