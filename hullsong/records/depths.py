"""The depths and the seabed that a deployment may have."""

from numbers import Real

from hullsong.acoustics.propagation import SPEED_RATIOS, Seabed
from hullsong.errors import HullsongError
from hullsong.names import name_key

_DEEPEST_M = 11_000


def read_seabed(typed: str | None) -> Seabed | None:
    if typed is None:
        return None
    for seabed in SPEED_RATIOS:
        if seabed == name_key(str(typed)):
            return seabed
    raise HullsongError(
        f"{str(typed)[:80]!r} is not a known seabed: give gravel, sand, silt or clay, whichever "
        "is nearest."
    )


def check_depths(depth_m: float | None, water_depth_m: float | None) -> None:
    if depth_m is not None and not _is_a_depth(depth_m):
        raise HullsongError(f"Give the depth in metres below the surface, up to {_DEEPEST_M:,}.")
    if water_depth_m is not None and not (_is_a_depth(water_depth_m) and water_depth_m):
        raise HullsongError(
            f"Give the water's depth as a number of metres, over 0 and up to {_DEEPEST_M:,}."
        )
    if is_below_the_seabed(depth_m, water_depth_m):
        raise HullsongError(
            f"The hydrophone ({depth_m:g} m) would be deeper than the water ({water_depth_m:g} m): "
            "correct --depth-m or --water-depth-m, which both count from the surface."
        )


def is_below_the_seabed(depth_m: float | None, water_depth_m: float | None) -> bool:
    return depth_m is not None and water_depth_m is not None and depth_m > water_depth_m


def _is_a_depth(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= _DEEPEST_M
