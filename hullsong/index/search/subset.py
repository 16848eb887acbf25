"""Sets of clips that are quick both to list and to test."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from hullsong.db.embedding_store import Ids
from hullsong.db.expressions import IDS, among, joined
from hullsong.db.tables import ClipRow, RecordingRow, SiteRow

Clause = ColumnElement[bool]


@dataclass(frozen=True)
class Subset:
    """Some clips, in two statements that select the same ids.

    `statement` is quick to list them all. `probe` is quick to test a few: SQLite runs a subquery
    to its end unless it is written to depend on the clip.
    """

    session: Session
    statement: Select[Any]
    probe: Select[Any]

    @classmethod
    def of_all(cls, session: Session) -> "Subset":
        return cls(session, select(ClipRow.id), select(ClipRow.id))

    def where(self, *clauses: "Clause | Forms") -> "Subset":
        forms = [each if isinstance(each, Forms) else Forms(each, each) for each in clauses]
        return Subset(
            self.session,
            self.statement.where(*(each.listing for each in forms)),
            self.probe.where(*(each.probing for each in forms)),
        )

    def ids(self, within: list[int] | None) -> Ids:
        """With None, all of them."""
        query, values = (self._all, {}) if within is None else (self._some, {IDS: str(within)})
        text = self.session.connection().scalar(query, values)
        return np.fromstring(text or "", np.int64, sep=",")

    def is_empty(self) -> bool:
        return self.session.scalar(self.statement.limit(1)) is None

    @cached_property
    def _all(self) -> Select[Any]:
        return self.statement.with_only_columns(joined(ClipRow.id, ","))

    @cached_property
    def _some(self) -> Select[Any]:
        return self.probe.with_only_columns(joined(ClipRow.id, ",")).where(among(ClipRow.id))


@dataclass(frozen=True)
class Forms:
    """One condition, as each of a Subset's statements spells it."""

    listing: Clause
    probing: Clause

    def within(self, combine: Callable[[Clause], Clause]) -> "Forms":
        return Forms(combine(self.listing), combine(self.probing))


def is_in(clip_ids: Select[Any]) -> Forms:
    is_this = clip_ids.selected_columns[0] == ClipRow.id
    return Forms(ClipRow.id.in_(clip_ids), clip_ids.where(is_this).correlate(ClipRow).exists())


def of_recording(*clauses: Clause) -> Forms:
    ids = select(RecordingRow.id).join(SiteRow).where(*clauses).correlate(ClipRow)
    is_its = ids.where(RecordingRow.id == ClipRow.recording_id).exists()
    return Forms(ClipRow.recording_id.in_(ids), is_its)
