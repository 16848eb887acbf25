"""What follows from a correction, found by comparing the archive before and after it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hullsong.ais.geodesy import Position
from hullsong.audio.sensitivity import Curve
from hullsong.db import Session, clip_store
from hullsong.db.recording_store import ids_at_sites
from hullsong.db.site_store import Site, drop_if_empty, load_sites
from hullsong.index.ingest.overlaps import overlaps_in_words
from hullsong.index.ingest.site_moves import ais_labels, label_changes, list_changes
from hullsong.numerals import counted
from hullsong.records.library import Change


@dataclass(frozen=True)
class Snapshot:
    """Some recordings' clips, and their AIS labels, by clip id."""

    sites: Mapping[int, Site]
    clips: Mapping[int, Any]
    labels: Mapping[int, str]

    @classmethod
    def of(cls, session: Session, recording_ids: list[int]) -> Self:
        theirs = clip_store.in_recordings(recording_ids)
        clips = {clip.id: clip for clip in clip_store.load_places(session, theirs)}
        return cls(load_sites(session), clips, ais_labels(session, theirs))


def add_consequences(change: Change, before: Snapshot, after: Snapshot) -> None:
    changes = label_changes(before.labels, after.labels)
    change.labels_changed = changes.total()
    if changes:
        change.effects.append(
            f"The AIS label changes for {counted(changes.total(), 'clip')}: "
            f"{list_changes(changes)}."
        )
    change.warnings[:0] = _instrument_warnings(before, after)


def _position_in_words(at: Position) -> str:
    return f"{at.lat:.10g}, {at.lon:.10g}"


def _sensitivity_in_words(curve: Curve) -> str:
    low_db, high_db = (end(-level_db for _, level_db in curve) for end in (min, max))
    levels = f"{low_db:g}" if low_db == high_db else f"{low_db:g} to {high_db:g}"
    return f"{levels} dB"


# In the order of an Instrument's fields.
_PARTS: Sequence[tuple[str, Callable[[Any], str]]] = (
    ("position", _position_in_words),
    ("depth", "{:g} m".format),
    ("sensitivity", _sensitivity_in_words),
    ("water depth", "{:g} m".format),
    ("seabed", str),
)


def _instrument_warnings(before: Snapshot, after: Snapshot) -> Iterator[str]:
    # There are many clips and few deployments, so each pair of those is compared once.
    passed: defaultdict[tuple[int, float, int, float], set[int]] = defaultdict(set)
    for clip_id, new in after.clips.items():
        old = before.clips[clip_id]
        old_s = before.sites[old.site_id].deployment_at(old.start_s).start_s
        new_s = after.sites[new.site_id].deployment_at(new.start_s).start_s
        passed[old.site_id, old_s, new.site_id, new_s].add(new.recording_id)
    changed: defaultdict[tuple[str, str, str, str], set[int]] = defaultdict(set)
    for (old_id, old_s, new_id, new_s), ids in passed.items():
        site = before.sites[old_id]
        had, has = site.deployment_at(old_s), after.sites[new_id].deployment_at(new_s)
        for (part, say), was, now in zip(_PARTS, had.instrument, has.instrument, strict=True):
            if was != now:
                from_, to = ("unknown" if value is None else say(value) for value in (was, now))
                changed[part, site.name, from_, to] |= ids
    for (part, name, from_, to), ids in changed.items():
        yield f"The {part} of {counted(len(ids), 'recording')} of {name} goes from {from_} to {to}."


def overlap_warnings(session: Session, site_ids: Set[int], paths: Set[str]) -> Iterator[str]:
    for overlap in overlaps_in_words(session, site_ids, paths, lambda path: Path(path).name):
        yield (
            f"{overlap}. That time counts twice in clips, hours and levels: correct a clock, or "
            "give a second hydrophone a site of its own."
        )


def drop_emptied_sites(session: Session, site_ids: Set[int]) -> list[str]:
    """Drop those that have neither recordings nor AIS left. Returns the effects."""
    emptied = [
        site
        for site in load_sites(session).values()
        if site.id in site_ids and not ids_at_sites(session, [site.id])
    ]
    drop_if_empty(session, [site.id for site in emptied])
    kept = load_sites(session)
    return [
        f"{site.name} has no recordings left, and stays for its AIS."
        if site.id in kept
        else f"{site.name} has no recordings left, so the site and its deployments are deleted."
        for site in emptied
    ]
