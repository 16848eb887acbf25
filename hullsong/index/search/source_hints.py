"""Warnings for a search by source level: which passages did not count, and what would add more."""

from collections.abc import Iterator

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.db.level_store import count_unmeasured
from hullsong.db.site_store import Site, load_sites
from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.index.search.filters import select_clips
from hullsong.index.search.passage_table import PassageTable, count_reasons, passage_table
from hullsong.numerals import counted
from hullsong.records.conditions import ANY_TYPE, PASSAGE_FIELDS, Conditions
from hullsong.records.results import NOT_MEASURED


def source_level_hints(table: ClipTable, c: Conditions) -> Iterator[str]:
    passages = passage_table(table, c.band_hz)
    others = _meeting_the_other_conditions(table, passages, c)
    unusable = others & (passages["usable"] != 1)
    if c.usable is False:
        yield "The levels of passages that are not usable cannot be trusted."
    elif unusable.any():
        yield _left_out(table, unusable, int(others.sum()))
    if c.band_hz and (blank := others & ~unusable & np.isnan(passages["source_level_db"])).any():
        yield f"That band has no source level in {counted(int(blank.sum()), 'usable passage')}."
    for site in load_sites(table.session).values():
        is_its = passages["site_id"] == site.id
        yield from _site_hints(site, passages["start_s"][unusable & is_its])
    if unusable.any() and (count := count_unmeasured(table.session)):
        yield (
            f"An older version indexed {counted(count, 'recording')} without what source levels "
            "need: add that with `hullsong check --repair`."
        )


def _left_out(table: ClipTable, unusable: Mask, total: int) -> str:
    reasons, count = count_reasons(table, unusable), int(unusable.sum())
    commonest = max(sorted(reasons), key=reasons.__getitem__, default=NOT_MEASURED)
    return (
        f"Only usable passages count, and {count:,} of the {total:,} that meet the other "
        f"conditions {'is' if count == 1 else 'are'} not usable. The commonest reason is that "
        f"{commonest}."
    )


def _meeting_the_other_conditions(table: ClipTable, passages: PassageTable, c: Conditions) -> Mask:
    dropped = dict.fromkeys([*PASSAGE_FIELDS, "min_vessels", "max_vessels"])
    found = select_clips(table, c.model_copy(update=dropped | {"types": c.types or [ANY_TYPE]}))
    if found.contacts is None or found.confirmed is None:
        return np.zeros(len(passages), bool)
    return passages.with_contacts(found.contacts & found.confirmed[table.contact_rows])


def _site_hints(site: Site, unusable_s: Floats) -> Iterator[str]:
    """Of the deployments in which those passages start."""
    deployments = [each for each, _ in site.split_by_deployment(unusable_s)]
    lacks = {
        "--sensitivity": not all(each.sensitivity for each in deployments),
        "--depth-m": not all(each.depth_m for each in deployments),
        "--water-depth-m": not all(each.water_depth_m for each in deployments),
    }
    if options := [option for option, is_lacking in lacks.items() if is_lacking]:
        yield (
            f"Source levels at {site.name} need its calibration and both depths: give "
            f"{' and '.join(options)} to `hullsong index`."
        )
