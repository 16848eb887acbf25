from itertools import count

import numpy as np
import pytest
from sqlalchemy import event, select

from hullsong.audio.sound import Sound
from hullsong.db.destination_store import ensure_destination, load_destinations
from hullsong.db.tables import AlertRow, EventRow
from hullsong.live.health import Health, SiteState
from hullsong.records.watching import WatchedSite, WatchSettings
from tests.live.sending import add_site, deliveries, full_disk

START_S = 1_700_000_000
GOOD = Sound(np.random.default_rng(0).normal(0, 0.05, 30_000).astype(np.float32), 1000)
SILENT = Sound(np.zeros(30_000, np.float32), 1000)
CLIP_IDS = count(1)


@pytest.fixture
def store(archive):
    add_site(archive._store)
    return archive._store


class Watch:
    """Times are minutes. The limits are 10 for audio, 15 for AIS, 2 for faults and 5 for lag."""

    def __init__(self, store, **settings):
        self.log = []
        settings = WatchSettings(sites=[WatchedSite()], **settings)
        self.health = Health(store, settings, self.log.append)

    def at(self, now, *, audio=None, ais=None, waiting=None):
        times = (now if audio is None else audio, ais, waiting)
        state = SiteState(1, "Haro", *(None if t is None else START_S + 60 * t for t in times))
        self.messages = self.health.check([state], START_S + 60 * now)
        return [(message.alert, message.kind) for message in self.messages]

    def hears(self, *sounds):
        said = []
        for sound in sounds:
            self.health.note_clip(1, next(CLIP_IDS), sound)
            said += self.at(0)
        return said


def events(store):
    with store.database.reading() as session:
        return session.scalars(select(EventRow).order_by(EventRow.id)).all()


def test_a_feed_that_stops_gives_one_fault_and_one_recovery(store):
    watch = Watch(store)
    assert watch.at(0, ais=0) == watch.at(10.9, audio=1, ais=1) == []
    assert watch.at(11, audio=1, ais=1) == [("no audio", "fault")]
    assert watch.messages[0].text == "Haro: no audio has arrived for 10 minutes."
    assert watch.at(16, audio=1, ais=1) == [("no AIS", "fault")]
    assert watch.at(99, audio=1, ais=1) == []
    assert [row.end_s for row in events(store)] == [None, None]
    assert watch.at(100, ais=1) == [("no audio", "recovery")]
    assert watch.at(101, ais=101) == [("no AIS", "recovery")]
    assert watch.at(102, ais=102) == []
    assert (events(store)[0].start_s, events(store)[0].end_s) == (START_S + 60, START_S + 6000)
    assert not deliveries(store)


def test_a_restart_neither_repeats_a_fault_nor_ends_it(store):
    first = Watch(store)
    first.hears(*[SILENT] * 4)
    first.at(20, audio=0, ais=0, waiting=0)
    assert len(events(store)) == 4
    again = Watch(store)
    for now in (30, 31, 34, 36, 60):
        assert again.at(now, audio=30, ais=30, waiting=30.01) == []
    assert again.at(61, ais=61, waiting=30.01) == [("no audio", "recovery"), ("no AIS", "recovery")]
    assert again.at(63, ais=63) == [("falling behind", "recovery")]
    assert again.hears(*[SILENT] * 5, *[GOOD] * 3) == []
    assert again.hears(GOOD) == [("faulty audio", "recovery")]


def test_a_fault_ends_when_its_ais_feed_is_no_longer_followed(store):
    Watch(store).at(20, ais=0)
    assert Watch(store).at(21) == [("no AIS", "recovery")]


def test_a_lag_that_hovers_at_the_limit_does_not_flap(store):
    watch = Watch(store)
    lags = [4, 5.1, 4.9, 5.2, 3, 5.5, 0, 5, 3, 2, 1, 0, 0, 0, 0, 4]
    said = [each for n, lag in enumerate(lags) for each in watch.at(n / 2, waiting=n / 2 - lag)]
    assert said == [("falling behind", "fault"), ("falling behind", "recovery")]


def test_faulty_audio_is_counted_in_its_own_time_and_does_not_flap(store):
    watch = Watch(store)
    assert watch.hears(*[SILENT, GOOD] * 10, *[SILENT] * 3) == []
    assert watch.hears(GOOD, SILENT, SILENT) == [("faulty audio", "fault")]
    assert watch.messages[0].text == "Haro: the audio has been faulty for 2 minutes, with silence."
    assert watch.hears(*[GOOD, GOOD, SILENT, SILENT] * 5) == []
    assert watch.hears(*[GOOD] * 9) == [("faulty audio", "recovery")]


def test_a_clip_that_grows_is_counted_once(store):
    watch = Watch(store, faulty_minutes=1)
    for seconds in range(5, 31):
        watch.health.note_clip(1, 7, Sound(SILENT.samples[: seconds * 1000], 1000))
    assert watch.at(0) == []


@pytest.mark.parametrize(("health_to", "hosts"), [([], "ab"), (["http://c", " http://c"], "c")])
def test_faults_go_to_their_own_destinations_or_else_to_those_of_alerts(store, health_to, hosts):
    with store.database.writing() as session:
        a, b, _ = (ensure_destination(session, f"http://{host}") for host in "abz")
        for name, ids in (("orca", [a, b]), ("tanker", [b])):
            row = AlertRow(key=name, name=name, query=name, rule="{}", created_s=0)
            row.destination_ids = ids
            session.add(row)
    Watch(store, health_to=health_to).at(20, audio=0)
    with store.database.reading() as session:
        urls = load_destinations(session)
    assert "".join(urls[row.destination_id][-1] for row in deliveries(store)) == hosts


def test_the_database_is_used_only_for_a_change_and_a_failed_write_is_tried_again(store):
    watch, statements = Watch(store), []
    watch.at(0)
    event.listen(store.backend.reader, "before_cursor_execute", lambda *a: statements.append(a))
    watch.hears(GOOD, SILENT)
    assert watch.at(9, audio=0) == statements == []
    with full_disk() as refused:
        assert watch.at(10, audio=0) == watch.at(10.01, audio=0) == watch.at(11, audio=0) == []
    assert (len(refused), len(watch.log), events(store)) == (2, 1, [])
    assert statements
    assert watch.at(12, audio=0) == [("no audio", "fault")]
