"""How much of each hour had usable audio, and what was wrong with the rest."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.measuring import State
from hullsong.analysis.noise.periods import Period
from hullsong.db import Session
from hullsong.index.noise.seconds import load_seconds
from hullsong.index.noise.soundscape import HOUR_S, Soundscape
from hullsong.records.report import Effort


def _no_seconds() -> NDArray[np.int64]:
    """(relative and then calibrated, states)."""
    return np.zeros((2, len(State)), np.int64)


class EffortLog:
    def __init__(self) -> None:
        self._hours: dict[int, NDArray[np.int64]] = defaultdict(_no_seconds)

    def add(self, soundscapes: Iterable[Soundscape]) -> None:
        for each in soundscapes:
            start_s = int(each.start_s // HOUR_S * HOUR_S)
            self._hours[start_s][int(each.is_calibrated)] += each.states_s

    def add_unmeasured(self, session: Session, period: Period) -> None:
        """An hour that only an older version has indexed has clips, but no soundscape."""
        for start_s, effort_s in period.clip_efforts_s.items():
            if start_s in self._hours:
                continue
            span_s = max(start_s, period.from_s), min(start_s + HOUR_S, period.to_s)
            if span_s[1] - span_s[0] < HOUR_S:
                states = load_seconds(session, period.site, *span_s).states
                effort_s = int((states == State.UNMEASURED).sum())
            if round(effort_s):
                self._hours[int(start_s)][0, State.UNMEASURED] = round(effort_s)

    def starts_s(self, slot_s: int) -> list[int]:
        """Of the hours or the days that have any audio."""
        return sorted({start_s // slot_s * slot_s for start_s in self._hours})

    def effort(self, from_s: int, to_s: int, is_calibrated: bool, with_ais_s: int | None) -> Effort:
        """Each end is that of an hour or of the period."""
        starts_s = range(from_s // HOUR_S * HOUR_S, to_s, HOUR_S)
        by_unit_s = sum((self._hours[s] for s in starts_s if s in self._hours), _no_seconds())
        usable_s, states_s = by_unit_s[:, State.USABLE].tolist(), by_unit_s.sum(axis=0).tolist()
        return Effort(
            period_s=to_s - from_s,
            usable_s=usable_s[is_calibrated],
            silent_s=states_s[State.SILENT],
            clipped_s=states_s[State.CLIPPED],
            unmeasured_s=states_s[State.UNMEASURED],
            other_unit_s=usable_s[not is_calibrated],
            missing_s=max(0, to_s - from_s - sum(states_s) + states_s[State.MISSING]),
            with_ais_s=with_ais_s,
        )
