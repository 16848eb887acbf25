"""The answer to "how many…". Only AIS can give one, as a ranking by sound has no end."""

from dataclasses import dataclass, field

import numpy as np

from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.index.passages import passages_in_rows
from hullsong.index.search.candidates import Candidates
from hullsong.index.search.filters import select_passages
from hullsong.index.search.passage_table import passage_table
from hullsong.records.conditions import Conditions
from hullsong.records.results import Passage


@dataclass(frozen=True)
class Count:
    """`passages` is None if they cannot be counted."""

    passages: list[Passage] | None = None
    warnings: list[str] = field(default_factory=list)


def count_passages(table: ClipTable, found: Candidates, conditions: Conditions) -> Count:
    if not (table["vessel_count"] >= 0).any():
        return Count(None, ["No clip has AIS, so passages cannot be counted: index a log."])
    passages = passages_by_time(table, found.confirmed, found.contacts)
    passages = with_levels_asked_for(table, passages, conditions)
    if not (unknown := np.count_nonzero(found.unconfirmed)):
        return Count(passages)
    doubt = (
        f"The count may be low: for {unknown:,} of the clips AIS is missing, or does not give a "
        "vessel's type."
    )
    return Count(passages, [doubt])


def with_levels_asked_for(table: ClipTable, found: list[Passage], c: Conditions) -> list[Passage]:
    """One clip can hold two passages of a vessel, of which only one may meet the conditions."""
    if not c.asks_passages:
        return found
    passages = passage_table(table, c.band_hz)
    ids = set(passages["id"][select_passages(passages, c)].tolist())
    return [each for each in found if each.passage_id in ids]


def passages_by_time(table: ClipTable, clips: Mask, contacts: Mask | None) -> list[Passage]:
    passages = passages_in_rows(table, np.flatnonzero(clips).tolist(), contacts)
    return sorted(passages, key=lambda passage: (passage.closest, passage.mmsi))
