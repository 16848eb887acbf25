"""Compare the stored derived data with what would be worked out now. Nothing is written."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hullsong.db import Session, column_store, noise_store, summary_store
from hullsong.db.site_store import Site, load_sites
from hullsong.db.tables import FOREVER_S
from hullsong.index.derived import columns, summaries
from hullsong.index.derived.passages import passage_changes
from hullsong.index.derived.refresh import pieces
from hullsong.index.noise.audit import is_block_true
from hullsong.progress import OnProgress, Progress

# Two machines may round a logarithm differently.
_TOLERANCE = 1e-9


def wrong_blocks(session: Session) -> list[int]:
    """The numbers of the blocks of columns that are missing or wrong."""
    blocks = {number: is_stored for number, _, is_stored in column_store.load_blocks(session)}
    unlisted = set(column_store.blocks_with_clips(session)) - blocks.keys()
    wrong = {
        number
        for number, is_stored in blocks.items()
        if is_stored
        and not _same_columns(
            column_store.load_block(session, number), columns.build_block(session, number)
        )
    }
    return sorted(unlisted | wrong)


def wrong_spans(session: Session) -> list[tuple[Site, float, float]]:
    """The spans whose passages or summaries are missing or wrong."""
    return [
        (site, *piece)
        for site in load_sites(session).values()
        for piece in pieces(session, site.id, -FOREVER_S, FOREVER_S)
        if passage_changes(session, site, *piece) or not _has_summaries(session, site, *piece)
    ]


def wrong_noise_blocks(session: Session, on_progress: OnProgress) -> list[tuple[Site, float]]:
    """The site and start of each noise block that is outdated, missing or wrong."""
    sites, outdated = load_sites(session), set(noise_store.outdated_blocks(session))
    blocks = outdated | {
        (site.id, start_s)
        for site in sites.values()
        for piece in pieces(session, site.id, -FOREVER_S, FOREVER_S)
        for start_s in noise_store.blocks_reached(*piece)
    }
    wrong = []
    for done, (site_id, start_s) in enumerate(sorted(blocks)):
        on_progress(Progress("Checking noise", done, len(blocks)))
        if (site_id, start_s) in outdated or not is_block_true(session, sites[site_id], start_s):
            wrong.append((sites[site_id], start_s))
    return wrong


def _same_columns(stored: Mapping[str, bytes], built: Mapping[str, bytes]) -> bool:
    return stored.keys() == built.keys() and all(
        stored[name] == data or _same_numbers(name, stored[name], data)
        for name, data in built.items()
    )


def _same_numbers(name: str, stored: bytes, built: bytes) -> bool:
    if name not in (*columns.BANDS, "broadband_db") or len(stored) != len(built):
        return False
    old, new = (np.frombuffer(data, columns.BAND_TYPE) for data in (stored, built))
    return np.allclose(old, new, rtol=0, atol=_TOLERANCE, equal_nan=True)


def _has_summaries(session: Session, site: Site, from_s: float, to_s: float) -> bool:
    for period_s, span_s, built in summaries.summarise(session, site, from_s, to_s):
        stored = summary_store.load_summaries(session, site.id, period_s, *span_s)
        if not _same_summaries(stored, built):
            return False
    return True


def _same_summaries(stored: Sequence[Any], built: Sequence[summaries.Summary]) -> bool:
    shapes = [(each["start_s"], each["effort_s"], len(each["levels"])) for each in built]
    if [(row.start_s, row.effort_s, len(row.levels)) for row in stored] != shapes:
        return False
    old = summaries.unpacked(stored)
    new = np.frombuffer(b"".join(each["levels"] for each in built), summaries.LEVEL_SUM)
    exact, rounded = ("first_s", "end_s", "loudest_id", "counts"), ("power", "loudest_db")
    return all(np.array_equal(old[name], new[name]) for name in exact) and all(
        np.allclose(old[name], new[name], rtol=_TOLERANCE, atol=0) for name in rounded
    )
