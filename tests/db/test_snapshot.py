"""What a session reads only once."""

import pytest

from hullsong.db.site_store import ensure_site, load_sites
from hullsong.db.vessel_store import add_names, vessel_names


@pytest.fixture
def database(archive):
    archive._store.make_folder()
    return archive._store.create()


def test_a_reader_keeps_its_sites_and_a_writer_sees_its_own_changes(database):
    with database.writing() as session:
        assert load_sites(session) == {}
        ensure_site(session, "Haro")
        assert len(load_sites(session)) == 1
    with database.reading() as session:
        assert load_sites(session) is load_sites(session)


@pytest.mark.parametrize("names", [[], ["EIDER", "SKUA"], ["EIDER", "TWO\nLINES"]])
def test_vessel_names_come_back_whole(database, names):
    with database.writing() as session:
        add_names(session, names)
        assert sorted(vessel_names(session)) == names
