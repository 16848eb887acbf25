"""How much of a ship's sound reaches a hydrophone: the seabed critical angle method."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hullsong.ais.geodesy import Floats

Seabed = Literal["gravel", "sand", "silt", "clay"]
SOUND_SPEED_M_S = 1500.0
# The speed of sound in the seabed over that in the water.
SPEED_RATIOS: dict[Seabed, float] = {"gravel": 1.337, "sand": 1.198, "silt": 1.048, "clay": 0.985}


@dataclass(frozen=True)
class Waveguide:
    """The sea around a hydrophone, taken to be flat and well mixed."""

    hydrophone_depth_m: float
    water_depth_m: float
    seabed: Seabed = "sand"
    # Takes the place of the seabed's critical angle, though not for the cut-off.
    fitted_angle_rad: float | None = None

    @property
    def critical_angle_rad(self) -> float:
        """Zero for a seabed that is slower than the water, which traps no sound."""
        if self.fitted_angle_rad is not None:
            return self.fitted_angle_rad
        return _critical_angle_rad(self.seabed)

    @property
    def critical_angle_deg(self) -> float:
        return round(float(np.degrees(self.critical_angle_rad)), 1)

    @property
    def cut_off_hz(self) -> float:
        """The water carries no mode below this. A slow seabed is taken as a soft boundary."""
        if not (sine := np.sin(_critical_angle_rad(self.seabed))):
            return SOUND_SPEED_M_S / (2 * self.water_depth_m)
        return float(SOUND_SPEED_M_S / (4 * self.water_depth_m * sine))

    def slant_range_m(self, range_m: Floats) -> Floats:
        """From the surface above the source."""
        return np.hypot(range_m, self.hydrophone_depth_m)


def propagation_factor(
    waveguide: Waveguide, source_depth_m: float, range_m: Floats, hz: Floats
) -> Floats:
    """F in 1/m², without absorption: (ranges, frequencies). `range_m` is along the surface."""
    slant_m = waveguide.slant_range_m(range_m)[:, None]
    kd = 2 * np.pi * hz / SOUND_SPEED_M_S * source_depth_m
    direct = _mix(4 * (kd * waveguide.hydrophone_depth_m / slant_m) ** 2, 2) / slant_m**2
    if not (psi := waveguide.critical_angle_rad):
        return direct
    trapped = _mix(2 * kd**2 * (psi - np.sin(psi) * np.cos(psi)), 2 * psi)
    return direct + trapped / (slant_m * waveguide.water_depth_m)


def absorption_db_km(hz: Floats) -> Floats:
    """Ainslie and McColm (1998), near the surface at 10 °C, a salinity of 35 and a pH of 8."""
    khz, celsius = hz / 1000, 10
    boric_khz, magnesium_khz = 0.78 * np.exp(celsius / 26), 42 * np.exp(celsius / 17)
    return khz**2 * (
        0.106 * boric_khz / (khz**2 + boric_khz**2)
        + 0.52 * (1 + celsius / 43) * magnesium_khz / (khz**2 + magnesium_khz**2)
        + 0.00049 * np.exp(-celsius / 27)
    )


def propagation_loss_db(
    waveguide: Waveguide, source_depth_m: float, range_m: Floats, hz: Floats
) -> Floats:
    """The source level minus the received level: (ranges, frequencies)."""
    absorbed_db = np.outer(waveguide.slant_range_m(range_m) / 1000, absorption_db_km(hz))
    return absorbed_db - 10 * np.log10(propagation_factor(waveguide, source_depth_m, range_m, hz))


def _critical_angle_rad(seabed: Seabed) -> float:
    return float(np.arccos(min(1, 1 / SPEED_RATIOS[seabed])))


def _mix(low_frequency_limit: Floats, high_frequency_limit: float) -> Floats:
    return low_frequency_limit / (1 + low_frequency_limit / high_frequency_limit)
