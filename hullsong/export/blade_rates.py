"""Blade rates for an export. One that is not stored is measured from its clip's audio."""

from hullsong.db import Session
from hullsong.errors import HullsongError
from hullsong.index.clips.describe import read_sound
from hullsong.records.results import Passage

_MOST_ROWS_UNASKED = 2_000


class BladeRates:
    """With `is_wanted` of None, they are measured unless that is needed for very many rows."""

    def __init__(self, session: Session, is_wanted: bool | None, row_count: int) -> None:
        self._session = session
        self._is_too_long = is_wanted is None and row_count > _MOST_ROWS_UNASKED
        self._is_refused = is_wanted is False
        self._errors: list[HullsongError] = []

    def of_passage_hz(self, passage: Passage) -> float | None:
        if self._is_refused:
            return None
        return passage.blade_rate_hz or self.of_clip_hz(passage.clip_id)

    def of_clip_hz(self, clip_id: int) -> float | None:
        """The strongest beat in the clip's DEMON spectrum, if one stands clear."""
        if self._is_refused or self._is_too_long:
            return None
        from hullsong.audio import narrowband  # Brings in SciPy's filters.

        try:
            sound = read_sound(self._session, clip_id)
        except HullsongError as error:
            self._errors.append(error)
            return None
        beat_hz = narrowband.strongest_beat_hz(*narrowband.demon(sound), sound.duration_s)
        return beat_hz and round(beat_hz, 2)

    def warnings(self) -> list[str]:
        if self._is_too_long:
            return [
                f"Blade rates are left out where none is stored, as over {_MOST_ROWS_UNASKED:,} "
                "rows would each take a reading of the audio: ask for them to have them measured."
            ]
        if self._errors:
            count = len(self._errors)
            return [f"The blade rate of {count:,} of the rows is not known. {self._errors[0]}"]
        return []
