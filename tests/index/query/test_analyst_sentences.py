"""Every word of a sentence becomes a condition, an order or a sound, or is named in a warning."""

from datetime import UTC, datetime, timedelta

import pytest

from hullsong import HullsongError
from hullsong.index.query import Vocabulary, parse_query
from tests.index.query.test_query_parser import between, daily, during, of, over, under

VOCABULARY = Vocabulary(
    vessel_names=["SILVER PLOVER 12", "NORTHERN SKUA", "NORTHERN TERN", "MSC PANAMA"],
    site_names=["Haro Strait", "Ærøskøbing", "Lime Kiln"],
    span=(datetime(2023, 11, 1, tzinfo=UTC), datetime(2024, 7, 1, tzinfo=UTC)),
)
SHIPS, TANKERS, CARGO, FERRIES = of("any"), of("tanker"), of("cargo"), of("passenger")
WORKDAYS = {"weekdays": [1, 2, 3, 4, 5]}


def sector(direction, first, last):
    return {f"from_{direction}_deg": first, f"to_{direction}_deg": last}


def reading(text):
    """All that was made of a sentence, but for its warnings."""
    query = parse_query(text, VOCABULARY)
    rest = {
        "sound": query.sound if query.describes_sound else "",
        "sort": query.sort,
        "top": query.top,
        "count": query.wants_count,
    }
    conditions = query.conditions.model_dump(mode="json", exclude_defaults=True)
    return conditions | {field: value for field, value in rest.items() if value}


UNDERSTOOD = {
    # Speed limits.
    "tankers exceeding the 11 knot limit": TANKERS | over("speed_kn", 11),
    "ferries that did not slow down to 14 knots": FERRIES | over("speed_kn", 14),
    "ships not complying with the 10 kt limit": SHIPS | over("speed_kn", 10),
    "ships that broke the ten-knot rule": SHIPS | over("speed_kn", 10),
    "ships that kept to 14.5 knots or less": SHIPS | {"max_speed_kn": 14.5},
    "tankers slower then 9 knots": TANKERS | under("speed_kn", 9),
    "ships that did not stay below 12 knots": SHIPS | {"min_speed_kn": 12},
    "ferries unable to keep to 12 knots": FERRIES | over("speed_kn", 12),
    "ships compliant with 11 knots": SHIPS | {"max_speed_kn": 11},
    "ships non-compliant with 11 knots": SHIPS | over("speed_kn", 11),
    "tankers flouting the 11 knot limit": TANKERS | over("speed_kn", 11),
    "ferries topping 20 knots": FERRIES | over("speed_kn", 20),
    # Counts and orders.
    "how many ferries passed on 2 May": FERRIES
    | during("2024-05-02", "2024-05-03")
    | {"count": True},
    "how many different ships were there": SHIPS | {"count": True},
    "count the tankers in Q2": TANKERS | {"months": [4, 5, 6], "count": True},
    "three slowest tankers": TANKERS | {"sort": "slowest", "top": 3},
    "show me the five closest container ships": CARGO | {"sort": "nearest", "top": 5},
    "top 3 noisiest ferries": FERRIES | {"sort": "loudest", "top": 3},
    "container ships by speed descending": CARGO | {"sort": "fastest"},
    "most recent ferry": FERRIES | {"sort": "latest"},
    "what was the loudest thing": {"sort": "loudest"},
    # Levels.
    "63 Hz third octave over 95 dB": {"min_level_db": 95, "band_hz": 63},
    "1 kHz band below 80 dB": {"max_level_db": 80, "band_hz": 1000},
    "broadband level over 95 dB with a hum at 50 Hz": {"min_level_db": 95, "sound": "hum at 50 Hz"},
    # Days, and the sun.
    "ferries every Monday and Thursday": FERRIES | {"weekdays": [1, 4]},
    "tankers at the weekend": TANKERS | {"weekdays": [6, 7]},
    "ferry noise excluding weekends": FERRIES | WORKDAYS,
    "pile driving on working days": WORKDAYS | {"sound": "pile driving"},
    "Q3 2023 tankers": TANKERS | during("2023-07-01", "2023-10-01"),
    "ships in the first half of 2024": SHIPS | during("2024-01-01", "2024-07-01"),
    "tankers since December": TANKERS | during("2023-12-01", None),
    "fish chorus at dusk": {"daylight": ["dusk"], "sound": "fish chorus"},
    "tankers not at night": TANKERS | {"not_daylight": ["night"]},
    "ferries between 7 and 9 in the morning": FERRIES | daily("07:00", "09:00"),
    "whistles after 8 in the evening": daily("20:00", None) | {"sound": "whistles"},
    # Directions and identities.
    "westbound tankers": TANKERS | sector("course", 225, 315),
    "cargo ships heading NE": CARGO | sector("course", 22.5, 67.5),
    "ships arriving from the north": SHIPS | sector("course", 135, 225),
    "ships not heading east": SHIPS | sector("course", 135, 45),
    "vessels with course between 350 and 20 degrees": SHIPS | sector("course", 350, 20),
    "ferries south of the hydrophone": FERRIES | sector("bearing", 135, 225),
    "imo number 9074729": {"imo": [9074729]},
    "rain at ærøskøbing": {"sites": ["Ærøskøbing"], "sound": "rain"},
    # A sound, with or without vessels.
    "killer whales while a ship is within 2 km": SHIPS
    | {"max_range_km": 2, "sound": "killer whales"},
    "humpbacks when a tanker or a ferry is passing": of("tanker", "passenger")
    | {"sound": "humpbacks"},
    "whales when ships aren't around": {"max_vessels": 0, "sound": "whales"},
    "echosounder at 38 kHz": {"sound": "echosounder at 38 kHz"},
    "Bigg's killer whales": {"sound": "Bigg's killer whales"},
    "is there any earthquake in the data": {"sound": "earthquake"},
}
# What was made of each, and the words that its one warning must quote.
WARNED = {
    "12 knts": (between("speed_kn", 11.5, 12.5), "knts"),
    "tankr": (TANKERS, "tankr"),
    "Silver Plover": ({"names": ["SILVER PLOVER 12"]}, "Silver Plover"),
    "tankers at Haro": (TANKERS | {"sites": ["Haro Strait"]}, "Haro"),
    "ships flying a Panamanian flag": (SHIPS, "flying a Panamanian flag"),
    "ships with a draught over 12 m": (SHIPS, "draught over 12 m"),
    "tankers outbound": (TANKERS, "outbound"),
    "boats going too fast": (SHIPS, "too fast"),
    "average speed of tankers": (TANKERS, "average speed"),
    "snapping shrimp at low tide": ({"sound": "snapping shrimp"}, "low tide"),
    "rain on the full moon": ({"sound": "rain"}, "full moon"),
    "sperm whale clicks deeper than 500 m": ({"sound": "sperm whale clicks"}, "deeper than 500 m"),
    "how many humpback calls": ({"sound": "humpback calls"}, "How many"),
    "zorbling": ({"sound": "zorbling"}, "zorbling"),
}


