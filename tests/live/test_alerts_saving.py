"""Saving, previewing and listing alerts, mostly by the command."""

import pytest

from hullsong import HullsongError
from hullsong.live.alerts.rule import Vocabulary, read_rule, stored_rule
from tests.live.alerting import HOOK, LOUD, RATE_HZ, clips_at, feed, index, write_minutes
from tests.making import tone, voyage, write, write_ais


@pytest.mark.parametrize(
    ("query", "understood", "per_vessel"),
    [
        ("Alert me when a tanker is within 1 km", ["type tanker", "range at most 1 km"], True),
        (
            "killer whale while a ship is within 5 km",
            ["sounds like killer whale", "any vessel", "range at most 5 km"],
            False,
        ),
        ("125 Hz above 120 dB", ["level at least 120 dB", "in the 125 Hz band"], False),
        ("whales while a ship approaches", ["sounds like whales", "any vessel"], False),
        ("tanker from 22:00 to 04:00 UTC", ["type tanker", "22:00 to 04:00 UTC each day"], True),
    ],
)
def test_a_sentence_is_stored_as_it_was_read(query, understood, per_vessel):
    rule = stored_rule(read_rule(query, Vocabulary(), None, None, None).stored())
    assert (rule.reading(query, []).understood, rule.is_per_vessel) == (understood, per_vessel)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"query": "the loudest ship"}, "cannot put things in order"),
        ({"query": "how many tankers"}, "cannot count"),
        ({"query": "asdf qwer"}, "no sound, detector or condition"),
        ({"query": "not rain"}, "nothing to watch for"),
        ({"query": " "}, "is empty"),
        ({"query": "\ud800"}, "broken character"),
        ({"name": "\0"}, "alert's name"),
        ({"to": []}, "nowhere to go"),
        ({"to": 7}, "no destination 7"),
        ({"site": " "}, "not a site's name"),
        ({"min_probability": 0.9}, "has neither"),
        ({"query": "sonar", "min_probability": float("nan")}, "for min_probability"),
        ({"quiet_minutes": -1}, "for quiet_minutes"),
    ],
)
def test_a_mistake_is_explained_and_makes_no_archive(archive, arguments, words):
    with pytest.raises(HullsongError, match=words):
        archive.alerts.add(**{"name": "a", "query": "tanker", "to": HOOK} | arguments)
    assert not archive.folder.exists()


def test_alerts_and_destinations_are_kept_by_the_command_and_show_no_secret(run):
    url = "http://ann:hunter2@127.0.0.1:9/secret-path"
    assert "no timed audio" in run("alerts", "preview", "tanker").out
    refused = run("alerts", "add", "Orca", "orca", "--to", "hunter2")
    added = run("alerts", "add", "Orca", "orca", "--to", url, "--to", url, "--site", "Haro")
    assert (refused.code, added.code) == (1, 0)
    assert "sounds like orca; at site Haro; probability at least 0.5" in added.out
    assert 'No site here is named "Haro"' in added.err
    assert "already an alert" in run("alerts", "add", " ORCA", "rain", "--to", "1").err
    assert run("alerts", "add", "rain", "rain", "--to", "1", "--json").json["preview"]["count"] == 0
    assert "first remove Orca and rain" in run("alerts", "withdraw", "1").err
    assert "did you mean Orca?" in run("alerts", "remove", "orka").err
    listed = run("alerts", "list", "--json")
    assert [len(each["destinations"]) for each in listed.json["alerts"]] == [1, 1]

    assert [run("alerts", "remove", name).code for name in ("orca", "rain")] == [0, 0]
    unused = run("alerts", "list")
    assert "alerts withdraw 1" in unused.out
    assert run("alerts", "withdraw", url).code == 0
    assert run("alerts", "list", "--json").json == {"alerts": [], "destinations": []}
    for each in (refused, added, listed, unused, run("alerts", "withdraw", url)):
        assert "hunter2" not in each.out + each.err
        assert "secret-path" not in each.out + each.err


def test_what_can_never_fire_is_warned_of(archive, audio, tmp_path):
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 0))
    index(archive, write_minutes(audio, 0, "x."), ais=log, sensitivity=None)
    index(archive, write_minutes(audio, 9, "x."), site="Lime Kiln")
    for query, site, words in [
        ("tanker farther than 6 km", "Haro", "never fire at Haro, where vessels are known only"),
        ("tanker within 6 km", "Haro", "one farther out will not count"),
        ("tanker", "Lime Kiln", "has no AIS yet"),
        (LOUD, "Haro", "not calibrated"),
        ("louder than -20 dB", "Lime Kiln", "and so above 0 dB"),
        ("2 kHz above 100 dB", "Lime Kiln", "too low for the 2000 Hz band"),
        ("snapping shrimp", "Haro", "too low for “snapping shrimp”"),
        ("tanker in March 2024", "Haro", "which is past"),
    ]:
        (warning,) = archive.alerts.preview(query, site=site).warnings
        assert words in warning
    assert archive.alerts.preview("tanker within 1 km", site="Haro").warnings == []
    assert archive.alerts.preview(LOUD, site="Lime Kiln").warnings == []


def test_a_preview_keeps_sites_and_untimed_files_apart_and_events_are_listed(archive, audio, run):
    index(archive, [write_minutes(audio, 0, "x."), write_minutes(audio, 60, "xx")])
    index(archive, write_minutes(audio / "other", 0.5, "x"), site="Lime Kiln")
    untimed = [
        write(audio / f"{n}.wav", tone(30, 125, n, RATE_HZ), rate_hz=RATE_HZ) for n in (1, 2)
    ]
    index(archive, untimed)

    found = archive.alerts.preview(LOUD)
    assert (found.count, found.effort_s, found.per_day) == (5, 150, 3 * 86_400 / 150)
    assert [each.start is None for each in found.latest] == [False] * 3 + [True] * 2
    later = run("alerts", "preview", LOUD, "--after", "2024-03-01 13:00", "--site", "Haro")
    assert "fired 1 time in 60 s of audio, or 1,440 a day" in later.out

    archive.alerts.add("Loud", LOUD, to=HOOK)
    first, second = feed(archive, clips_at(archive))
    assert f"{second.text}\n  {second.event_id}; clip" in run("alerts", "events").out
    older = run("alerts", "events", "--alert", "loud", "--offset", "1", "--json").json["events"]
    assert [each["event_id"] for each in older] == [first.event_id]
    assert archive.alerts.events(site="Lime Kiln") == []
