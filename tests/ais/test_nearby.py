import json
import tempfile
from itertools import chain, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyais import encode_dict
from pyais.util import compute_checksum

from hullsong import HullsongError
from hullsong.ais import nearby, nmea, placing
from hullsong.ais.geodesy import Position
from hullsong.ais.log import AisLog
from hullsong.ais.nearby import read_nearby
from hullsong.ais.particulars import Statement, VesselHistory
from hullsong.ais.traffic import Waters
from hullsong.taxonomy.vessels import Vessel

WATERS = Waters(Position(60, 5))
NEAR, REGION, BEYOND = 60.01, 60.5, 40.0
OURS, OTHER = 257000001, 257000002
DAY, DAY_S = 19783, 86_400
MIDNIGHT_S = DAY * DAY_S


def stamped(at_s, fields):
    stamp = "" if at_s is None else f",{MIDNIGHT_S + at_s}"
    return "\n".join(part + stamp for part in encode_dict(fields, sentence_type="VDM"))


def fix(at_s, lat, mmsi=OURS):
    return stamped(at_s, {"type": 1, "mmsi": mmsi, "lat": lat, "lon": 5})


def static(at_s, name, mmsi=OURS, **fields):
    return stamped(at_s, {"type": 5, "mmsi": mmsi, "shipname": name, **fields})


def table(*rows, draught="Draft"):
    lines = [f"{OURS},{MIDNIGHT_S + at_s},{lat},5,{name},{deep}" for at_s, lat, name, deep in rows]
    return [f"MMSI,Time,LAT,LON,Name,{draught}", *lines]


def name(value, is_near, first_s, last_s):
    return Statement("name", value, is_near, MIDNIGHT_S + first_s, MIDNIGHT_S + last_s)


def history(*logs, mmsi=OURS):
    found = (each for log in logs for key, each in log.statements.items() if key[0] == mmsi)
    return VesselHistory(mmsi, chain(*found))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("ais") / "log"

    def read_lines(lines, **options):
        path.write_text("\n".join(lines))
        return read_nearby(AisLog(path), WATERS, **options)

    return read_lines


def test_a_static_message_gives_all_four_particulars_as_plain_values(read):
    message = static(10, "ALBA@@", ship_type=80, to_bow=100, to_stern=20, draught=7.3)
    log = read([fix(0, NEAR), message])
    assert history(log).at(MIDNIGHT_S) == Vessel(OURS, "ALBA", "tanker", 120, 7.3)
    ((key, statements),) = log.statements.items()
    assert [type(each) for each in key] == [int, int]
    assert [Statement(*each) for each in json.loads(json.dumps(statements))] == statements


@pytest.mark.parametrize(("letters", "draught_m"), [(51, 7.3), (50, None)])
def test_a_message_cut_short_in_its_draught_keeps_its_name(read, letters, draught_m):
    payload = static(0, "ALBA", draught=7.3).split(",")[5][:letters]
    body = f"!AIVDM,1,1,,A,{payload},0*"
    log = read([fix(0, NEAR), f"{body}{compute_checksum(body):02X},{MIDNIGHT_S}"])
    assert history(log).at(0) == Vessel(OURS, "ALBA", draught_m=draught_m)


@pytest.mark.parametrize(
    ("header", "cell", "draught_m"),
    [
        ("Draft", "7.3", 7.3),
        ("Draught (m)", '"7,3"', 7.3),
        ("maximumStaticDraught", "7.3", 7.3),
        ("Draft (ft)", "20", 6.1),
        ("Draught [dm]", "73", 7.3),
        *[("Draught", cell, None) for cell in ("0", "-1", "25.5", "73", "", "deep")],
    ],
)
def test_a_tables_draught_is_read_in_metres_if_plausible(read, header, cell, draught_m):
    log = read(table((0, NEAR, "ALBA", cell), draught=header))
    assert history(log).at(0) == Vessel(OURS, "ALBA", draught_m=draught_m)


def test_a_vessel_has_the_name_and_draught_of_each_visit(read):
    laden = read(table((0, NEAR, "ALBA", 12.5), (60, NEAR, "ALBA", 12.5)))
    light = read([fix(9 * DAY_S, NEAR), static(9 * DAY_S + 5, "BRAE", draught=6)])
    for visits in (history(laden, light), history(light, laden)):
        assert visits.at(MIDNIGHT_S + 30) == Vessel(OURS, "ALBA", draught_m=12.5)
        assert visits.at(MIDNIGHT_S + 9 * DAY_S) == Vessel(OURS, "BRAE", draught_m=6)


