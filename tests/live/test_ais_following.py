import gzip
import json
import os
import random
import time
from datetime import UTC, datetime
from operator import itemgetter

import numpy as np
import pandas as pd
import pytest
import soundfile
from sqlalchemy import select

import hullsong
from hullsong.ais.geodesy import Position
from hullsong.ais.reading import TableHints
from hullsong.db import ais_store, arrival_store, feed_store, tables
from hullsong.db.site_store import Deployment, Site, load_sites, store_site
from hullsong.errors import HullsongError
from hullsong.index.derived.contacts import Joiner
from hullsong.index.noise.update import update_noise
from hullsong.live.ais import AisFollower, follower, log_reader
from hullsong.live.trouble import Trouble
from tests.live.ais_servers import particulars, position

AT, NOON_S, MMSI = (48.5, -123.2), 1_709_294_400, 257_000_001


class Watch:
    """Stands in for the watcher, at the archive's only site."""

    def __init__(self, archive, at=AT):
        self.store, self.logged, self.joiner = archive._store, [], Joiner()
        self.store.make_folder()
        with self.store.create().writing() as session:
            site = store_site(
                session, Site("Haro", deployments=(Deployment(position=Position(*at)),))
            )
            self.ids = feed_store.add_feed(session, site.id, "ais", "logs", {}).id, site.id
        self.restart()

    def restart(self, *paths):
        trouble = Trouble("AIS", self.logged.append)
        self.follower = AisFollower(self.store, *self.ids, TableHints(), trouble, self.joiner)
        for path in paths:
            self.follower.note(path, None)

    def append(self, path, data, arrived_s=None, store=True):
        with path.open("ab") as file:
            file.write(data if isinstance(data, bytes) else as_bytes(data))
        self.follower.note(path, arrived_s or time.time())
        if store:
            self.catch_up()

    def catch_up(self):
        while self.follower.has_news:
            self.follower.store_new()

    def times_s(self):
        with self.store.database.reading() as session:
            return ais_store.load_track(session, self.ids[1], MMSI, 0, 10**6)[:, 0].tolist()


@pytest.fixture
def watch(archive):
    return Watch(archive)


def as_bytes(lines):
    return "".join(f"{line}\r\n" for line in lines).encode()


def run_of(first, end, timed=True):
    """A vessel at about 14 knots, which reports every ten seconds."""
    return [
        position(MMSI, 48.5, -123.22 + n / 1000, time_s=NOON_S + 10 * n if timed else None)
        for n in range(first, end)
    ]


def every_10_s(first, end):
    return [NOON_S + 10 * n for n in range(first, end)]


def rows_of(archive, table, leave_out=()):
    with archive._store.database.reading() as session:
        rows = session.connection().execute(select(table).order_by(*table.__table__.primary_key))
        return [{k: v for k, v in row._asdict().items() if k not in leave_out} for row in rows]


def stored_ais(archive):
    kinds = tables.TrackRow, tables.ReceptionRow, tables.VesselRow, tables.VesselNameRow
    return [rows_of(archive, table) for table in kinds]


def statements(archive):
    return [
        tuple(said) for row in rows_of(archive, tables.ParticularsRow) for said in row["statements"]
    ]


def joined(archive):
    """Labels, contacts and passages, with each clip known by its start."""
    clips = rows_of(archive, tables.ClipRow)
    start_s = {clip["id"]: clip["start_s"] for clip in clips}
    rows = rows_of(archive, tables.ContactRow) + rows_of(archive, tables.PassageRow, ["id"])
    for row in rows:
        row["clip_id"] = start_s[row["clip_id"]]
        row["clip_ids"] = sorted(map(start_s.get, row.get("clip_ids", ())))
    return sorted((clip["start_s"], clip["vessel_count"]) for clip in clips), sorted(rows, key=repr)


