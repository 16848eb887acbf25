"""Work out the noise tables for the blocks that are marked as outdated."""

from typing import Any

from hullsong.db import Session, clip_store, level_store, noise_store
from hullsong.db.clip_store import Values
from hullsong.db.database import Database
from hullsong.db.noise_store import BLOCK_S, REACH_S
from hullsong.db.site_store import Site, load_sites
from hullsong.db.tables import LookoutRow, SoundscapeRow, SourceLevelRow, UnexplainedRow
from hullsong.index.noise.block import blocks_in
from hullsong.index.noise.soundscape import soundscape_rows
from hullsong.index.noise.source_levels import source_level_rows
from hullsong.index.noise.unexplained import unexplained_rows
from hullsong.progress import OnProgress, Progress, quietly

TABLES = SoundscapeRow, SourceLevelRow, UnexplainedRow, LookoutRow


def update_noise(database: Database, on_progress: OnProgress = quietly) -> None:
    """Each block has a transaction of its own. If none is outdated, nothing is written."""
    with database.reading() as session:
        outdated = noise_store.outdated_blocks(session)
    for done, (site_id, start_s) in enumerate(outdated):
        on_progress(Progress("Summing up noise", done, len(outdated)))
        with database.writing() as session:
            if noise_store.take_mark(session, site_id, start_s):
                _fill_block(session, load_sites(session)[site_id], start_s)


def _fill_block(session: Session, site: Site, start_s: float) -> None:
    for table, rows in rows_of_block(session, site, start_s).items():
        noise_store.add_rows(session, table, rows)


def rows_of_block(session: Session, site: Site, start_s: float) -> dict[Any, list[Values]]:
    """By table. A block with no measured audio within its reach has no rows."""
    rows: dict[Any, list[Values]] = {table: [] for table in TABLES}
    nearby = clip_store.overlapping(site.id, start_s - REACH_S, start_s + BLOCK_S + REACH_S)
    if level_store.has_levels(session, nearby):
        for block in blocks_in(session, site, start_s, start_s + BLOCK_S):
            rows[SoundscapeRow] += soundscape_rows(block)
            rows[SourceLevelRow] += source_level_rows(block)
            unexplained, lookouts = unexplained_rows(block)
            rows[UnexplainedRow] += unexplained
            rows[LookoutRow] += lookouts
    return rows
