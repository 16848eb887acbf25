"""What an export is asked for, and in which format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from hullsong.errors import HullsongError
from hullsong.index.search.request import Request

Format = Literal["csv", "parquet", "raven", "audio", "netcdf", "geojson"]
SUFFIXES: dict[Format, str] = {
    "csv": ".csv",
    "parquet": ".parquet",
    "raven": ".txt",
    "audio": ".zip",
    "netcdf": ".nc",
    "geojson": ".geojson",
}


@dataclass(frozen=True)
class ExportJob:
    """`request` is run only if it asks for something. `format` of None goes by the file's name."""

    out: Path
    format: Format | None
    request: Request
    passages: bool
    embeddings: bool
    blade_rate: bool | None


def format_of(job: ExportJob) -> Format:
    """Insisting on the ending also keeps a slip of the hand from overwriting a recording."""
    suffix = job.out.suffix.lower()
    form = job.format or next((each for each in SUFFIXES if SUFFIXES[each] == suffix), "csv")
    if form not in SUFFIXES:
        raise HullsongError(f"Choose a format from {', '.join(get_args(Format))}.")
    is_tsv_for_raven = (form, suffix) == ("raven", ".tsv")
    if form != "csv" and suffix not in ("", SUFFIXES[form]) and not is_tsv_for_raven:
        raise HullsongError(f"For {form}, name a file ending in {SUFFIXES[form]}, not {job.out}.")
    return form
