"""How many hidden vessels are found in the simulated strait, and how many findings are false.

Usage: python -m benchmarks.hidden_vessels [--days 30] [--first-seed 1000] [options]
       python -m benchmarks.hidden_vessels --audio NEW_FOLDER [--hours 12] [options]

The first form computes band levels from the simulator's spectra, and renders only the clips that
the classifier is asked about. The second writes audio and a log, and indexes them.
Seeds under 1000 were used in development.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage, stats

from benchmarks.strait_levels import band_levels_db, traffic_of
from hullsong import Archive
from hullsong.acoustics.expected import Listener
from hullsong.acoustics.lookout import Lookout, Surroundings, look_out
from hullsong.acoustics.mixture import power_of
from hullsong.acoustics.propagation import Waveguide
from hullsong.acoustics.unexplained import Unexplained
from hullsong.ais.geodesy import Floats
from hullsong.ais.nearby import MARGIN_KM
from hullsong.ais.reading import DAY_S
from hullsong.ais.reckoning import visits_during
from hullsong.ais.traffic import CLEAR_KM, Traffic
from hullsong.bcnn.catalogue import STARTER, Classifiers
from hullsong.bcnn.outputs import THRESHOLD
from hullsong.datasets.simulator.folder import write_files
from hullsong.datasets.simulator.render import FULL_SCALE_DB, render
from hullsong.datasets.simulator.schedule import SITE, START, Harbour, Voyage
from hullsong.datasets.simulator.ship_noise import HYDROPHONE_DEPTH_M, WATER_DEPTH_M
from hullsong.datasets.simulator.strait import plan_strait
from hullsong.db.noise_store import BLOCK_S, REACH_S
from hullsong.index.hidden import JUDGED_CLIPS, list_hidden
from hullsong.index.ingest.infer import state_for
from hullsong.index.noise.unexplained import MARGIN_S
from hullsong.index.store import Store
from hullsong.progress import quietly
from hullsong.taxonomy.vessels import SHIP_CLASSES

# A finding is true if its peak is this near the closest approach of any hidden vessel.
MATCH_S = 300
WITHIN_KM = 2.0
CLIP_S, FILE_S = 30, 600
# A harbour, and the times of a method's findings in it.
Trial = tuple[Harbour, Floats]


def main() -> None:
    parser = argparse.ArgumentParser()
    numbers = {"days": 30, "first-seed": 1000, "rate-hz": 16_000, "hours": 12, "clock-error-s": 0}
    for name, default in {**numbers, "duty-cycle": 1.0, "fading-db": 0.0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    for name in ("no-classifier", "no-depths", "no-calibration"):
        parser.add_argument(f"--{name}", action="store_true")
    parser.add_argument("--audio", type=Path)
    options = parser.parse_args()
    (from_audio if options.audio else from_levels)(options)


def from_levels(options: argparse.Namespace) -> None:
    trials: dict[str, list[Trial]] = defaultdict(list)
    totals, peaks = Counter[str](), []
    for seed in range(options.first_seed, options.first_seed + options.days):
        print(f"Seed {seed}", file=sys.stderr)
        harbour, passages, own_peaks = plan_strait(DAY_S, seed), [], []
        traffic = traffic_of(harbour)
        for from_s, surroundings, lookout in lookouts(harbour, traffic, options, totals):
            passages += [each for each in lookout.passages if 0 <= each.peak_s - from_s < BLOCK_S]
            own_peaks += excess_peaks(from_s, surroundings, lookout)
        peaks.append((harbour, np.reshape(own_peaks, (-1, 2))))
        trials["The fit alone"].append((harbour, np.array([each.peak_s for each in passages])))
        if not options.no_classifier:
            heard_s = [each.peak_s for each in passages if is_vessel(harbour, each, options)]
            trials["The fit and the classifier"].append((harbour, np.array(heard_s)))
        clips_s = np.arange(0.0, DAY_S, CLIP_S)
        is_clear = [contacts == [] for contacts in traffic.join(clips_s, clips_s + CLIP_S)]
        trials["Every clip in which AIS shows no ship"].append((harbour, clips_s[is_clear]))
    trials["A threshold on the unfitted excess"] = above_best_threshold(peaks)
    shifted = [(harbour, (at_s + 4 * 3600) % DAY_S) for harbour, at_s in trials["The fit alone"]]
    for name, own in {**trials, "Chance: the fit's findings, 4 h late": shifted}.items():
        show(name, own)
    print(
        f"Watched {totals['watched_s'] / options.days / DAY_S:.0%} of the time, and noticeable in "
        f"{totals['noticeable_s'] / totals['watched_s']:.0%} of that. "
        f"{totals['cpu_ms'] / totals['blocks'] / 1000:.2f} s of CPU a block."
    )


def lookouts(
    harbour: Harbour, traffic: Traffic, options: argparse.Namespace, totals: Counter[str]
) -> Iterator[tuple[float, Surroundings, Lookout]]:
    """Block by block, as indexing does."""
    levels_db = band_levels_db(harbour, options.rate_hz, options.fading_db)
    levels_db -= FULL_SCALE_DB * options.no_calibration
    start_s = np.arange(len(levels_db), dtype=float) + options.clock_error_s
    is_recorded = start_s % FILE_S < options.duty_cycle * FILE_S
    vessels = {voyage.hull.vessel.mmsi: voyage.hull.vessel for voyage in harbour.voyages}
    waveguide = None if options.no_depths else Waveguide(HYDROPHONE_DEPTH_M, WATER_DEPTH_M)
    for from_s in range(0, int(harbour.duration_s), BLOCK_S):
        began_s = time.process_time()
        visits = visits_during(traffic, from_s - REACH_S, from_s + BLOCK_S + REACH_S)
        known = [(vessels[visit.mmsi], visit) for visit in visits]
        surroundings = Surroundings(traffic, known, CLEAR_KM + MARGIN_KM, waveguide)
        rows = is_recorded & (abs(start_s + 0.5 - from_s - BLOCK_S / 2) < BLOCK_S / 2 + MARGIN_S)
        lookout = look_out(start_s[rows], levels_db[rows], not options.no_calibration, surroundings)
        totals.update(blocks=1, cpu_ms=round(1000 * (time.process_time() - began_s)))
        if lookout:
            effort_s = lookout.minutes.effort_s * (
                lookout.minutes.time_s // BLOCK_S == from_s // BLOCK_S
            )
            totals.update(watched_s=effort_s.sum(), noticeable_s=effort_s @ lookout.is_noticeable)
            yield from_s, surroundings, lookout


def is_vessel(harbour: Harbour, passage: Unexplained, options: argparse.Namespace) -> bool:
    """The default classifier's verdict on the clips nearest the peak."""
    stored = Classifiers().find(STARTER)
    assert stored is not None
    clips_s = np.arange(passage.start_s, passage.end_s, CLIP_S)
    clips_s = clips_s[clips_s % FILE_S < options.duty_cycle * FILE_S]
    clips_s = clips_s[np.argsort(abs(clips_s + CLIP_S / 2 - passage.peak_s), kind="stable")]
    probabilities: list[float] = []
    for clip_s in clips_s[:JUDGED_CLIPS]:
        sound = render(harbour, int(clip_s), CLIP_S, options.rate_hz)
        prediction = stored.load().predict(sound, state_for(stored.card.trunk, sound, None))
        probabilities.append(prediction.vessel_probability or 0)
        if sum(each > THRESHOLD for each in probabilities) > JUDGED_CLIPS / 2:
            break
    return bool(np.median(probabilities) > THRESHOLD)


