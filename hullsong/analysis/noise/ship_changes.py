"""How the speeds and source levels of one period's ships differ from those of another's."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.jomopans import ship_class_of, source_bands_db
from hullsong.ais.geodesy import Floats
from hullsong.analysis.noise.vessel_intervals import difference_by_vessel
from hullsong.audio.levels import CENTRES_HZ, band_name
from hullsong.records.comparison import ClassChange, Difference
from hullsong.records.results import Passage

ALL, CARGO = "all", "cargo"
_BAND_NAMES = [band_name(number) for number in range(len(CENTRES_HZ))]


@dataclass(frozen=True)
class _Table:
    """A row for each passage of both periods. The level is NaN unless it is usable."""

    mmsi: NDArray[np.int64]
    ship_class: NDArray[np.str_]
    is_other: NDArray[np.bool_]
    speed_kn: Floats
    level_db: Floats

    def where(self, rows: NDArray[np.bool_]) -> "_Table":
        return _Table(*(getattr(self, field.name)[rows] for field in fields(self)))

    def usable(self) -> "_Table":
        return self.where(np.isfinite(self.level_db))

    def paired(self) -> "_Table":
        """The usable passages of the vessels that have one in both periods."""
        usable = self.usable()
        return usable.where(np.isin(usable.mmsi, np.intersect1d(*usable.by_period())))

    def by_period(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.mmsi[~self.is_other], self.mmsi[self.is_other]

    def difference(self, values: Floats) -> Difference | None:
        return difference_by_vessel(self.mmsi, self.ship_class, self.is_other, values)


def compare_ships(passages: Sequence[Passage], others: Sequence[Passage]) -> list[ClassChange]:
    """All ships and then each class, and the same again for the vessels measured in both periods.

    Give it every passage, because speeds are also taken from those that are not usable.
    """
    if not (passages or others):
        return []
    table = _tabled(passages, others)
    return [
        _change(name, part if name == ALL else part.where(part.ship_class == name), is_paired)
        for is_paired, part in ((False, table), (True, table.paired()))
        for name in (ALL, *np.unique(part.ship_class).tolist())
    ]


def comparison_class(passage: Passage) -> str:
    """JOMOPANS-ECHO tells a container ship from a bulker by its speed, which a slowdown changes."""
    name = ship_class_of(passage.type, 0, passage.length_m or 0)
    return CARGO if name == "bulker" else name


def _change(name: str, table: _Table, is_paired: bool) -> ClassChange:
    usable = table.usable()
    mmsis, other_mmsis = usable.by_period()
    level_db = usable.difference(usable.level_db)
    usable_kn = usable.difference(usable.speed_kn)
    is_whole = len(usable.mmsi) == len(table.mmsi)
    return ClassChange(
        ship_class=name,
        paired=is_paired,
        vessels=len(np.unique(mmsis)),
        other_vessels=len(np.unique(other_mmsis)),
        passages=len(mmsis),
        other_passages=len(other_mmsis),
        speed_kn=usable_kn if is_whole else table.difference(table.speed_kn),
        source_level_db=level_db,
        too_few=level_db is None or level_db.low is None,
        usable_speed_kn=usable_kn,
    )


def _tabled(passages: Sequence[Passage], others: Sequence[Passage]) -> _Table:
    both = [*passages, *others]
    is_other = np.arange(len(both)) >= len(passages)
    # A vessel keeps one class, which is that of its latest passage that gives a type.
    in_order = sorted(both, key=lambda each: (each.type is not None, each.closest))
    latest = {each.mmsi: each for each in in_order}
    classes = {mmsi: comparison_class(each) for mmsi, each in latest.items()}
    is_usable = np.array([each.usable and each.source_level_db is not None for each in both])
    level_db = np.full(len(both), np.nan)
    usable = [both[row] for row in np.flatnonzero(is_usable)]
    level_db[is_usable] = _comparable_levels_db(usable, is_other[is_usable])
    return _Table(
        np.array([each.mmsi for each in both]),
        np.array([classes[each.mmsi] for each in both]),
        is_other,
        np.array([each.speed_kn for each in both]),
        level_db,
    )


def _comparable_levels_db(passages: Sequence[Passage], is_other: NDArray[np.bool_]) -> Floats:
    """Levels over the same bands: those that both periods reach.

    A quiet passage loses bands to the background, and would seem quieter still. The shape of its
    class's spectrum fills those in.
    """
    bands_db = np.array(
        [list(map(each.source_bands_db.get, _BAND_NAMES)) for each in passages], float
    ).reshape(-1, len(_BAND_NAMES))
    has_value = np.isfinite(bands_db)
    is_shared = has_value[is_other].any(axis=0) & has_value[~is_other].any(axis=0)
    has_value &= is_shared
    shapes = np.array(
        [_shape(ship_class_of(each.type, 0, each.length_m or 0)) for each in passages]
    ).reshape(bands_db.shape)
    power = np.where(has_value, 10 ** (bands_db / 10), 0).sum(axis=1)
    share = (shapes * has_value).sum(axis=1) / np.maximum((shapes * is_shared).sum(axis=1), 1)
    levels_db = np.array([each.source_level_db for each in passages], float)
    levels_db[share > 0] = 10 * np.log10(power[share > 0] / share[share > 0])
    return levels_db


@cache
def _shape(ship_class: str) -> Floats:
    """The speed and the length change the model's level, but not its shape."""
    return 10 ** (source_bands_db(ship_class, speed_kn=10, length_m=100) / 10)
