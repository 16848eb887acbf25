"""The processor time of following AIS, late on a made-up day in a busy strait.

    python -m benchmarks.ais_following [DAYS]

The archive has DAYS (1 by default) of traffic, at 300 passages a day and with 20 moored vessels,
and clips for the whole of the last day. Each round adds one clip, and then 30 s of an NMEA log that
reaches out to 25 km. No audio is read.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pyais import TagBlock, encode_dict
from sqlalchemy import insert

from benchmarks.made_up_traffic import FIRST_MMSI, FLEET, Voyage, made_up_voyages, store_traffic
from hullsong.ais.geodesy import Position
from hullsong.ais.reading import DAY_S, TableHints
from hullsong.db import clip_store, feed_store
from hullsong.db.site_store import Deployment, Site, store_site
from hullsong.db.tables import RecordingRow
from hullsong.index.clips.levels import BAND_COUNT, packed_levels
from hullsong.index.derived import refresh
from hullsong.index.derived.contacts import Joiner
from hullsong.index.store import Store
from hullsong.live.ais import AisFollower
from hullsong.live.trouble import Trouble

_AT, _LAST_DAY_S = Position(48.5, -123.2), 20_000 * DAY_S
_LOG_FROM_S, _ROUNDS_FROM_S = _LAST_DAY_S + 20 * 3600, _LAST_DAY_S + 23 * 3600
_CLIP_S, _ROUNDS, _MOORED, _HEARD_KM = 30, 40, 20, 25
_TYPE_CODES = {"passenger": 60, "tanker": 80, "cargo": 70, "tug": 52, "fishing": 30, "pleasure": 37}


def main(days: int) -> None:
    first_s = _LAST_DAY_S - (days - 1) * DAY_S
    voyages = made_up_voyages(first_s, _LAST_DAY_S + 2 * DAY_S, DAY_S / 300, seed=0)
    earlier = [each for each in voyages if each.closest_s < _LOG_FROM_S]
    later = voyages[len(earlier) :]
    with TemporaryDirectory() as folder:
        store, log, joiner = Store(Path(folder)), Path(folder, "ais.nmea"), Joiner()
        site_id, feed_id = _fill(store, earlier, first_s)
        follower = AisFollower(store, feed_id, site_id, TableHints(), Trouble("AIS", print), joiner)
        _append(log, follower, _lines(later, _LOG_FROM_S, _ROUNDS_FROM_S))
        while follower.has_news:
            follower.store_new()
        _add_clips(store, joiner, range(_LAST_DAY_S, _ROUNDS_FROM_S, _CLIP_S))
        clip_ms, ais_ms, counts = [], [], []
        for start_s in range(_ROUNDS_FROM_S, _ROUNDS_FROM_S + _ROUNDS * _CLIP_S, _CLIP_S):
            clip_ms.append(_cpu_ms(_add_clips, store, joiner, range(start_s, start_s + 1)))
            counts.append(_append(log, follower, _lines(later, start_s, start_s + _CLIP_S)))
            ais_ms.append(_cpu_ms(follower.store_new))
        store.close()
    print(f"{len(earlier):,} passages stored; {np.mean(counts):.0f} sentences a round")
    for name, ms in (("Storing a clip", clip_ms), ("Storing AIS", ais_ms)):
        print(f"{name}: median {np.median(ms):.0f} ms, 95th percentile {np.percentile(ms, 95):.0f}")


def _fill(store: Store, voyages: list[Voyage], first_s: float) -> tuple[int, int]:
    """Returns the ids of the site and of its feed."""
    with refresh.writing(store.create(), defer_columns=True) as session:
        deployment = Deployment(position=_AT, ais_kept_km=14)
        site = store_site(session, Site("Haro", deployments=(deployment,)))
        store_traffic(session, site.id, _AT, voyages, (first_s, _LOG_FROM_S))
        row = {"id": 1, "site_id": site.id, "path": "/made-up.wav", "sha256": "0" * 64}
        row |= {"start_s": _LAST_DAY_S, "duration_s": DAY_S, "rate_hz": 32_000, "simulated": True}
        row |= {"channel": 1, "clip_s": _CLIP_S, "skip_s": 0, "zone": "UTC", "shift_s": 0}
        session.execute(insert(RecordingRow).values(**row, utc_offset_s=0))
        return site.id, feed_store.add_feed(session, site.id, "ais", "log", {}).id


def _add_clips(store: Store, joiner: Joiner, starts_s: range) -> None:
    same = {"duration_s": _CLIP_S, "shipping_level_dbfs": -60, "flags": []}
    same["band_levels"] = packed_levels(np.full(BAND_COUNT, -70.0))
    clips = [{"start_s": at_s, "offset_s": at_s - _LAST_DAY_S, **same} for at_s in starts_s]
    with refresh.writing(store.database, joiner, defer_columns=True) as session:
        clip_store.add_clips(session, 1, clips)


def _append(log: Path, follower: AisFollower, lines: Iterator[str]) -> int:
    with log.open("a") as file:
        file.writelines(written := list(lines))
    follower.note(log, time.time())
    return len(written)


def _lines(voyages: list[Voyage], from_s: int, to_s: int) -> Iterator[str]:
    moored = [
        Voyage(FIRST_MMSI + FLEET + n, from_s, 9 + n / 5, 0, 18 * n, True, False)
        for n in range(_MOORED)
    ]
    near = [each for each in voyages if from_s - 7200 < each.closest_s < to_s + 7200]
    for time_s in range(from_s, to_s):
        for each in near + moored:
            if (time_s + each.mmsi) % (10 if each.speed_kn else 180) == 0 and each.has_ais:
                for fields in _messages(each, time_s):
                    tags = TagBlock.create_str(receiver_timestamp=time_s)
                    sentences = encode_dict(fields | {"mmsi": each.mmsi}, sentence_type="VDM")
                    yield from (f"\\{tags}\\{sentence}\n" for sentence in sentences)


def _messages(voyage: Voyage, time_s: int) -> Iterator[dict]:
    if abs(place_km := voyage.place_km(np.array([time_s]))) > _HEARD_KM:
        return
    (lat,), (lon,) = _AT.from_plane(place_km)
    yield {"type": 1, "lat": lat, "lon": lon, "speed": voyage.speed_kn, "course": voyage.course_deg}
    if (time_s + voyage.mmsi) % 360 == 0:
        said = {"shipname": f"HULL {voyage.mmsi % 10_000}X", "ship_type": _TYPE_CODES[voyage.type]}
        yield said | {"type": 5, "to_bow": 20 + voyage.mmsi % 280, "draught": 2 + voyage.abeam_km}


def _cpu_ms(work: Callable[..., object], *arguments: object) -> float:
    began_s = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - began_s)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
