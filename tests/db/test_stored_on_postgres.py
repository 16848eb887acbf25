"""The checks on the stored archives of every format, with their rows in PostgreSQL."""

import pytest

from hullsong import Archive, HullsongError
from tests.db import test_stored_archives as on_sqlite
from tests.stored import STORED, files_in
from tests.stored_postgres import execute_at, rows_at, unpack_into_postgres


@pytest.fixture
def url(new_database, monkeypatch):
    """Make `Archive`, and the helpers that the checks call, use a new PostgreSQL database."""
    monkeypatch.setenv("HULLSONG_DB", url := new_database())
    monkeypatch.setattr(on_sqlite, "unpack", lambda *where: unpack_into_postgres(*where, url))
    monkeypatch.setattr(on_sqlite, "rows_in", lambda _: rows_at(url))
    monkeypatch.setattr(on_sqlite, "execute", lambda _, script: execute_at(url, script))
    return url


@on_sqlite.every_format
@pytest.mark.parametrize(
    "check",
    [
        on_sqlite.test_opening_it_keeps_every_row,
        on_sqlite.test_it_gives_the_answers_that_it_gave_when_it_was_made,
        on_sqlite.test_it_can_be_moved_and_added_to_with_its_own_models,
        on_sqlite.test_its_model_still_gives_the_vectors_that_it_holds,
    ],
    ids=lambda check: check.__name__.removeprefix("test_"),
)
def test_a_stored_archive_passes_the_same_check_as_on_sqlite(check, packed, url, tmp_path):
    check(packed, tmp_path)
    assert rows_at(url)["alembic_version"] == [{"version_num": STORED[-1].stem}]
    assert not list(tmp_path.rglob("*.sqlite"))


def test_an_archive_from_a_newer_version_is_refused_untouched(url, tmp_path):
    folder = unpack_into_postgres(STORED[-1], tmp_path, url)
    execute_at(url, "UPDATE alembic_version SET version_num = '9'")
    before = rows_at(url), files_in(folder)
    for use in (
        lambda archive: archive.status(),
        lambda archive: archive.index(tmp_path / "audio"),
        lambda archive: archive.check(repair=True),
        lambda archive: archive.review(1, "rain"),
    ):
        with Archive(folder) as archive, pytest.raises(HullsongError, match="newer Hullsong"):
            use(archive)
    assert (rows_at(url), files_in(folder)) == before
