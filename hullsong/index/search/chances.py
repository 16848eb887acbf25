"""How likely each hit is to hold the described sound, and whether any clip is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hullsong.clapp.catalogue import STARTER, Model
from hullsong.clapp.matching import Matching
from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.index.search.ranking import BySound
from hullsong.index.vectors.scoring import Scorer
from hullsong.lazy import lazy
from hullsong.numerals import counted
from hullsong.records.results import LIKELY
from hullsong.taxonomy.aliases import spelt_out
from hullsong.taxonomy.sounds import VESSEL, band_of, fits_silence, lineage, names_in


@dataclass
class Chances:
    """`scorer` goes by the words in `sound` alone. `searched` clips met the conditions."""

    table: ClipTable
    searched: Mask
    sound: str
    model: Model
    scorer: Scorer

    def of_row(self, row: int) -> float:
        """A recording cannot hold a sound that lies above half of its sample rate."""
        clip_id = int(self.table.ids[row])
        cosine = self.scorer.scores([clip_id]).get(clip_id)
        if cosine is None or self._undersampled[row]:
            return 0.0
        return round(float(self._matching.probability(cosine)), 4)

    def is_likely_anywhere(self) -> bool:
        if not (allowed := self.searched & ~self._undersampled).any():
            return False
        best = next(BySound(self.table, allowed, self.scorer).ranked(()), None)
        return best is not None and self.of_row(self.table.rows_of([best[0]])[0]) >= LIKELY

    @property
    def is_beyond_the_model(self) -> bool:
        """Whether the sound may have been recorded, though the model cannot hear it."""
        is_unheard = bool(self._bands) and all(map(self._is_unheard, self._bands.values()))
        return is_unheard and bool((self.searched & ~self._undersampled).any())

    def answer(self, has_conditions: bool) -> str:
        """Return what to say first when no clip is likely."""
        if self.is_beyond_the_model:
            return (
                f"The model cannot hear “{self.sound}”, so it cannot say whether that is in this "
                "archive. These are only the nearest clips."
            )
        where = "the clips that meet these conditions" if has_conditions else "this archive"
        said = f"“{self.sound}” is probably not in {where}. These are only the nearest clips."
        if not (self.model.card and self.model.card.matching):
            return f"{said} The model {self.model.name} often misses a sound that {STARTER} finds."
        if any(VESSEL in lineage(name)[1:] for name in self._names):
            return f"{said} Types of vessel are hard to tell by sound: try “vessel”."
        if not self._names:
            return f"{said} A sound that the model was not taught is easily missed."
        return said

    def notices(self) -> Iterator[str]:
        """Tell of each sound that lies outside what was recorded, or what the model hears."""
        for name, band in self._bands.items():
            lies = f"“{name.capitalize()}” lies from {_pitch(band[0])} to {_pitch(band[1])}"
            if count := int(np.count_nonzero(self.searched & _cannot_hold(self.table, band[0]))):
                is_all = count == np.count_nonzero(self.searched)
                clips = "these recordings" if is_all else f"{counted(count, 'clip')} of these"
                yield f"{lies}, outside what was recorded: the sample rate of {clips} is too low."
            if self._is_unheard(band):
                low, high = map(_pitch, self.model.heard_hz)
                yield f"{lies}, outside the {low} to {high} that {self.model.name} hears."

    def _is_unheard(self, band: tuple[float, float]) -> bool:
        low_hz, high_hz = self.model.heard_hz
        return band[0] >= high_hz or band[1] <= low_hz

    @lazy
    def _matching(self) -> Matching:
        return self.model.matching

    @lazy
    def _names(self) -> list[str]:
        return _names_in(self.sound)

    @lazy
    def _bands(self) -> dict[str, tuple[float, float]]:
        return bands_of(self.sound)

    @lazy
    def _undersampled(self) -> Mask:
        return undersampled(self.table, self.sound)


def bands_of(sound: str) -> dict[str, tuple[float, float]]:
    """The lowest and highest pitch of each known sound that the description names."""
    return {name: band for name in _names_in(sound) if (band := band_of(name))}


@lru_cache(maxsize=256)
def lowest_pitch_hz(sound: str) -> float:
    """0 unless the pitch of every sound that is named is known."""
    return min(((band_of(name) or (0, 0))[0] for name in _names_in(sound)), default=0)


def undersampled(table: ClipTable, sound: str) -> Mask:
    """The clips that can hold none of the sounds that are named."""
    return _cannot_hold(table, lowest_pitch_hz(sound))


def too_silent(table: ClipTable, sound: str) -> Mask:
    """Digital silence holds no sound but a fault, though its vector lies near some by chance."""
    if fits_silence(sound, _names_in(sound)):
        return np.zeros(len(table), bool)
    return table.mapped("silent", "broadband_db", bool, np.isnan)


def _names_in(sound: str) -> list[str]:
    return [name for part in spelt_out(sound).split(" or ") for name in names_in(part)]


def _cannot_hold(table: ClipTable, pitch_hz: float) -> Mask:
    if not pitch_hz:
        return np.zeros(len(table), bool)
    return table.sampled_at_most(2 * pitch_hz)


def _pitch(hz: float) -> str:
    return f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz:g} Hz"
