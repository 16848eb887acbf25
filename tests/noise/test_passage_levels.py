"""Searching and exporting by how loud a passage was."""

import json

import pandas as pd
import pytest
from sqlalchemy import update

import hullsong
from hullsong import Conditions, HullsongError
from hullsong.db import noise_store, outdated_store
from hullsong.db.tables import SourceLevelRow, UnexplainedRow
from hullsong.webui.page.condition_form import controls
from tests.making import HERE, NOON, noise, read_table, write
from tests.noise.lane import KNOWN, index_lane

RELEASED_COLUMNS = """
    site mmsi name type label length_m start closest end closest_km bearing_deg speed_kn course_deg
    clips clip_id simulated peak_level_db level_unit reviewed_as passage_id complete draught_m
    site_lat site_lon site_depth_m sensitivity_db sensitivity_curve blade_rate_hz
    """.split()


@pytest.fixture(scope="module")
def lane(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lane")
    with hullsong.Archive(folder / "archive") as archive:
        yield index_lane(archive, folder, **KNOWN)


@pytest.fixture(scope="module")
def passages(lane):
    by_ship = {each.mmsi % 10: each for each in lane.passages()}
    assert [ship for ship, each in by_ship.items() if each.usable] == [1, 2, 3]
    return by_ship


@pytest.fixture
def first_ship(archive, tmp_path):
    """An archive that a test may change. It has no depths."""
    return index_lane(archive, tmp_path, minutes=40, sensitivity=-170)


def ships(found):
    return [hit.vessels[0].mmsi % 10 for hit in found.hits]


def test_hits_are_the_usable_passages_within_the_bounds_and_the_highest_is_first(lane, passages):
    found = lane.search("ships with source level above 150 dB")
    assert [(hit.clip_ids, hit.score) for hit in found.hits] == [
        (passages[ship].clip_ids, passages[ship].source_level_db) for ship in (2, 1, 3)
    ]
    (warning,) = found.warnings
    assert "2 of the 5 that meet the other conditions are not usable" in warning
    assert "another vessel" in warning


def test_above_leaves_out_its_own_value_and_an_option_does_not(lane, passages, run):
    db = passages[1].source_level_db
    assert ships(lane.search(f"source level above {db} dB")) == [2]
    found = run("search", "--min-source-level", db, "--json", "--archive", lane.folder).json
    assert [hit["score"] for hit in found["hits"]] == [passages[2].source_level_db, db]


def test_every_condition_holds_for_the_same_vessel(lane, passages):
    assert ships(lane.search("tankers more than 3 dB louder than their class")) == [2]
    assert ships(lane.search("cargo ships more than 3 dB louder than their class")) == []
    assert ships(lane.search("more than 5 dB below their class")) == [3]
    # Ships 4 and 5 are in the same clips, and only the second is a cargo ship.
    for kind, ship in (("tanker", 4), ("cargo", 5)):
        (hit,) = lane.search(
            where=Conditions(types=[kind], usable=False), sort="highest-excess"
        ).hits
        assert hit.score == passages[ship].excess_db


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("the lowest source level", lambda each: each.source_level_db),
        ("the lowest radiated noise level", lambda each: each.radiated_noise_level_db),
        ("the lowest source level at 63 Hz", lambda each: each.source_bands_db["63"]),
        ("ships furthest below their class at 125 Hz", lambda each: each.excess_bands_db["125"]),
    ],
)
def test_an_order_lists_only_the_usable_passages(lane, passages, text, level):
    scores = [hit.score for hit in lane.search(text).hits]
    assert scores == [level(passages[ship]) for ship in (3, 1, 2)]


def test_a_band_with_no_value_is_explained_and_a_radiated_level_has_none(lane):
    found = lane.search("source level above 100 dB at 5 kHz")
    assert (found.hits, "no source level in 3 usable passages" in found.warnings[-1]) == ([], True)
    with pytest.raises(HullsongError, match="only broadband"):
        lane.search("radiated noise level above 100 dB at 63 Hz")


def test_a_count_is_of_the_usable_passages(lane, passages):
    found = lane.search("how many tankers were more than 3 dB louder than their class")
    assert (found.count, found.passages) == (1, [passages[2]])
    assert "1 of the 3" in found.warnings[0]


def test_a_search_says_how_to_add_depths_and_then_follows_the_levels(first_ship, tmp_path):
    found = first_ship.search("tankers louder than their class")
    assert found.hits == []
    assert "give --depth-m and --water-depth-m to `hullsong index`" in found.warnings[-1]
    with pytest.raises(HullsongError, match=r"--water-depth-m.* Nothing was written"):
        first_ship.export(tmp_path / "a.csv", query="source level above 150 dB")
    scores = set()
    for seabed in ("sand", "silt"):
        first_ship.index(site="Haro", depth_m=70, water_depth_m=80, seabed=seabed)
        (hit,) = first_ship.search("the highest source level").hits
        assert hit.score == first_ship.passages()[0].source_level_db
        scores.add(hit.score)
    assert len(scores) == 2


