import json

import pytest
from geographiclib.geodesic import Geodesic
from sqlalchemy import update

from hullsong import HullsongError
from hullsong.db.tables import SourceLevelRow
from tests.making import HERE, noise, voyage, write, write_ais


@pytest.fixture
def features(archive, tmp_path):
    def export(**options):
        told, out = [], tmp_path / "a.geojson"
        count = archive.export(out, on_progress=told.append, **options)
        collection = json.loads(out.read_text("utf-8"), parse_constant=pytest.fail)
        assert (collection["type"], len(collection["features"])) == ("FeatureCollection", count)
        return collection["features"], " ".join(each.warning or "" for each in told).strip()

    return export


def index_passage(archive, folder, at, **vessel):
    audio = write(folder / "rec_20240301_120000.wav", noise(30))
    log = write_ais(folder / "ais.csv", voyage(257000001, 0, at=at, **vessel))
    archive.index(audio, ais=log, at=at, model="tiny", site="Ålesund")


def range_km(point, at):
    return Geodesic.WGS84.Inverse(*at, point[1], point[0])["s12"] / 1000


def test_a_passage_is_its_track_inside_the_near_radius(archive, tmp_path, features):
    index_passage(archive, tmp_path, HERE, name='<b>"A"</b>', length_m="")
    (site, passage), told = features()
    assert (site["geometry"], told) == ({"type": "Point", "coordinates": [*HERE[::-1]]}, "")
    assert (site["properties"]["site"], site["properties"]["simulated"]) == ("Ålesund", False)
    line, properties = passage["geometry"]["coordinates"], passage["properties"]
    assert (passage["geometry"]["type"], line) == ("LineString", sorted(line))
    assert [range_km(line[end], HERE) for end in (0, -1)] == pytest.approx([4, 4], abs=0.05)
    closest = [properties["closest_lon"], properties["closest_lat"]]
    assert (closest in line, range_km(closest, HERE)) == (True, pytest.approx(1, abs=0.005))
    assert (properties["name"], properties["length_m"]) == (archive.passages()[0].name, None)
    assert not any(isinstance(value, list | dict) for value in properties.values())


@pytest.mark.parametrize("lon", [179.99, -179.99, 180])
def test_a_track_is_cut_at_the_antimeridian(archive, tmp_path, features, lon):
    index_passage(archive, tmp_path, (-17, lon))
    geometry = features()[0][1]["geometry"]
    west, east = geometry["coordinates"]
    assert (geometry["type"], west[-1][0], east[0]) == ("MultiLineString", 180, [-180, west[-1][1]])
    assert all(179.9 < x <= 180 for x, _ in west)
    assert all(-180 <= x < -179.9 for x, _ in east)


def test_sites_with_no_ais_or_no_position_are_kept_and_warned_of(archive, audio, features):
    archive.index(write(audio / "a_20240301_120000.wav", noise(5)), model="tiny", site="A", at=HERE)
    archive.index(write(audio / "b_20240301_120000.wav", noise(5, 1)), site="B")
    (placed, unplaced), told = features()
    assert (placed["geometry"]["type"], unplaced["geometry"]) == ("Point", None)
    assert "A has no AIS" in told
    assert "B has no position" in told


def test_a_search_that_finds_no_passage_writes_nothing(archive, tmp_path):
    index_passage(archive, tmp_path, HERE)
    with pytest.raises(HullsongError, match="Nothing was written"):
        archive.export(tmp_path / "a.geojson", query="ferries faster than 30 knots")
    assert not (tmp_path / "a.geojson").exists()


def test_a_stored_blade_rate_needs_no_audio_unless_it_is_refused(archive, tmp_path, features):
    index_passage(archive, tmp_path, HERE)
    with archive._store.database.writing() as session:
        session.execute(update(SourceLevelRow).values(blade_rate_hz=7.5))
    (tmp_path / "rec_20240301_120000.wav").unlink()
    for is_wanted, hz in ((None, 7.5), (False, None)):
        (_, passage), told = features(blade_rate=is_wanted)
        assert (passage["properties"]["blade_rate_hz"], told) == (hz, "")
