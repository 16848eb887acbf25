"""Hybrid frequency bands (Martin and others 2021), and turning narrow ones into wide ones."""

from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.audio.spectra import band_sums

_TOP_DECADE = 6


@dataclass(frozen=True)
class Bands:
    edges_hz: Floats
    centres_hz: Floats

    @classmethod
    def hybrid(cls, per_decade: int, last_linear_hz: int) -> "Bands":
        """Bands of 1 Hz from 0 Hz, and then logarithmic ones from where those are as wide."""
        first = round(per_decade * np.log10(last_linear_hz + 0.5))
        steps = np.arange(first, _TOP_DECADE * per_decade + 1)
        return cls(
            np.append(np.arange(last_linear_hz + 1) - 0.5, 10 ** (steps / per_decade)),
            np.append(np.arange(last_linear_hz + 1), 10 ** ((steps[:-1] + 0.5) / per_decade)),
        )

    def count_below(self, top_hz: float) -> int:
        """How many lie wholly below that frequency."""
        return int(np.searchsorted(self.edges_hz, top_hz, "right")) - 1


MILLIDECADES = Bands.hybrid(1000, 434)
CENTIDECADES = Bands.hybrid(100, 43)


def rebanded(density: Floats, old: Bands, new: Bands) -> Floats:
    """Turn spectral densities, (rows, old bands), into those of the wider bands that they fill."""
    old_edges_hz = old.edges_hz[: density.shape[1] + 1]
    new_edges_hz = new.edges_hz[: new.count_below(old_edges_hz[-1]) + 1]
    edges = np.interp(new_edges_hz, old_edges_hz, np.arange(len(old_edges_hz)))
    return band_sums(density * np.diff(old_edges_hz), edges) / np.diff(new_edges_hz)
