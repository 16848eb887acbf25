"""What fires an alert, and what makes one event."""

import random
import time

import pytest
from sqlalchemy import delete

from hullsong import Archive, HullsongError
from hullsong.db import column_store, event_store, noise_store
from hullsong.db.arrival_store import Stage
from hullsong.db.tables import AlertRow, ArrivalRow, EventRow
from hullsong.index.derived.clip_table import ClipTableCache
from hullsong.index.noise.update import update_noise
from hullsong.index.vectors.cache import VectorCache
from hullsong.live.alerts import checking, highest_stage, listening
from tests.live.alerting import (
    HOOK,
    LOUD,
    PAGE,
    arrive,
    check,
    check_again,
    clips_at,
    feed,
    index,
    minutes,
    write_minutes,
)
from tests.making import voyage, write_ais

TANKER, OTHER_TANKER, TUG = 257000001, 257000002, 257000003


def traffic(path):
    """Two tankers are within 1 km at once, and a tug passes farther out."""
    return write_ais(
        path,
        voyage(TANKER, 4, abeam_km=0.5, name="FIRST LIGHT"),
        voyage(OTHER_TANKER, 6, abeam_km=0.6, name="SECOND WIND"),
        voyage(TUG, 12, abeam_km=2, kind=52, name="PULL", length_m=30),
    )


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Tones in minutes 1 to 2, 4.5 to 5.5 across two files, and 13 to 13.5."""
    folder = tmp_path_factory.mktemp("tones")
    for first_min, pattern in ((0, "..xx.....x"), (5, "x........."), (10, "......x...")):
        write_minutes(folder, first_min, pattern)
    return folder


@pytest.fixture(scope="module")
def indexed(recordings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sea")
    with Archive(folder / "archive") as archive:
        index(archive, recordings, ais=traffic(folder / "ais.csv"))
        yield archive


@pytest.fixture
def sea(indexed):
    """Shared among tests, each of which starts with no alerts, arrivals or events."""
    with indexed._store.database.writing() as session:
        for table in (EventRow, AlertRow, ArrivalRow):
            session.execute(delete(table))
    return indexed


def spans(archive, alert=None):
    return sorted((minutes(e.start), minutes(e.end)) for e in archive.alerts.events(alert=alert))


def test_matches_with_short_pauses_are_one_event_across_files_calls_and_restarts(sea):
    for name, quiet_minutes in (("long", None), ("short", 0), ("exact", 2.5)):
        sea.alerts.add(name, LOUD, to=HOOK, quiet_minutes=quiet_minutes)
    clips = clips_at(sea)
    sent = feed(sea, clips[:10])
    with Archive(sea.folder) as restarted:
        sent += feed(restarted, clips[10:])

    assert spans(sea, "long") == spans(sea, "exact") == [(1, 5.5), (13, 13.5)]
    assert spans(sea, "short") == [(1, 2), (4.5, 5.5), (13, 13.5)]
    assert sorted(m.event_id for m in sent) == sorted(e.event_id for e in sea.alerts.events())
    assert check_again(sea) == []


@pytest.mark.parametrize("at_once", [4, 30])
def test_a_preview_counts_the_events_that_watching_gives(sea, at_once):
    queries = {
        LOUD: 3,
        "tanker within 1 km": 2,
        "ship faster than 5 knots": 3,
        "tug": 1,
        "at least 2 ships within 1 km": 1,
        "tanker while 125 Hz is above 150 dB": 3,
        "no ship within 1 km": 2,
        'vessel named "PULL" within 3 km': 1,
        "ferry": 0,
    }
    for query in queries:
        sea.alerts.add(query, query, to=HOOK, quiet_minutes=1)
    feed(sea, clips_at(sea), at_once)

    for query, count in queries.items():
        found = sea.alerts.preview(query, quiet_minutes=1)
        assert found.count == count, query
        assert sorted((minutes(e.start), minutes(e.end)) for e in found.latest) == spans(sea, query)
        assert (found.effort_s, found.per_day) == (900, count * 96)


def test_clips_that_arrive_in_any_order_and_again_are_each_in_an_event_and_send_no_repeat(sea):
    sea.alerts.add("loud", LOUD, to=HOOK)
    clips = clips_at(sea)
    sent = feed(sea, random.Random(1).sample(clips, len(clips)), at_once=5)

    assert len(sent) == 2
    assert sorted(minutes(event.end) for event in sea.alerts.events()) == [5.5, 13.5]
    assert feed(sea, clips, at_once=10) == []


def test_each_vessel_has_its_own_event_with_the_hit_that_a_search_gives(sea):
    sea.alerts.add("Tankers", "tanker within 1 km", to=HOOK)
    arrive(sea, clips_at(sea))
    assert check(sea, Stage.AUDIO) == []
    first, second = check(sea)

    assert first.text == (
        "Tankers at Haro, 2024-03-01 12:01:30 UTC: tanker FIRST LIGHT 0.5 km away making 12.0 kn."
    )
    assert "SECOND WIND 0.6 km" in second.text
    assert first.hit == sea.search(f"MMSI {TANKER} within 1 km").hits[0]
    assert first.link == f"{PAGE}/?tab=clip&clip={first.hit.clip_id}"
    assert (first.alert, first.site, first.kind, first.late) == ("Tankers", "Haro", "match", False)


def test_a_type_of_vessel_fires_when_late_ais_shows_it_and_never_by_sound(
    archive, recordings, tmp_path
):
    index(archive, recordings)
    assert archive.search("tanker").hits
    archive.alerts.add("tankers", "tanker", to=HOOK)
    assert feed(archive, clips_at(archive), at_once=30) == []

    index(archive, (), ais=write_ais(tmp_path / "one.csv", voyage(TANKER, 4, name="FIRST LIGHT")))
    assert ["FIRST LIGHT" in message.text for message in check_again(archive)] == [True]
    index(archive, (), ais=traffic(tmp_path / "all.csv"))
    assert ["SECOND WIND" in message.text for message in check_again(archive)] == [True]
    assert check_again(archive) == []


def test_a_described_sound_fires_on_the_probability_that_a_search_gives(sea, monkeypatch):
    query = "humming while a ship is within 5 km"
    hits = sea.search(query, clips=True, top=30).hits
    chances = sorted({hit.match_probability for hit in hits}, reverse=True)
    least, likely = chances[2], [h for h in hits if h.match_probability >= chances[2]]
    sea.alerts.add("hum", query, to=HOOK, min_probability=least, quiet_minutes=0)
    sea.alerts.add("surer", query, to=HOOK, min_probability=chances[0] + 0.0001)
    sent = feed(sea, clips_at(sea), at_once=30)

    assert {message.alert for message in sent} == {"hum"}
    assert {id_ for m in sent for id_ in m.hit.clip_ids} == {hit.clip_id for hit in likely}
    by_id = {hit.clip_id: (hit.match_probability, hit.score) for hit in hits}
    assert all((m.hit.match_probability, m.hit.score) == by_id[m.hit.clip_id] for m in sent)
    exact = sea.alerts.preview(query, min_probability=least, quiet_minutes=0)
    monkeypatch.setattr(listening, "MOST_SCORED_EXACTLY", 0)
    assert sea.alerts.preview(query, min_probability=least, quiet_minutes=0) == exact
    assert exact.count == len(sent)


def test_a_check_reads_neither_the_stored_columns_nor_the_vector_index(sea, monkeypatch):
    for query in (LOUD, "tanker within 1 km", "IMO 9074729"):
        sea.alerts.add(query, query, to=HOOK)
    sea.alerts.add("hum", "humming", to=HOOK, min_probability=0.0001)
    clips = clips_at(sea)
    for owner in (ClipTableCache, VectorCache):
        monkeypatch.delattr(owner, "current")
    monkeypatch.delattr(column_store, "load_column")

    assert {m.alert for m in feed(sea, clips, at_once=10)} == {LOUD, "tanker within 1 km", "hum"}


def test_only_what_arrives_after_an_alert_is_saved_fires_it_and_late_events_say_so(
    sea, monkeypatch
):
    clips = clips_at(sea)
    arrive(sea, clips[:4])
    sea.alerts.add("loud", LOUD, to=HOOK, quiet_minutes=0)
    assert check(sea) == []

    arrive(sea, clips[4:12], is_late=True)
    (while_down,) = check(sea)
    monkeypatch.setattr(checking, "LATE_AFTER_S", 0)
    (behind,) = feed(sea, clips[12:], at_once=30)
    assert (while_down.late, behind.late) == (True, True)
    assert behind.text.endswith("dB re 1 µPa in the 125 Hz band; reported late.")


def test_arrivals_that_must_still_wait_for_ais_are_left(sea):
    sea.alerts.add("tankers", "tanker within 1 km", to=HOOK)
    arrive(sea, clips_at(sea), arrived_s=time.time() + 600)
    assert check(sea) == []


def test_a_check_that_fails_stores_nothing_and_is_done_again(sea, monkeypatch):
    sea.alerts.add("loud", LOUD, to=[HOOK, HOOK + "2"])
    arrive(sea, clips_at(sea))
    add_event, added = event_store.add_event, []

    def fail_on_the_second(*arguments):
        if added:
            raise HullsongError("The disk is full.")
        added.append(add_event(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(event_store, "add_event", fail_on_the_second)
        with pytest.raises(HullsongError, match="full"):
            check(sea)
    assert sea.alerts.events() == []
    assert len(check(sea)) == 2
    assert [len(event.deliveries) for event in sea.alerts.events()] == [2, 2]


def test_alerts_and_events_follow_a_site_that_is_renamed_and_merged(archive, recordings, tmp_path):
    index(sea := archive, recordings)
    index(sea, write_minutes(tmp_path / "other", 60, "x."), site="Lime Kiln")
    sea.alerts.add("loud", LOUD, to=HOOK, site="haro")
    clips = clips_at(sea)
    assert feed(sea, clips_at(sea, "Lime Kiln"), site="Lime Kiln") == []

    sea.library.rename_site("Haro", "Strait")
    assert len(feed(sea, clips[:4], at_once=4, site="Strait")) == 1
    arrive(sea, clips[4:])
    sea.library.merge_sites("Strait", "Lime Kiln")
    assert len(check(sea, site="Lime Kiln")) == 1
    assert spans(sea) == [(1, 5.5), (13, 13.5)]
    assert [event.site for event in sea.alerts.events(site="lime kiln")] == ["Lime Kiln"] * 2
    assert sea.alerts.all()[0].conditions.sites == ["Lime Kiln"]


def test_a_verdict_is_a_review_that_can_be_changed_and_undone(sea):
    sea.alerts.add("tug", "ship shorter than 50 m", to=HOOK)
    sea.alerts.add("loud", LOUD, to=HOOK)
    sea.alerts.add("hum", "humming", to=HOOK, min_probability=0.0001)
    sent = {message.alert: message for message in feed(sea, clips_at(sea), at_once=30)}
    sea.alerts.remove("hum")

    for name, words in (("tug", "tug"), ("loud", "real level"), ("hum", "humming")):
        event_id, hit = sent[name].event_id, sent[name].hit
        assert sea.alerts.judge(event_id, True, reviewer="Ann").verdict == "confirmed"
        assert set(hit.labels) <= set(sea.clip(hit.clip_id).labels)
        assert sea.alerts.judge(event_id, False, reviewer="Bo").verdict == "rejected"
        (review,) = sea.reviews()
        assert (review.words, review.present, review.reviewer) == ([words], False, "Bo")
        assert check_again(sea) == []
        sea.undo_review(review.review_id)
        assert {event.verdict for event in sea.alerts.events()} == {None}
    with pytest.raises(HullsongError, match="no event 'x'"):
        sea.alerts.judge("x", True)


def test_a_passages_alert_waits_until_the_passage_is_over_and_measured(archive, tmp_path):
    for first_min in range(0, 30, 10):
        write_minutes(tmp_path / "audio", first_min, "." * 20)
    log = write_ais(tmp_path / "ais.csv", voyage(TANKER, 8, speed_kn=20))
    index(archive, tmp_path / "audio", ais=log)
    assert highest_stage(archive._store) == Stage.AUDIO
    archive.alerts.add("unusable", "tanker in an unusable passage", to=HOOK)
    assert highest_stage(archive._store) == Stage.NOISE
    (passage,), clips = archive.passages(), clips_at(archive)
    over = 2 * round(minutes(passage.end)) + 18

    assert feed(archive, clips[:over], at_once=12, stage=Stage.NOISE) == []
    arrive(archive, clips[over:])
    with archive._store.database.writing() as session:
        noise_store.mark_span(session, 1, clips[0].start_s, clips[-1].start_s)
    assert check(archive, Stage.NOISE) == []
    update_noise(archive._store.database)
    (message,) = check(archive, Stage.NOISE)
    assert message.hit.clip_id == passage.clip_id