def excess_peaks(from_s: float, surroundings: Surroundings, lookout: Lookout) -> list[Floats]:
    """The time and height of each peak of the level over what the classes' spectra predict."""
    minutes = lookout.minutes
    listener = Listener(minutes, Waveguide(HYDROPHONE_DEPTH_M, WATER_DEPTH_M))
    vessels = surroundings.vessels_at(minutes.time_s)
    expected = sum(power_of(listener.received_db(*each)[0]) for each in vessels)
    quiet = power_of(np.percentile(minutes.levels_db, 3, axis=1, keepdims=True))
    excess_db = (minutes.levels_db - 10 * np.log10(expected + quiet)).mean(axis=0)
    is_peak = excess_db == ndimage.maximum_filter1d(excess_db, 31)
    is_peak &= minutes.time_s // BLOCK_S == from_s // BLOCK_S
    return list(np.column_stack([minutes.time_s, excess_db])[is_peak])


def above_best_threshold(peaks: list[tuple[Harbour, Floats]]) -> list[Trial]:
    """The threshold allows one false finding a day on these very days, which flatters it."""
    false_db = np.concatenate([own[~is_true(harbour, own[:, 0]), 1] for harbour, own in peaks])
    threshold_db = np.sort(false_db)[::-1][len(peaks)]
    return [(harbour, own[own[:, 1] > threshold_db, 0]) for harbour, own in peaks]


