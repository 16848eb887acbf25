"""Hybrid millidecade spectra as CF netCDF, with the variables that MANTA and pbp write."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
from numpy.typing import ArrayLike

from hullsong.acoustics.bands import MILLIDECADES
from hullsong.audio.sensitivity import full_scale_db
from hullsong.db.site_store import Deployment
from hullsong.export.csv_file import as_cell
from hullsong.export.hdf5_stream import hdf5_stream
from hullsong.export.spectra import SiteSpectra
from hullsong.index.noise.seconds import MINUTE_S, Spectra

# Each clip's mean is taken out before it is measured, which leaves nothing true to say of 0 Hz.
_FIRST_BAND = 1
# A power of two leaves each number's last bits zero, which about halves the file.
_STEP_DB = 1 / 32
_CHUNK_MINUTES = 60
_TIME = {"units": "seconds since 1970-01-01 00:00:00", "calendar": "standard"}
_PLACE = {
    "latitude": {"standard_name": "latitude", "units": "degrees_north"},
    "longitude": {"standard_name": "longitude", "units": "degrees_east"},
    "depth": {
        "standard_name": "depth", "long_name": "Depth of the hydrophone", "units": "m",
        "positive": "down",
    },
    "water_depth": {"standard_name": "sea_floor_depth_below_sea_surface", "units": "m"},
}  # fmt: skip
_METHOD = (
    "Each spectrum is the mean power of Hann-windowed frames of 1 s that overlap by half, in "
    "hybrid millidecade bands. Silent and clipped seconds are left out, and overlapping recordings "
    "count once. A minute with no usable audio has no row."
)


def write_netcdf(path: Path, source: SiteSpectra, pieces: Iterable[Spectra]) -> int:
    """Returns the number of minutes. Only one piece is in memory at a time."""
    bands = slice(_FIRST_BAND, max(source.band_count, _FIRST_BAND + 1))
    with hdf5_stream(path) as stream, h5netcdf.File(stream, "w") as file:
        file.dimensions = {"time": None, "frequency": bands.stop - bands.start, "bounds": 2}
        _add_frequencies(file, bands)
        _add_minute_variables(file, source.is_calibrated)
        for piece in pieces:
            _append(file, piece, bands)
            stream.raise_any()
        if len(start_s := file["time"][:]):
            deployments, numbers = source.deployments_of(start_s)
            _add_deployments(file, deployments, numbers)
            if source.is_calibrated:
                _add_sensitivity(file, deployments, bands)
            file.attrs.update(_attributes(source, deployments, start_s))
    return len(start_s)


def _add(file: Any, name: str, dimensions: Sequence[str], values: ArrayLike, **about: str) -> None:
    file.create_variable(name, tuple(dimensions), data=np.asarray(values)).attrs.update(about)


def _add_frequencies(file: Any, bands: slice) -> None:
    about = {"standard_name": "sound_frequency", "units": "Hz", "bounds": "frequency_bounds"}
    centres_hz, edges_hz = MILLIDECADES.centres_hz[bands], MILLIDECADES.edges_hz
    _add(file, "frequency", ["frequency"], centres_hz, long_name="Centre of the band", **about)
    bounds_hz = np.column_stack([edges_hz[:-1][bands], edges_hz[1:][bands]])
    _add(file, "frequency_bounds", ["frequency", "bounds"], bounds_hz)


def _add_minute_variables(file: Any, is_calibrated: bool) -> None:
    time = file.create_variable("time", ("time",), "i8", chunks=(1440,))
    time.attrs.update(_TIME, standard_name="time", long_name="Start of the minute in UTC", axis="T")
    effort = file.create_variable("effort", ("time",), "f4", chunks=(1440,))
    effort.attrs.update(long_name="Seconds of usable audio in the minute", units="s")
    psd = file.create_variable(
        "psd",
        ("time", "frequency"),
        "f4",
        fillvalue=np.float32("nan"),
        chunks=(_CHUNK_MINUTES, file.dimensions["frequency"].size),
        compression="gzip",
        compression_opts=1,
        shuffle=True,
    )
    if is_calibrated:
        name, units = "Single-sided mean-square sound pressure spectral density", "1 µPa²"
    else:
        name, units = "Relative spectral density, not calibrated", "full scale"
    psd.attrs.update(long_name=name, units=f"dB re {units}/Hz", ancillary_variables="effort")


def _append(file: Any, piece: Spectra, bands: slice) -> None:
    if not len(piece.start_s):
        return
    first = file.dimensions["time"].size
    file.resize_dimension("time", end := first + len(piece.start_s))
    file["time"][first:end] = piece.start_s.astype(np.int64)
    file["effort"][first:end] = piece.effort_s
    densities_db = piece.densities_db[:, bands]
    file["psd"][first:end, : densities_db.shape[1]] = np.rint(densities_db / _STEP_DB) * _STEP_DB


def _add_deployments(file: Any, deployments: Sequence[Deployment], numbers: ArrayLike) -> None:
    """One deployment's facts are scalars. Those of several lie along a dimension of their own."""
    places = np.array(list(map(_place, deployments)), float)
    if is_single := len(deployments) == 1:
        file["psd"].attrs["coordinates"] = "latitude longitude depth"
    else:
        file.dimensions["deployment"] = len(deployments)
        about = "The minute's place along the dimension deployment, from 0"
        _add(file, "deployment_index", ["time"], np.asarray(numbers, "i4"), long_name=about)
    for (name, attributes), values in zip(_PLACE.items(), places.T, strict=True):
        dimensions, data = ((), values[0]) if is_single else (("deployment",), values)
        variable = file.create_variable(name, dimensions, "f8", data=data, fillvalue=np.nan)
        variable.attrs.update(attributes)


