"""Feed an archive's clips to the alerts as a watcher would."""

import time
from datetime import timedelta

import numpy as np

from hullsong.db import arrival_store, clip_store
from hullsong.db.arrival_store import Stage
from hullsong.db.site_store import load_sites, site_named
from hullsong.db.tables import FOREVER_S
from hullsong.live.alerts import check_arrivals
from tests.making import HERE, NOON, noise, tone, write

RATE_HZ = 2000
HOOK, PAGE = "http://127.0.0.1:9/secret-path", "http://127.0.0.1:7860"
LOUD = "125 Hz above 150 dB"


def write_minutes(folder, first_min, pattern):
    """Each letter is a clip: "x" has a loud tone at 125 Hz, and "." has only noise."""
    seeds = enumerate(pattern, round(100 * first_min))
    parts = [
        tone(30, 125, seed, RATE_HZ) if letter == "x" else noise(30, seed, RATE_HZ) / 10
        for seed, letter in seeds
    ]
    name = f"rec_{NOON + timedelta(minutes=first_min):%Y%m%d_%H%M%S}.wav"
    return write(folder / name, np.concatenate(parts), rate_hz=RATE_HZ)


def index(archive, paths, **options):
    given = {"site": "Haro", "at": HERE, "model": "tiny", "sensitivity": -170} | options
    return archive.index(paths, **given)


def site_id(archive, name="Haro"):
    with archive._store.database.reading() as session:
        return site_named(load_sites(session).values(), name).id


def clips_at(archive, site="Haro"):
    """In order of time."""
    everything = clip_store.starting_in(site_id(archive, site), -FOREVER_S, FOREVER_S)
    with archive._store.database.reading() as session:
        return sorted(clip_store.load_places(session, everything), key=lambda clip: clip.start_s)


def arrive(archive, clips, *, is_late=False, arrived_s=None):
    said = {"arrived_s": arrived_s or time.time(), "is_late": is_late}
    rows = [{"clip_id": c.id, "site_id": c.site_id, "start_s": c.start_s} | said for c in clips]
    with archive._store.database.writing() as session:
        arrival_store.add_arrivals(session, rows)


def check(archive, stage=Stage.VESSELS, site="Haro"):
    return check_arrivals(archive._store, site_id(archive, site), stage, time.time(), PAGE)


def check_again(archive):
    with archive._store.database.writing() as session:
        arrival_store.check_again(session, 1, -FOREVER_S, FOREVER_S)
    return check(archive)


def feed(archive, clips, at_once=1, stage=Stage.VESSELS, site="Haro"):
    messages = []
    for first in range(0, len(clips), at_once):
        arrive(archive, clips[first : first + at_once])
        messages += check(archive, stage, site)
    return messages


def minutes(moment):
    return (moment - NOON).total_seconds() / 60
