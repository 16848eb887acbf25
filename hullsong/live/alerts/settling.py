"""When enough has been recorded after a clip for the noise tables to be believed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from hullsong.db import Session, arrival_store, clip_store, noise_store, passage_store
from hullsong.db.clip_store import Rows
from hullsong.db.noise_store import BLOCK_S, REACH_S
from hullsong.db.tables import UnexplainedRow

# A passage is measured against the sound around it, and is over once this much has followed it.
SETTLING_S = 10 * 60.0
# A clip is checked this long after its arrival, even if audio has stopped or the vessel has stayed.
LONGEST_WAIT_S = 3 * 3600.0


class _Passage(NamedTuple):
    """Of a vessel in AIS, or of a sound that AIS does not explain."""

    start_s: float
    peak_s: float
    end_s: float


def settled_arrivals(session: Session, site_id: int, arrivals: Rows, now_s: float) -> Rows:
    """Those whose passages are over and have been measured."""
    settled_to_s = (arrival_store.newest_start_s(session, site_id) or 0) - SETTLING_S
    outdated_s = {at_s for id_, at_s in noise_store.outdated_blocks(session) if id_ == site_id}

    def is_settled(arrival: Any, passages: list[_Passage]) -> bool:
        start_s = arrival.start_s
        own = [each for each in passages if each.start_s - SETTLING_S <= start_s <= each.end_s]
        is_measured = outdated_s.isdisjoint(map(_block_of, [start_s, *(p.peak_s for p in own)]))
        is_over = max([start_s, *(each.end_s for each in own)]) <= settled_to_s
        return is_measured and (is_over or now_s - arrival.arrived_s > LONGEST_WAIT_S)

    settled = []
    for block_s, own in _by_block(arrivals).items():
        passages = [*_in_ais(session, site_id, block_s), *_unexplained(session, site_id, block_s)]
        settled += [each for each in own if is_settled(each, passages)]
    return settled


def clips_of_unexplained(session: Session, site_id: int, arrivals: Rows) -> list[int]:
    """All clips of the unexplained sounds near the arrivals, as each is judged around its peak."""
    sounds = {each for at_s in _by_block(arrivals) for each in _unexplained(session, site_id, at_s)}
    clips = (clip_store.overlapping(site_id, each.start_s, each.end_s) for each in sounds)
    return [clip_id for own in clips for clip_id in clip_store.load_clip_ids(session, own)]


def _block_of(time_s: float) -> float:
    return time_s // BLOCK_S * BLOCK_S


def _by_block(arrivals: Rows) -> dict[float, list[Any]]:
    """Old audio may arrive beside new, and the years between them must not be read."""
    blocks = defaultdict(list)
    for each in arrivals:
        blocks[_block_of(each.start_s)].append(each)
    return blocks


def _in_ais(session: Session, site_id: int, block_s: float) -> Iterator[_Passage]:
    during = passage_store.during(block_s, block_s + BLOCK_S + SETTLING_S)
    for each in passage_store.load_passages(session, passage_store.at_site(site_id), during):
        yield _Passage(each["start_s"], each["closest_s"], each["end_s"])


def _unexplained(session: Session, site_id: int, block_s: float) -> Iterator[_Passage]:
    span_s = block_s - REACH_S, block_s + BLOCK_S + REACH_S
    for each in noise_store.load_rows(session, UnexplainedRow, site_id, *span_s):
        yield _Passage(each.start_s, each.peak_s, each.end_s)