def test_a_vessel_that_those_in_ais_cannot_explain_is_heard_without_ais(first_ship):
    def found():
        return first_ship.search("vessels without AIS", clips=True)

    clip = first_ship.clip(first_ship.passages()[0].clip_id)
    first_ship.review(clip.clip_id, "tug")
    assert found().hits == []
    at_s = clip.start.timestamp() + 60
    row = {"site_id": 1, "peak_s": at_s, "start_s": at_s - 30, "end_s": at_s + 30}
    with first_ship._store.database.writing() as session:
        noise_store.add_rows(session, UnexplainedRow, [row | {"level_db": 130, "excess_db": 15}])
    assert [hit.clip_id for hit in found().hits] == [clip.clip_id]
    assert "In 1 of the clips AIS does show vessels" in found().warnings[0]


def test_a_search_fills_the_levels_that_are_outdated(first_ship):
    first_ship.index(site="Haro", **KNOWN)
    with first_ship._store.database.writing() as session:
        noise_store.mark_span(session, 1, NOON.timestamp(), NOON.timestamp())
    assert ships(first_ship.search("source level above 150 dB")) == [1]


def test_a_search_by_source_level_leaves_the_hours_without_passages_for_later(first_ship):
    first_ship.index(site="Haro", **KNOWN)
    database, later_s = first_ship._store.database, NOON.timestamp() + 4 * noise_store.BLOCK_S
    with database.writing() as session:
        noise_store.mark_blocks(session, 1, [NOON.timestamp(), later_s])
    for words, outdated in (
        ("source level above 150 dB", [(1, later_s)]),
        ("vessels without AIS", []),
    ):
        first_ship.search(words)
        with database.reading() as session:
            assert noise_store.outdated_blocks(session) == outdated


def test_a_search_follows_passages_to_the_site_that_theirs_is_merged_into(first_ship, audio):
    first_ship.index(site="Haro", **KNOWN)
    assert ships(first_ship.search("source level above 150 dB")) == [1]
    first_ship.index(write(audio / "b_20200101_000000.wav", noise(2)), site="Sooke", at=HERE)
    assert ships(first_ship.search("source level above 150 dB at Haro")) == [1]
    first_ship.library.merge_sites("Haro", "Sooke")
    assert ships(first_ship.search("source level above 150 dB at Sooke")) == [1]


def test_a_search_follows_levels_that_change_while_the_clips_stay_the_same(first_ship):
    where, database = Conditions(usable=True), first_ship._store.database
    assert ships(first_ship.search(where=where)) == []
    with database.writing() as session:
        session.execute(update(SourceLevelRow).values(usable=True))
        outdated_store.mark_passages(session)
    assert ships(first_ship.search(where=where)) == [1]
    with database.writing() as session:
        noise_store.mark_span(session, 1, NOON.timestamp(), NOON.timestamp() + 3600)
    assert ships(first_ship.search(where=where)) == []


def test_the_page_has_a_control_for_every_condition():
    shown = {each.name for group in controls(Conditions(), []).values() for each in group}
    assert Conditions.model_fields.keys() - shown == {"exclusive"}


def test_the_levels_are_columns_after_all_that_were_released(lane, passages, tmp_path):
    lane.export(tmp_path / "p.csv", passages=True, blade_rate=False)
    lane.export(tmp_path / "p.parquet", passages=True, blade_rate=False)
    rows, table = read_table(tmp_path / "p.csv"), pd.read_parquet(tmp_path / "p.parquet")
    assert list(rows[0])[: len(RELEASED_COLUMNS) + 1] == [*RELEASED_COLUMNS, "usable"]
    assert (list(table), list(table)[-1]) == (list(rows[0]), "source_800_hz_db")
    for name in ("source_level_db", "radiated_noise_level_db", "excess_db", "source_depth_m"):
        assert float(rows[1][name]) == table[name][1] == getattr(passages[2], name)
    assert table["source_63_hz_db"][1] == passages[2].source_bands_db["63"]
    assert (rows[1]["site_water_depth_m"], rows[1]["seabed"]) == ("80.0", "sand")
    assert [(row["usable"], bool(row["reasons"])) for row in rows[2:4]] == [
        ("true", False),
        ("false", True),
    ]


def test_a_map_has_the_passages_that_a_search_finds(lane, passages, tmp_path):
    with pytest.warns(UserWarning, match="Only usable passages count"):
        count = lane.export(tmp_path / "a.geojson", query="more than 3 dB above their class")
    site, passage = json.loads((tmp_path / "a.geojson").read_text("utf-8"))["features"]
    assert (count, site["properties"]["kind"]) == (2, "site")
    properties = passage["properties"]
    assert (properties["name"], properties["usable"]) == ("=SHIP 2", True)
    assert properties["source_level_db"] == passages[2].source_level_db
    assert pd.Timestamp(properties["closest"]) - NOON == pd.Timedelta(minutes=60)
