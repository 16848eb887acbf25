import pytest

from hullsong import HullsongError
from hullsong.index.query import parse_query
from hullsong.index.query.sentence import Vocabulary

VOCABULARY = Vocabulary(["SL ALASKA"], ["Haro"])
SOURCE, RADIATED, EXCESS = "source_level_db", "radiated_noise_level_db", "excess_db"


def over(level, db):
    return {f"min_{level}": db, "exclusive": [f"min_{level}"]}


def under(level, db):
    return {f"max_{level}": db, "exclusive": [f"max_{level}"]}


def between(level, low, high):
    return {f"min_{level}": low, f"max_{level}": high}


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("ships with source level above 185 dB", over(SOURCE, 185)),
        ("which tankers had a source level over 185?", over(SOURCE, 185)),
        ("source level of tankers above 185 dB", over(SOURCE, 185)),
        ("ships over 185 dB source level", over(SOURCE, 185)),
        ("ships louder than 185 dB re 1 µPa at 1 m", over(SOURCE, 185)),
        ("SL>=185 dB re 1 µPa m", {f"min_{SOURCE}": 185}),
        ("a source level of 180 dB or more", {f"min_{SOURCE}": 180}),
        ("maximum source level 180 dB", {f"max_{SOURCE}": 180}),
        ("ships whose source level did not exceed 180 dB", {f"max_{SOURCE}": 180}),
        ("source level between 170 and 180", between(SOURCE, 170, 180)),
        ("source level 170-180 dB within 2 km", between(SOURCE, 170, 180) | {"max_range_km": 2}),
        ("source level above 160 dB at 63 Hz", over(SOURCE, 160) | {"band_hz": 63}),
        ("whose source level at 63 Hz exceeds 160 dB", over(SOURCE, 160) | {"band_hz": 63}),
        ("radiated noise level under 170 dB", under(RADIATED, 170)),
        ("RNL below 175 dB re 1 µPa @ 1 m", under(RADIATED, 175)),
        ("ships radiating more than 180 dB", over(RADIATED, 180)),
        ("tankers louder than their class", over(EXCESS, 0)),
        ("tugs that are noisy for their size", over(EXCESS, 0)),
        ("ships louder than JOMOPANS-ECHO predicts", over(EXCESS, 0)),
        ("quieter than their class", under(EXCESS, 0)),
        ("tankers no louder than their class", {f"max_{EXCESS}": 0}),
        ("more than 5 dB above their class", over(EXCESS, 5)),
        ("ships that exceed their class by more than 6 dB", over(EXCESS, 6)),
        ("more than 5 dB below their class", under(EXCESS, -5)),
        ("ferries at least 3 dB quieter than their class", {f"max_{EXCESS}": -3}),
        ("ships with source level 5 dB above their class", {f"min_{EXCESS}": 5}),
        ("ships 3 to 6 dB above the class average", between(EXCESS, 3, 6)),
        ("within 3 dB of their class", between(EXCESS, -3, 3)),
        ("excess below -3 dB", under(EXCESS, -3)),
        ("no tankers louder than their class", over(EXCESS, 0) | {"max_vessels": 0}),
        ("usable passages", {"usable": True}),
        ("tankers with no source level", {"usable": False}),
        ("hidden vessels", {"without_ais": True}),
        # These keep their meaning, beside a source level or without one.
        ("SL ALASKA louder than 120 dB", {"names": ["SL ALASKA"], "min_level_db": 120}),
        ("louder than 120 dB with SL under 180 dB", under(SOURCE, 180) | {"min_level_db": 120}),
        (
            "SL over 185 dB and received level over 120 dB",
            over(SOURCE, 185) | {"min_level_db": 120},
        ),
        ("source levels of ships louder than 120 dB", {"min_level_db": 120}),
        ("speed in excess of 12 knots", over("speed_kn", 12)),
    ],
)
def test_a_sentence_gives_its_bounds_and_leaves_no_word_over(text, conditions):
    query = parse_query(text, VOCABULARY)
    found = {name: value for name, value in query.conditions.given().items() if name != "types"}
    assert (found, query.warnings, query.describes_sound) == (conditions, [], False)


@pytest.mark.parametrize(
    ("text", "sort", "top", "types"),
    [
        ("the highest source level", "highest-source-level", None, []),
        ("source levels of tankers", "highest-source-level", None, ["tanker"]),
        ("the 5 ships with the highest source levels", "highest-source-level", 5, ["any"]),
        ("the ten loudest ships by source level", "highest-source-level", 10, ["any"]),
        ("tankers sorted by source level, lowest first", "lowest-source-level", None, ["tanker"]),
        ("the lowest radiated noise level", "lowest-radiated-level", None, []),
        ("three loudest tankers relative to their class", "highest-excess", 3, ["tanker"]),
        ("ships furthest below their class", "lowest-excess", None, ["any"]),
        ("the ten loudest ships", "loudest", 10, ["any"]),
    ],
)
def test_a_sentence_orders_by_the_level_that_it_names(text, sort, top, types):
    query = parse_query(text, VOCABULARY)
    assert (query.sort, query.top, query.conditions.given()) == (
        sort,
        top,
        {"types": types} if types else {},
    )
    assert (query.warnings, query.describes_sound) == ([], False)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("source level above 185 or below 160 dB", "alternatives"),
        ("source level above 185 dB or louder than their class", "alternatives"),
        ("source level not between 170 and 180 dB", "two separate spans"),
        ("source level of 180 dB", "has no bound"),
        ("peak source level above 185 dB", '"peak" cannot'),
        ("source level above 160 dB re 1 µPa²/Hz", "cannot be searched for"),
        ("louder than 120 dB at 63 Hz with source level under 180 dB", "every level named"),
    ],
)
def test_what_the_conditions_cannot_express_is_refused(text, reason):
    with pytest.raises(HullsongError, match=reason):
        parse_query(text, VOCABULARY)


def test_a_sound_is_not_taken_for_a_level():
    assert parse_query("radiated noise from ships", VOCABULARY).describes_sound
    assert not parse_query("rain louder than expected", VOCABULARY).conditions.given()
    (warning,) = parse_query("whale calls with source level above 160 dB", VOCABULARY).warnings
    assert "that of a vessel in AIS" in warning
