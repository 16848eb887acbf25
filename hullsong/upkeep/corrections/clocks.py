"""Give some recordings another zone or clock shift, and store the times that follow."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from hullsong.checked import check_text
from hullsong.db import Session, clip_store, recording_store
from hullsong.db.site_store import Site, load_sites, move_deployment_start
from hullsong.db.tables import RecordingRow
from hullsong.errors import HullsongError
from hullsong.index.files import missing
from hullsong.index.ingest.options import ReadingOptions, clock_of
from hullsong.index.store import Store
from hullsong.numerals import counted
from hullsong.records.library import Change, TimeChange
from hullsong.records.results import to_time
from hullsong.upkeep.corrections.consequences import overlap_warnings
from hullsong.upkeep.corrections.new_times import NewTimes, new_times
from hullsong.upkeep.corrections.selection import Selection
from hullsong.upkeep.corrections.transaction import alone, correcting
from hullsong.upkeep.corrections.wording import time_in_words

_MOST_EXAMPLES = 5


def correct_times(
    store: Store, selection: Selection, zone: str | None, shift_s: float | None, preview: bool
) -> Change:
    check_text(timezone=zone)
    if (zone := (zone or "").strip() or None) is None and shift_s is None:
        raise HullsongError("There is nothing to correct: give a time zone, a clock shift or both.")
    options = ReadingOptions(zone=zone, shift_s=shift_s)
    with alone(store):
        rows = [row for row in selection.load(store) if options.clock(row) != clock_of(row)]
        if not rows:
            return Change(
                applied=not preview,
                effects=["Nothing changes, as the recordings already have that zone and shift."],
            )
        ids, site_ids = [row.id for row in rows], {row.site_id for row in rows}
        with store.database.reading() as session:
            times = _work_out(session, rows, options)
            sites = [site for site in load_sites(session).values() if site.id in site_ids]
            # A deployment that follows these recordings may pass over others.
            divided_ids = [site.id for site in sites if len(site.deployments) > 1]
            watched_ids = [*ids, *recording_store.ids_at_sites(session, divided_ids)]
        with correcting(store, preview, ids, watched_ids) as (session, change):
            _store_times(session, times)
            change.effects += _effects(times, options)
            for site in sites:
                change.effects += _move_deployments(session, site, times)
            change.times = _examples(times)
            change.warnings += _warnings(times)
            moved = {each.row.path for each in times if each.moved_s}
            change.warnings += overlap_warnings(session, site_ids, moved)
    return change


def _work_out(
    session: Session, rows: Sequence[RecordingRow], options: ReadingOptions
) -> list[NewTimes]:
    rezoned = [row for row in rows if options.clock(row).zone != row.zone]
    if deleted := [row for row in rezoned if row.audio_deleted]:
        raise HullsongError(
            "A new zone is applied to the times in the files, but "
            f"{missing.deleted_in_words(deleted)}: correct the clock shift instead."
        )
    if gone := missing.missing_among(session, rezoned):
        raise HullsongError(
            f"A new zone is applied to the times in the files, but {missing.in_words(gone)}: put "
            "back or remove what is missing, or correct the clock shift instead."
        )
    clips = defaultdict(list)
    for clip in clip_store.load_places(session, clip_store.in_recordings([r.id for r in rows])):
        clips[clip.recording_id].append(clip)
    return [new_times(row, clips[row.id], options.clock(row)) for row in rows]


def _store_times(session: Session, times: Sequence[NewTimes]) -> None:
    recordings = [
        {
            "id": each.row.id,
            "zone": each.clock.zone,
            "shift_s": each.clock.shift_s,
            "start_s": each.start_s,
            "utc_offset_s": each.utc_offset_s,
        }
        for each in times
    ]
    recording_store.set_clocks(session, recordings)
    clips = [{"id": id_, "start_s": s} for each in times for id_, s in each.clip_starts_s.items()]
    clip_store.change_clips(session, clips)


def _move_deployments(session: Session, site: Site, times: Sequence[NewTimes]) -> Iterator[str]:
    """A deployment that began with a recording follows it. Yields the effects."""
    new_s = {
        each.row.start_s: each.start_s
        for each in times
        if each.moved_s and each.row.site_id == site.id
    }
    moves = [(d.start_s, to_s) for d in site.deployments if (to_s := new_s.get(d.start_s))]
    # Whichever leads goes first, so that it is not in the way of the next.
    for from_s, to_s in sorted(moves, reverse=any(from_s < to_s for from_s, to_s in moves)):
        if move_deployment_start(session, site.id, from_s, to_s):
            yield (
                f"The deployment at {site.name} from {time_in_words(from_s)} follows its first "
                f"recording, to {time_in_words(to_s)}."
            )


def _effects(times: Sequence[NewTimes], options: ReadingOptions) -> Iterator[str]:
    zones = Counter(each.row.zone for each in times if each.row.zone != each.clock.zone)
    for zone, count in zones.items():
        yield f"The zone of {counted(count, 'recording')} goes from {zone} to {options.zone}."
    shifts = Counter(each.row.shift_s for each in times if each.row.shift_s != each.clock.shift_s)
    for shift_s, count in shifts.items():
        yield (
            f"The clock shift of {counted(count, 'recording')} goes from {shift_s:,.10g} s to "
            f"{options.shift_s:,.10g} s."
        )
    moves = Counter(each.moved_s for each in times if each.moved_s)
    for moved_s, count in moves.most_common(_MOST_EXAMPLES):
        yield (
            f"The start of {counted(count, 'recording')} moves {_length_in_words(abs(moved_s))} "
            f"{'later' if moved_s > 0 else 'earlier'}."
        )
    yield "No other recording's time changes." if moves else "No start time moves."


def _warnings(times: Sequence[NewTimes]) -> Iterator[str]:
    paths = defaultdict(list)
    for each in times:
        if each.unmoved_because:
            paths[each.unmoved_because].append(each.row.path)
    for reason, own in paths.items():
        yield f"{reason}: {counted(len(own), 'recording')}, such as {Path(own[0]).name}."
    doubts = list(dict.fromkeys(doubt for each in times for doubt in each.doubts))
    yield from doubts[:_MOST_EXAMPLES]
    if left_out := doubts[_MOST_EXAMPLES:]:
        yield f"Reading the files gave {counted(len(left_out), 'more warning')}."


def _examples(times: Sequence[NewTimes]) -> list[TimeChange]:
    """Of those that move, if any do: the first few and the last."""
    moved = [each for each in times if each.start_s != each.row.start_s] or times
    ordered = sorted(moved, key=lambda each: (each.start_s is None, each.start_s))
    return [
        TimeChange(path=e.row.path, before=to_time(e.row.start_s), after=to_time(e.start_s))
        for e in ordered[: _MOST_EXAMPLES - 1] + ordered[_MOST_EXAMPLES - 1 :][-1:]
    ]


def _length_in_words(length_s: float) -> str:
    minutes, seconds = divmod(length_s, 60)
    amounts = zip((*divmod(minutes, 60), round(seconds, 6)), ("h", "min", "s"), strict=True)
    return " ".join(f"{amount:,.10g} {unit}" for amount, unit in amounts if amount)
