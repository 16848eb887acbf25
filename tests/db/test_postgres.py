"""What only a database server can do. `--postgres` runs the other tests on one too."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from hullsong import Archive, HullsongError
from hullsong.db.postgres import Postgres
from hullsong.db.tables import Base
from hullsong.index.store import Store
from tests.forking import fork, run_command
from tests.making import contents, free_port, noise, write
from tests.serving import client, serving


@pytest.fixture
def url(new_database):
    return new_database()


def test_the_migrations_build_the_declared_schema(url, tmp_path):
    store = Store(tmp_path, url)
    with store.create().reading() as session:
        assert not compare_metadata(MigrationContext.configure(session.connection()), Base.metadata)
    store.close()


def test_indexers_that_start_together_make_the_archive_that_one_would(
    url, harbour, harbour_at, harbour_archive, tmp_path
):
    command = ["index", harbour / "audio", "--json"]
    command += ["--ais", harbour / "ais.nmea", "--at", "{},{}".format(*harbour_at)]
    command += ["--site", "Haro", "--model", "tiny", "--archive", tmp_path / "shared"]
    outputs = tmp_path / "first", tmp_path / "second"
    environment = os.environ | {"HULLSONG_DB": url}
    indexers = [fork(run_command, command, path, environment=environment) for path in outputs]
    for indexer in indexers:
        indexer.join()
    assert [indexer.exitcode for indexer in indexers] == [0, 0]
    reports = [json.loads(path.read_text()) for path in outputs]
    assert sum(report["added"] for report in reports) == harbour_archive.status().recordings
    with Archive(tmp_path / "shared", database=url) as shared:
        assert contents(shared, tmp_path) == contents(harbour_archive, tmp_path)
        assert not shared.check().problems


def test_two_indexers_are_at_work_at_the_same_time(url, tmp_path):
    both_at_work = threading.Barrier(2, timeout=120)

    def index(number):
        path, has_met = write(tmp_path / f"{number}.wav", noise(60, number)), []

        def meet(progress):
            if progress.stage == "Indexing" and not has_met:
                has_met.append(both_at_work.wait())

        with Archive(tmp_path / "shared", database=url) as archive:
            return archive.index(path, model="tiny", on_progress=meet)

    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(index, range(2)))
    assert [report.added for report in reports] == [1, 1]
    assert max(report.clips for report in reports) == 4


def test_a_running_server_finds_what_another_machine_indexes(url, audio, tmp_path, monkeypatch):
    monkeypatch.setenv("HULLSONG_DB", url)

    def found(api):
        hits = api.get("/search", params={"q": "hiss"}).json()["hits"]
        return {Path(hit["path"]).name for hit in hits}

    with Archive(tmp_path / "indexer") as indexer:
        indexer.index(write(audio / "a.wav", noise(30)), model="tiny")
        with serving(tmp_path / "server") as address, client(address) as api:
            assert found(api) == {"a.wav"}
            indexer.index(write(audio / "b.wav", noise(30, seed=1)))
            assert found(api) == {"a.wav", "b.wav"}
            indexer.remove(audio / "a.wav")
            assert found(api) == {"b.wav"}


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("mysql://me:secret@127.0.0.1/a", "not a PostgreSQL address"),
        ("secret", "not a PostgreSQL address"),
        ("postgresql://me:secret@127.0.0.1:{}/a", "that the server is running"),
    ],
)
def test_a_wrong_address_is_explained_without_its_password(address, cause, tmp_path):
    with pytest.raises(HullsongError, match=cause) as refusal:
        Archive(tmp_path, database=address.format(free_port())).status()
    assert "secret" not in str(refusal.value)


def test_both_ends_give_up_on_a_silent_machine_within_a_minute(url):
    backend = Postgres(url + "?keepalives_idle=20")
    with backend.reader.connect() as connection:
        connection.rollback()
        clients = connection.connection.driver_connection.info.get_parameters()
        servers = [
            connection.exec_driver_sql(f"SHOW tcp_{name}").scalar()
            for name in ("keepalives_idle", "user_timeout")
        ]
    backend.reader.dispose()
    assert [clients["keepalives_idle"], clients["tcp_user_timeout"]] == servers == ["20", "60000"]