def pieces_of(data, count, rng):
    cuts = sorted(rng.sample(range(1, len(data)), count - 1))
    return [data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HULLSONG_AIS_SEEDS", "1"))))
def test_a_log_in_random_pieces_gives_what_one_batch_does(archive, tmp_path, seed):
    rng, harbour, log = random.Random(seed), tmp_path / "harbour", tmp_path / "live.nmea"
    hullsong.simulate(
        harbour, hours=2, seed=seed + 3, rate_hz=2000, duty_cycle=0.1, close_passages=True
    )
    at = itemgetter("lat", "lon")(json.loads((harbour / "site.json").read_text()))
    watch, lines = Watch(archive, at), (harbour / "ais.nmea").read_bytes().splitlines(True)
    if seed % 2 == 0:  # A stretch is held up, and comes after what followed it.
        a, b, c = sorted(rng.sample([n for n, line in enumerate(lines) if line[:1] == b"\\"], 3))
        lines[a:c] = lines[b:c] + lines[a:b]
    files = sorted((harbour / "audio").iterdir())
    # The audio is first behind the AIS, and then ahead of it.
    files_by_piece = {8: files[: len(files) // 6], 12: files[: 3 * len(files) // 4], 22: files}
    for number, piece in enumerate(pieces_of(b"".join(lines), 30, rng)):
        if number in files_by_piece:
            archive.index(files_by_piece[number], site="Haro", model="tiny")
        if rng.random() < 0.15:
            watch.restart(log)
        watch.append(log, piece, store=rng.random() < 0.9)
    watch.catch_up()

    with hullsong.Archive(tmp_path / "batch") as batch:
        batch.index(files, ais=harbour / "ais.nmea", at=at, site="Haro", model="tiny")
        counts, rows = joined(batch)
        assert any("complete" in row for row in rows)
        assert joined(archive) == (counts, rows)
        assert stored_ais(archive) == stored_ais(batch)
    update_noise(watch.store.database)
    assert archive.check().problems == []
    assert watch.logged == []


def table_of(time_format, speed_kn, count=40):
    stamps = [datetime.fromtimestamp(NOON_S + 12 * 86_400 + 20 * n, UTC) for n in range(count)]
    return [
        (MMSI, f"{stamp:{time_format}}", 48.5, round(-123.22 + n * 0.00168, 5), speed_kn, "EIDER")
        for n, stamp in enumerate(stamps)
    ]


def csv_of(rows, *head):
    return [*head, "MMSI;Time;Lat;Lon;SOG;Name", *(";".join(map(str, row)) for row in rows)]


def json_of(rows):
    keys = "mmsi time lat lon speed name".split()
    records = [dict(zip(keys, row, strict=True)) for row in rows]
    return [
        json.dumps(each)
        for record in records
        for each in (record, {"mmsi": MMSI, "time": record["time"]})
    ]


ISO = "%Y-%m-%dT%H:%M:%SZ"
FORMS = {
    "title and day first": csv_of(table_of("%d/%m/%Y %H:%M:%S", 12), "Haro receiver", ""),
    "row of units": csv_of([("", "UTC", "deg", "deg", "km/h", ""), *table_of(ISO, 22.2)]),
    "tenths of a knot": csv_of(table_of(ISO, 120)),
    "json lines": json_of(table_of(ISO, 12)),
    "json sentences": [
        json.dumps({"time": NOON_S + 10 * n, "nmea": line})
        for n, line in enumerate(run_of(0, 30, False))
    ],
    "gps clock": [
        each
        for n, line in enumerate(run_of(0, 30, False))
        for each in (
            f"$GPZDA,12{n // 6:02}{n % 6}0,01,03,2024,00,00",
            line,
            *particulars(MMSI, "EIDER"),
        )
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_text_is_read_across_cuts_and_restarts(
    watch, archive, tmp_path, form, monkeypatch
):
    monkeypatch.setattr(log_reader, "_SHORT_LOG_BYTES", 0)
    rng, log = random.Random(0), tmp_path / "log"
    for number, piece in enumerate(pieces_of(as_bytes(FORMS[form]), 8, rng)):
        if number == 5:
            watch.restart(log)
        watch.append(log, piece)
    with hullsong.Archive(tmp_path / "batch") as batch:
        batch.index(ais=log, at=AT, site="Haro", model="tiny")
        assert stored_ais(archive) == stored_ais(batch)
        assert statements(archive) == statements(batch)
    assert len(watch.times_s()) >= 30


def test_a_date_that_could_be_either_is_read_as_the_earlier_ones_were(watch, tmp_path):
    rows = [(MMSI, f"{day}/2024 12:00:00", 48.5, -123.2, 0, "") for day in ("01/31", "02/01")]
    watch.append(tmp_path / "log", csv_of(rows[:1]))
    watch.append(tmp_path / "log", csv_of(rows)[2:])
    assert np.diff(watch.times_s()) == [86_400]


def test_untimed_sentences_get_the_time_at_which_they_were_first_seen(watch, tmp_path):
    (log := tmp_path / "log").write_bytes(as_bytes(run_of(0, 5, False)))
    watch.restart(log)
    first, second = as_bytes(run_of(5, 6, False)), as_bytes(run_of(6, 7, False))
    watch.append(log, first + second[:9], NOON_S, store=False)
    watch.append(log, second[9:], NOON_S + 10)
    watch.append(log, run_of(7, 8, False), NOON_S + 20)
    assert watch.times_s() == every_10_s(0, 3)
    assert watch.follower.last_heard_s == NOON_S + 20
    (line,) = watch.logged
    assert "have no time" in line


def test_an_old_untimed_log_that_is_copied_in_is_not_taken_for_the_present(watch, tmp_path):
    watch.append(tmp_path / "log", run_of(0, 60, False), NOON_S)
    assert watch.times_s() == []


@pytest.mark.parametrize("how", ["renamed", "compressed", "truncated", "only its path watched"])
def test_rotation_loses_and_doubles_nothing(watch, tmp_path, how):
    log, old = tmp_path / "ais.log", tmp_path / "ais.log.1"
    for n in range(3):
        watch.append(log, ["$GPTXT," + "x" * 500, *run_of(n, n + 1, False)], NOON_S + 10 * n)
    watch.append(log, run_of(3, 4), store=False)
    old.write_bytes((gzip.compress if how == "compressed" else bytes)(log.read_bytes()))
    log.write_bytes(b"") if how == "truncated" else log.unlink()
    watch.append(log, run_of(4, 30))
    if how != "only its path watched":
        watch.append(old, b"")
    assert watch.times_s() == every_10_s(0, 30)
    assert watch.logged == []


def test_a_restart_reads_and_writes_nothing_that_is_stored(watch, archive, tmp_path, monkeypatch):
    logs = [tmp_path / name for name in ("a.nmea", "b.nmea.gz", "c.json")]
    watch.append(logs[0], run_of(0, 5))
    watch.append(logs[1], gzip.compress(as_bytes(run_of(5, 10))))
    watch.append(logs[2], f"[{','.join(json_of(table_of(ISO, 12, 5)))}]".encode())
    assert len(watch.times_s()) == 15
    monkeypatch.setattr(follower, "read_log", None)
    monkeypatch.setattr(follower.refresh, "writing", None)
    watch.restart(*logs)
    watch.catch_up()
    assert watch.follower.last_heard_s is None


def test_a_long_log_is_stored_in_portions_after_the_latest_one(watch, tmp_path, monkeypatch):
    monkeypatch.setattr(log_reader, "PORTION_BYTES", 1000)
    monkeypatch.setattr(follower, "_CALL_BYTES", 1)
    (old := tmp_path / "old").write_bytes(
        as_bytes([*run_of(0, 20), "\0" * 2500, *run_of(20, 40)])[:-2]
    )
    os.utime(old, (NOON_S, NOON_S))
    watch.restart(old)
    watch.append(tmp_path / "new", run_of(40, 41), store=False)
    watch.follower.store_new()
    assert watch.times_s() == every_10_s(40, 41)
    watch.follower.store_new()
    assert 1 < len(watch.times_s()) < 20
    watch.catch_up()
    assert watch.times_s() == every_10_s(0, 41)


def test_portions_with_no_position_lose_no_particulars(watch, archive, tmp_path):
    log, (first, second) = tmp_path / "log", particulars(MMSI, "EIDER", time_s=NOON_S)
    for data in ([first], [second], b"\xff\x00rubbish\n", [""]):
        watch.append(log, data)
    assert watch.follower.last_heard_s is None
    watch.restart(log)
    watch.append(log, run_of(1, 2))
    assert ("name", "EIDER", True, NOON_S, NOON_S) in statements(archive)
    assert rows_of(archive, tables.VesselNameRow) == [{"name": "EIDER"}]
    with watch.store.database.reading() as session:
        assert load_sites(session)[watch.ids[1]].latest.ais_kept_km == 14


def test_bad_files_stop_no_other_and_one_being_written_is_waited_for(watch, tmp_path, monkeypatch):
    columns = ["mmsi", "time", "lat", "lon", "sog", "name"]
    data = pd.DataFrame(table_of(ISO, 12, 5), columns=columns).to_parquet()
    watch.append(table := tmp_path / "day.parquet", data[:500])
    assert watch.logged == []
    monkeypatch.setattr(follower, "PATIENCE_S", 0)
    watch.append(table, data[500:600])
    watch.append(tmp_path / "README", ["Logs from the mast."])
    watch.append(gone := tmp_path / "gone", run_of(9, 10), store=False)
    gone.unlink()
    watch.append(tmp_path / "log", run_of(0, 3))
    assert len(watch.times_s()) == 3
    watch.append(table, data[600:])
    assert len(watch.times_s()) == 8
    damaged, readme, recovered = watch.logged
    assert "cut short" in damaged
    assert "README" in readme
    assert "working again" in recovered


def test_a_portion_that_the_database_refuses_is_read_again(watch, tmp_path, monkeypatch):
    def refuse(*_):
        raise HullsongError("The disk is full.")

    log, (first, second) = tmp_path / "log", particulars(MMSI, "EIDER", time_s=NOON_S)
    watch.append(log, [*run_of(0, 2), first])
    with monkeypatch.context() as patch:
        patch.setattr(follower.log_position_store, "store_position", refuse)
        with pytest.raises(HullsongError, match="full"):
            watch.append(log, [second, *run_of(2, 3, False)], NOON_S + 20)
    assert watch.times_s() == every_10_s(0, 2)
    watch.catch_up()
    assert watch.times_s() == every_10_s(0, 3)
    with watch.store.database.reading() as session:
        assert session.scalar(select(tables.VesselNameRow.name)) == "EIDER"


def test_late_ais_has_the_clips_that_it_changes_checked_again(watch, archive, audio, tmp_path):
    for name in ("20240301T020000Z", "20240301T120100Z"):
        soundfile.write(
            audio / f"{name}.wav",
            np.random.default_rng(int(name[9:13])).normal(0, 0.1, 60_000),
            2000,
        )
    archive.index(audio, site="Haro", model="tiny")
    values = {"site_id": watch.ids[1], "arrived_s": 0, "is_late": False}
    values["stage"] = arrival_store.Stage.VESSELS.value
    clips = rows_of(archive, tables.ClipRow)
    with watch.store.database.writing() as session:
        session.add_all(
            tables.ArrivalRow(clip_id=c["id"], start_s=c["start_s"], **values) for c in clips
        )
    watch.append(tmp_path / "log", run_of(0, 20))
    assert [count for _, count in joined(archive)[0]] == [None, 1]
    arrivals = sorted(rows_of(archive, tables.ArrivalRow), key=lambda row: row["start_s"])
    assert [row["stage"] for row in arrivals] == [
        arrival_store.Stage.VESSELS,
        arrival_store.Stage.AUDIO,
    ]