@pytest.mark.parametrize(("text", "expected"), UNDERSTOOD.items())
def test_a_sentence_that_is_understood_draws_no_warning(text, expected):
    assert (reading(text), parse_query(text, VOCABULARY).warnings) == (expected, [])


@pytest.mark.parametrize("text", WARNED)
def test_words_that_were_mended_or_left_out_are_named(text):
    expected, quoted = WARNED[text]
    (warning,) = parse_query(text, VOCABULARY).warnings
    assert (reading(text), warning.split('"')[1]) == (expected, quoted)


@pytest.mark.parametrize(
    "word", "match whole trail pause mourning cruising circling spacing pausing loudness".split()
)
def test_a_real_word_is_not_taken_for_a_misspelling(word):
    warnings = parse_query(f"ships {word}", VOCABULARY).warnings
    assert [each for each in warnings if "was read as" in each] == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("vessle", "vessel"), ("ferrys", "ferry"), ("untill", "until"), ("whisle", "whistle")],
)
def test_one_slip_of_the_keys_is_mended(typed, meant):
    assert f'"{typed}" was read as "{meant}".' in parse_query(typed, VOCABULARY).warnings


@pytest.mark.parametrize(
    "text",
    [
        "plane flying overhead",
        "engine turning over",
        "outboard motor speeding away",
        "rumble that slowly gets louder",
        "ticking once per second",
        "quite coarse grinding",
        "test tone",
        "wave washing over",
    ],
)
def test_a_description_keeps_all_its_words(text):
    assert (reading(text), parse_query(text, VOCABULARY).warnings) == ({"sound": text}, [])


def test_a_trawler_that_tows_its_gear_is_no_tug():
    assert reading("trawler towing gear")["types"] == ["fishing"]


def test_last_thursday_is_the_latest_one_that_is_over():
    where = parse_query("dolphins last Thursday", VOCABULARY).conditions
    assert (where.after.isoweekday(), where.before - where.after) == (4, timedelta(days=1))
    assert timedelta() <= datetime.now(UTC) - where.before < timedelta(days=7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tankers with a peak level over 180 dB", '"peak" cannot be searched for'),
        ("pile driving with SEL above 160 dB", '"SEL" cannot be searched for'),
        ("cargo heading north or south", "two directions"),
        ("IMO 93214", "7 digits"),
        ("over 90 dB at 63 Hz and under 120 dB broadband", "either broadband or in one band"),
    ],
)
def test_what_would_be_taken_for_something_else_is_refused(text, cause):
    with pytest.raises(HullsongError, match=cause):
        parse_query(text, VOCABULARY)
