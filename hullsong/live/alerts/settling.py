"""When enough has been recorded after a clip for the noise tables to be believed."""

from hullsong.db import Session, clip_store, noise_store, passage_store
from hullsong.db.clip_store import Rows
from hullsong.db.noise_store import BLOCK_S, REACH_S
from hullsong.db.tables import FOREVER_S, UnexplainedRow

# A passage is measured against the sound around it, and is over once this much has followed it.
SETTLING_S = 10 * 60.0
# A clip is checked this long after its arrival, even if audio has stopped or the vessel has stayed.
LONGEST_WAIT_S = 3 * 3600.0


def settled_arrivals(session: Session, site_id: int, arrivals: Rows, now_s: float) -> Rows:
    """Those whose passages, in AIS or only in sound, are over and have been measured."""
    from_s = min(each.start_s for each in arrivals)
    recorded = clip_store.load_places(session, clip_store.starting_in(site_id, from_s, FOREVER_S))
    settled_to_s = max((clip.start_s for clip in recorded), default=from_s) - SETTLING_S
    spans_s = _passage_spans_s(session, site_id, from_s)
    stale_s = {at_s for id_, at_s in noise_store.outdated_blocks(session) if id_ == site_id}

    def is_settled(start_s: float, arrived_s: float) -> bool:
        own = [span for span in spans_s if span[0] - SETTLING_S <= start_s <= span[2]]
        is_measured = stale_s.isdisjoint(
            at_s // BLOCK_S * BLOCK_S for at_s in (start_s, *(span[1] for span in own))
        )
        is_over = max([start_s, *(span[2] for span in own)]) <= settled_to_s
        return is_measured and (is_over or now_s - arrived_s > LONGEST_WAIT_S)

    return [each for each in arrivals if is_settled(each.start_s, each.arrived_s)]


def clips_of_unexplained(session: Session, site_id: int, arrivals: Rows) -> list[int]:
    """All clips of the unexplained sounds around the arrivals, as each is judged by its loudest."""
    starts_s = [each.start_s for each in arrivals]
    span_s = min(starts_s) - REACH_S, max(starts_s) + REACH_S
    sounds = noise_store.load_rows(session, UnexplainedRow, site_id, *span_s)
    clips = (clip_store.overlapping(site_id, each.start_s, each.end_s) for each in sounds)
    return [clip_id for own in clips for clip_id in clip_store.load_clip_ids(session, own)]


def _passage_spans_s(
    session: Session, site_id: int, from_s: float
) -> list[tuple[float, float, float]]:
    """The start, peak and end of each."""
    later = passage_store.at_site(site_id), passage_store.during(from_s, FOREVER_S)
    passages = passage_store.load_passages(session, *later)
    sounds = noise_store.load_rows(session, UnexplainedRow, site_id, from_s - REACH_S, FOREVER_S)
    return [
        *((each["start_s"], each["closest_s"], each["end_s"]) for each in passages),
        *((each.start_s, each.peak_s, each.end_s) for each in sounds),
    ]
