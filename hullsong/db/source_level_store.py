"""Every passage's place and levels, as columns for a search."""

from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, cast, null, select
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.tables import PassageRow, SourceLevelRow

_PLACE = PassageRow.id, PassageRow.site_id, PassageRow.mmsi, PassageRow.start_s, PassageRow.end_s


def load_columns(
    session: Session, band: str | None, *passages: Clause
) -> dict[str, NDArray[np.float64]]:
    """Levels are broadband, or in the band of that name. What is not known is NaN.

    `usable` is 1 or 0, or NaN for a passage that has not been measured.
    """
    levels: dict[str, Any] = {
        "source_level_db": SourceLevelRow.source_level_db,
        "radiated_noise_level_db": SourceLevelRow.radiated_noise_level_db,
        "excess_db": SourceLevelRow.excess_db,
    }
    if band:
        levels = {
            "source_level_db": SourceLevelRow.source_bands_db[band].as_float(),
            "radiated_noise_level_db": null(),
            "excess_db": SourceLevelRow.excess_bands_db[band].as_float(),
        }
    named = [column.label(name) for name, column in levels.items()]
    rows = select(*_PLACE, SourceLevelRow.usable, *named).outerjoin(SourceLevelRow)
    result = session.connection().execute(rows.where(*passages))
    names = list(result.keys())
    values = np.array(list(map(tuple, result)), float).reshape(-1, len(names))
    # ORDER BY id would tempt SQLite to read the whole table.
    values = values[np.argsort(values[:, 0])]
    return dict(zip(names, values.T, strict=True))


def load_reasons(session: Session, *passages: Clause) -> list[str]:
    """In order of id, each passage's reasons as a JSON list. It is empty if it was not measured."""
    rows = select(PassageRow.id, cast(SourceLevelRow.reasons, Text)).outerjoin(SourceLevelRow)
    found = session.connection().execute(rows.where(*passages))
    return [reasons or "[]" for _, reasons in sorted(found, key=itemgetter(0))]
