"""Simulated harbours, indexed, with each passage beside the voyage that it was."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import hullsong
from benchmarks.real_sounds import WORK
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT
from hullsong.audio.levels import band_name, total_db
from hullsong.datasets.simulator import ship_noise
from hullsong.datasets.simulator.folder import passing_spans_s, write_files
from hullsong.datasets.simulator.render import FULL_SCALE_DB
from hullsong.datasets.simulator.schedule import SITE, START, Voyage, plan_harbour
from hullsong.db.noise_store import BLOCK_S
from hullsong.db.site_store import load_sites
from hullsong.index.noise.block import blocks_in
from hullsong.index.noise.source_levels import source_level_rows
from hullsong.progress import quietly
from hullsong.records.results import Passage

HOURS, RATE_HZ = 24, 4000
FARTHEST_KM = 2.0
_DUTY_CYCLE = 0.05


@dataclass(frozen=True)
class Case:
    passage: Passage
    voyage: Voyage

    @property
    def true_bands_db(self) -> dict[str, float]:
        levels_db = ship_noise.source_bands_db(self.voyage, RATE_HZ)
        return {band_name(band): level_db for band, level_db in enumerate(levels_db.tolist())}

    @property
    def true_db(self) -> float:
        """Over every band, whether or not it was given a value."""
        return float(total_db(ship_noise.source_bands_db(self.voyage, RATE_HZ)))


def indexed_harbour(seed: int) -> hullsong.Archive:
    """Only the stretches that bear on the passages are rendered. It is kept for the next run."""
    folder = WORK / "source_levels" / str(seed)
    if not (folder / "site.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        harbour = plan_harbour(HOURS * 3600, seed)
        spans_s = [*passing_spans_s(harbour, FARTHEST_KM), *_shoulders_s(harbour.voyages)]
        write_files(folder, harbour, HOURS, RATE_HZ, _DUTY_CYCLE, quietly, spans_s)
    archive = hullsong.Archive(folder / "archive")
    archive.index(
        folder / "audio",
        ais=folder / "ais.nmea",
        at=(SITE.lat, SITE.lon),
        model="tiny",
        sensitivity=FULL_SCALE_DB,
        depth_m=ship_noise.HYDROPHONE_DEPTH_M,
        water_depth_m=ship_noise.WATER_DEPTH_M,
    )
    return archive


def _shoulders_s(voyages: list[Voyage]) -> Iterator[tuple[float, float]]:
    """Twenty seconds on each side of a passage, when the ship is twice as far off."""
    for voyage in (each for each in voyages if abs(each.abeam_km) <= FARTHEST_KM):
        away_s = 1.7 * abs(voyage.abeam_km) / (voyage.speed_kn * KM_PER_S_PER_KNOT)
        for at_s in (voyage.closest_s - away_s, voyage.closest_s + away_s):
            yield at_s - 10, at_s + 10


def cases_of(seed: int, passages: list[Passage]) -> Iterator[Case]:
    voyages = plan_harbour(HOURS * 3600, seed).voyages
    for passage in passages:
        own = [each for each in voyages if each.hull.vessel.mmsi == passage.mmsi]
        closest_s = (passage.closest - START).total_seconds()
        yield Case(passage, own[np.argmin([abs(each.closest_s - closest_s) for each in own])])


def measured_again(archive: hullsong.Archive, **deployment: object) -> list[Passage]:
    """The archive's passages, as they would be if the deployment said that."""
    rows, from_s = {}, START.timestamp() // BLOCK_S * BLOCK_S
    with archive._store.database.reading() as session:
        (site,) = load_sites(session).values()
        site = replace(site, deployments=(replace(site.latest, **deployment),))
        for start_s in np.arange(from_s - BLOCK_S, from_s + HOURS * 3600 + 2 * BLOCK_S, BLOCK_S):
            for block in blocks_in(session, site, start_s, start_s + BLOCK_S):
                rows |= {row["passage_id"]: row for row in source_level_rows(block)}
    return [each.model_copy(update=rows[each.passage_id]) for each in archive.passages()]