def _place(deployment: Deployment) -> list[float | None]:
    position = deployment.position
    lat, lon = (position.lat, position.lon) if position else (None, None)
    return [lat, lon, deployment.depth_m, deployment.water_depth_m]


def _add_sensitivity(file: Any, deployments: Sequence[Deployment], bands: slice) -> None:
    hz = MILLIDECADES.centres_hz[bands]
    curves_db = np.array([-full_scale_db(each.sensitivity, hz) for each in deployments], "f4")
    is_single = len(deployments) == 1
    _add(
        file,
        "sensitivity",
        ["frequency"] if is_single else ["deployment", "frequency"],
        curves_db[0] if is_single else curves_db,
        long_name="Sensitivity of the whole recording chain, which psd already allows for",
        units="dB re full scale/µPa",
    )


def _attributes(
    source: SiteSpectra, deployments: Sequence[Deployment], start_s: Any
) -> dict[str, object]:
    marks = ["simulated"] if source.is_simulated else []
    marks += [] if source.is_calibrated else ["relative levels"]
    title = f"Hybrid millidecade spectra at {source.site.name}"
    attributes = {
        "Conventions": "CF-1.10",
        "title": f"{title} ({', '.join(marks)})" if marks else title,
        "summary": _METHOD,
        "references": "Martin and others (2021), doi:10.1121/10.0003324",
        "source": "simulation" if source.is_simulated else "hydrophone",
        "history": f"Exported by Hullsong {version('hullsong')}",
        "date_created": as_cell(datetime.now(UTC).replace(microsecond=0)),
        "site": source.site.name,
        "calibrated": as_cell(source.is_calibrated),
        "simulated": as_cell(source.is_simulated),
        "time_coverage_start": as_cell(datetime.fromtimestamp(start_s[0], UTC)),
        "time_coverage_end": as_cell(datetime.fromtimestamp(start_s[-1] + MINUTE_S, UTC)),
        "time_coverage_resolution": "PT1M",
    }
    if len(positions := {each.position for each in deployments}) == 1 and (at := positions.pop()):
        attributes["geospatial_bounds"] = f"POINT ({at.lat} {at.lon})"
    return attributes
