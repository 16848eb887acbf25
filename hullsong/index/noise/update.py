"""Work out the noise tables for the blocks that are marked as outdated."""

from collections.abc import Sequence
from typing import Any

from hullsong.db import Session, clip_store, level_store, noise_store, passage_store
from hullsong.db.clip_store import Values
from hullsong.db.database import Database
from hullsong.db.noise_store import BLOCK_S, REACH_S
from hullsong.db.site_store import Site, load_sites
from hullsong.db.tables import LookoutRow, SoundscapeRow, SourceLevelRow, UnexplainedRow
from hullsong.index.noise.block import Block, blocks_in
from hullsong.index.noise.soundscape import soundscape_rows
from hullsong.index.noise.source_levels import measure_blade_rates, source_level_rows
from hullsong.index.noise.unexplained import unexplained_rows
from hullsong.progress import OnProgress, Progress, quietly

_TABLES = SoundscapeRow, SourceLevelRow, UnexplainedRow, LookoutRow


def update_noise(database: Database, on_progress: OnProgress = quietly) -> None:
    """Each block has a transaction of its own. If none is outdated, nothing is written."""
    with database.reading() as session:
        outdated = noise_store.outdated_blocks(session)
    update_blocks(database, outdated, on_progress)


def update_blocks(
    database: Database, outdated: Sequence[tuple[int, float]], on_progress: OnProgress = quietly
) -> None:
    for done, (site_id, start_s) in enumerate(outdated):
        on_progress(Progress("Summing up noise", done, len(outdated)))
        update_block(database, site_id, start_s)


def update_block(database: Database, site_id: int, start_s: float) -> None:
    with database.writing() as session:
        if noise_store.take_mark(session, site_id, start_s):
            _fill_block(session, load_sites(session)[site_id], start_s)


def fill_site(session: Session, site: Site) -> None:
    """Fill all of a site's outdated blocks within the caller's transaction."""
    for site_id, start_s in noise_store.outdated_blocks(session):
        if site_id == site.id and noise_store.take_mark(session, site_id, start_s):
            _fill_block(session, site, start_s)


def _fill_block(session: Session, site: Site, start_s: float) -> None:
    parts = measured_parts(session, site, start_s)
    for part in parts:
        measure_blade_rates(part)
    for table, rows in rows_of(parts).items():
        noise_store.add_rows(session, table, rows)


def measured_parts(session: Session, site: Site, start_s: float) -> list[Block]:
    """The block's part in each deployment, or none while all audio near it is unmeasured."""
    nearby = clip_store.overlapping(site.id, start_s - REACH_S, start_s + BLOCK_S + REACH_S)
    if clip_store.count_clips(session, nearby):
        has_rows = level_store.has_levels(session, nearby)
    else:  # A long passage may come closest hours away from its audio, and still needs its reasons.
        its = passage_store.at_site(site.id), passage_store.closest_in(start_s, start_s + BLOCK_S)
        has_rows = bool(list(passage_store.load_passages(session, *its, limit=1)))
    return blocks_in(session, site, start_s, start_s + BLOCK_S) if has_rows else []


def rows_of(parts: Sequence[Block]) -> dict[Any, list[Values]]:
    """By table."""
    rows: dict[Any, list[Values]] = {table: [] for table in _TABLES}
    for part in parts:
        rows[SoundscapeRow] += soundscape_rows(part)
        rows[SourceLevelRow] += source_level_rows(part)
        unexplained, lookouts = unexplained_rows(part)
        rows[UnexplainedRow] += unexplained
        rows[LookoutRow] += lookouts
    return rows