def test_a_namesake_on_another_coast_does_not_rename_a_vessel(read):
    ours = [fix(0, NEAR), static(2, "ALBA"), fix(60, NEAR)]
    namesake = [fix(30, BEYOND), static(32, "BRAE", ship_type=52), fix(90, BEYOND)]
    assert read(ours + namesake).statements == {(OURS, DAY): [name("ALBA", True, 2, 2)]}
    assert read([*namesake, static(None, "BRAE")]).statements == {}
    rows = table((0, NEAR, "ALBA", ""), (1, BEYOND, "BRAE", 3), (-MIDNIGHT_S, BEYOND, "BRAE", 3))
    assert read(rows).statements == {(OURS, DAY): [name("ALBA", True, 0, 0)]}


@pytest.mark.parametrize("block_size", [1, 2, 100])
def test_a_message_is_placed_by_the_nearest_position_in_any_block(read, monkeypatch, block_size):
    monkeypatch.setattr(nmea, "_BATCH_MESSAGES", block_size)
    monkeypatch.setattr(placing, "_CHUNK_RECORDS", block_size)
    messages = [static(at_s, "ALBA") for at_s in (10, 499, 501, 1400, 1600)]
    fixes = [fix(2000, BEYOND), fix(0, NEAR), fix(501, NEAR, OTHER), fix(1000, REGION)]
    assert read([*messages, *fixes, static(7, "LOST", 257000003)]).statements == {
        (OURS, DAY): [name("ALBA", False, 501, 1400), name("ALBA", True, 10, 499)],
        (257000003, DAY): [name("LOST", False, 7, 7)],
    }


def test_an_undated_message_takes_the_times_of_its_vessel_or_else_of_the_log(read):
    fixes = [fix(5, NEAR), fix(50, NEAR), fix(DAY_S + 9, REGION)]
    assert read([static(None, "ALBA"), static(None, "BRAE", OTHER), *fixes]).statements == {
        (OURS, DAY): [name("ALBA", True, 5, 50)],
        (OURS, DAY + 1): [name("ALBA", False, DAY_S + 9, DAY_S + 9)],
        (OTHER, DAY): [name("BRAE", False, 5, 50)],
        (OTHER, DAY + 1): [name("BRAE", False, DAY_S + 9, DAY_S + 9)],
    }


def test_a_type_given_elsewhere_in_the_region_on_another_day_is_kept(read):
    later = read([fix(DAY_S, REGION), static(DAY_S, "", ship_type=52)])
    assert not later.points
    assert history(read([fix(0, NEAR)]), later).at(MIDNIGHT_S) == Vessel(OURS, type="tug")


def test_an_aid_to_navigation_makes_no_statement(read):
    assert read([fix(0, NEAR), static(0, "BUOY", 992570001)]).statements == {}


def test_what_is_near_any_position_of_the_hydrophone_is_kept(read):
    log = read(
        [fix(0, NEAR), fix(9, BEYOND, OTHER), static(9, "BRAE", OTHER)], also_at=[Position(40, 5)]
    )
    assert (set(log.points), log.nearest_km) == ({OURS, OTHER}, 0)
    assert log.statements == {(OTHER, DAY): [name("BRAE", True, 9, 9)]}


def test_a_missing_temporary_folder_is_named_as_the_cause(read, monkeypatch, tmp_path):
    monkeypatch.setattr(nearby, "_SCRATCH_IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(HullsongError, match="TMPDIR"):
        read([fix(0, NEAR)])


reports = st.tuples(
    st.sampled_from([OURS, OTHER]),
    st.sampled_from([NEAR, REGION, BEYOND]),
    st.sampled_from(["ALBA", "BRAE"]),
    st.sampled_from([0, 4.5, 9]),
)


@settings(max_examples=25, deadline=None)
@given(st.dictionaries(st.integers(0, 71), reports, min_size=2, max_size=12), st.data())
def test_a_log_gives_the_same_histories_however_it_is_split_and_ordered(read, by_hour, data):
    hours = [
        [fix(3600 * hour, lat, mmsi), static(3600 * hour + 9, called, mmsi, draught=draught_m)]
        for hour, (mmsi, lat, called, draught_m) in sorted(by_hour.items())
    ]
    cuts = data.draw(st.sets(st.integers(1, len(hours) - 1), min_size=1, max_size=3))
    parts = [read(chain(*hours[a:b])) for a, b in pairwise([0, *sorted(cuts), len(hours)])]
    whole, shuffled = read(chain(*hours)), data.draw(st.permutations(parts))
    for mmsi in (OURS, OTHER):
        assert history(*shuffled, mmsi=mmsi).changed_span(history(whole, mmsi=mmsi)) is None


def test_a_real_table_gives_its_known_draught(samples):
    log = AisLog(samples / "ais" / "marinecadastre_2023.csv")
    found = history(read_nearby(log, Waters(Position(26.09, -80.05))), mmsi=636021061).at(0)
    assert found == log.vessels()[636021061]
    assert (found.name, found.draught_m) == ("MSC NAISHA III", 8.0)