def from_audio(options: argparse.Namespace) -> None:
    harbour, folder = plan_strait(options.hours * 3600, options.first_seed), options.audio
    write_files(folder, harbour, options.hours, options.rate_hz, options.duty_cycle, quietly)
    with Archive(folder / "archive") as archive:
        archive.index(
            folder / "audio",
            ais=folder / "ais.nmea",
            at=(SITE.lat, SITE.lon),
            sensitivity=None if options.no_calibration else FULL_SCALE_DB,
            depth_m=None if options.no_depths else HYDROPHONE_DEPTH_M,
            water_depth_m=None if options.no_depths else WATER_DEPTH_M,
        )
    store = Store(folder / "archive")
    with store.database.reading() as session:
        hidden = list_hidden(store.clip_tables.current(session), None, -np.inf, np.inf)
    found_s = np.array([(vessel.peak - START).total_seconds() for vessel in hidden.vessels])
    show("Indexed audio", [(harbour, found_s)])
    print(f"Watched {hidden.watched_s:.0f} s, and noticeable in {hidden.noticeable_s:.0f} s.")
    for voyage in hidden_in(harbour, np.inf):
        lag_s = min(found_s - voyage.closest_s, key=abs, default=np.inf)
        verdict = f"found, {lag_s:+.0f} s" if abs(lag_s) <= MATCH_S else "missed"
        print(f"  {voyage.hull.vessel.type} at {abs(voyage.abeam_km):.1f} km: {verdict}")


def hidden_in(harbour: Harbour, within_km: float) -> list[Voyage]:
    near = (each for each in harbour.voyages if abs(each.abeam_km) <= within_km)
    return [each for each in near if not each.ais_on and 0 <= each.closest_s < harbour.duration_s]


def is_true(harbour: Harbour, found_s: Floats) -> np.typing.NDArray[np.bool_]:
    closest_s = [voyage.closest_s for voyage in harbour.voyages if not voyage.ais_on]
    return np.any(abs(found_s[:, None] - np.array(closest_s)) <= MATCH_S, axis=1)


def show(name: str, trials: list[Trial]) -> None:
    groups: dict[str, list[bool]] = {
        each: [] for each in ("all", "outside gaps in AIS", *SHIP_CLASSES, "within 1 km")
    }
    for harbour, found_s in trials:
        for voyage in hidden_in(harbour, WITHIN_KM):
            names = ["all", voyage.hull.design.label]
            if not any(start < voyage.closest_s < end for start, end in harbour.ais_gaps_s):
                names.append("outside gaps in AIS")
            if abs(voyage.abeam_km) <= 1:
                names.append("within 1 km")
            for each in names:
                groups[each].append(bool(np.any(abs(found_s - voyage.closest_s) <= MATCH_S)))
    false = sum(int((~is_true(*trial)).sum()) for trial in trials)
    days = sum(harbour.duration_s for harbour, _ in trials) / DAY_S
    low, high = np.nan_to_num(stats.gamma.ppf([0.025, 0.975], [false, false + 1])) / days
    print(f"{name}: {false} false, {false / days:.2f} a day ({low:.2f} to {high:.2f})")
    for group, hits in groups.items():
        if hits:
            low, high = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
            share = f"{np.mean(hits):.0%} ({low:.0%} to {high:.0%})"
            print(f"  {group}: {sum(hits)} of {len(hits)}, {share}", flush=True)


if __name__ == "__main__":
    main()
