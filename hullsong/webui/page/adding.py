"""The form that adds recordings and AIS logs, or runs an earlier job with other settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hullsong.ais.geodesy import Position
from hullsong.audio.discovery import find_audio, is_audio
from hullsong.audio.recorders.logs import is_log
from hullsong.db.site_store import Site
from hullsong.errors import HullsongError
from hullsong.index.ingest.options import ReadingOptions, SiteOptions
from hullsong.records.depths import read_seabed
from hullsong.records.jobs import Job, JobRequest
from hullsong.webui.page.adding_checks import check_nothing_moves, check_together
from hullsong.webui.page.fields import as_number, as_typed, read_moment, read_value
from hullsong.webui.page.visit import FormError, Mistakes, Outcome, Visit
from hullsong.webui.params import Params
from hullsong.webui.typed import read_position, read_sensitivity


@dataclass(frozen=True)
class Setting:
    """An empty field means `default`. With none, it means what `hint` says."""

    label: str
    hint: str
    default: str = ""


SETTINGS = {
    "site": Setting("Site", "A new name, or one of the archive's"),
    "at": Setting("Position", "Latitude, longitude, such as 48.52, -123.19"),
    "timezone": Setting("Time zone of the names", "Or UTC-8, or America/Vancouver", "UTC"),
    "sensitivity": Setting("Sensitivity (dB)", "Such as -172. Empty keeps the site's"),
}
RARE_SETTINGS = {
    "clock_shift_s": Setting("Clock shift (s)", "Added to every start time", "0"),
    "channel": Setting("Channel", "Counted from 1", "1"),
    "name_pattern": Setting("Time in the names", "Such as %d%m%Y-%H%M%S. Empty keeps the site's"),
    "skip_s": Setting("Seconds to skip", "At each file's start. Empty keeps the site's"),
    "depth_m": Setting("Depth (m)", "Of the hydrophone, below the surface"),
    "water_depth_m": Setting("Water depth (m)", "Ships' source levels need both depths"),
    "seabed": Setting("Seabed", "gravel, sand, silt or clay. Empty keeps the site's"),
    "deployed": Setting("Deployed", "When a new position or instrument began, in UTC"),
    "gain_db": Setting("Gain (dB)", "If the sensitivity is in dB re 1 V/µPa"),
    "peak_volts": Setting("Peak volts", "The converter's, with such a sensitivity"),
    "near_km": Setting("Near radius (km)", f"Empty keeps the site's, or {Site.near_km:g}"),
    "clear_km": Setting("Clear radius (km)", f"Empty keeps the site's, or {Site.clear_km:g}"),
    "date_order": Setting("AIS date order", "dmy, mdy or ymd, if the log leaves it open"),
    "columns": Setting("AIS columns", "If a header is not known, such as lat=Y; lon=X"),
    "encoding": Setting("AIS encoding", "Such as cp1252, if it is not UTF-8"),
}
# The fields that describe the recordings being added, by their names in ReadingOptions.
_READING = {
    "timezone": "zone",
    "clock_shift_s": "shift_s",
    "channel": "channel",
    "name_pattern": "name_pattern",
    "skip_s": "skip_s",
}
_ALL = SETTINGS | RARE_SETTINGS


def is_wanted(name: str) -> bool:
    """Of a folder's files. A SoundTrap's logs go with its recordings, as they hold the zone."""
    return is_audio(name) or is_log(name)


def form_values(visit: Visit, job: Job | None = None) -> dict[str, Any]:
    """What the template needs. With a job, the form has that one's settings."""
    given = job.request.model_dump() if job else {}
    skipped = {each.path for each in job.report.skipped} if job and job.report else set()
    return {
        "job": job,
        "settings": SETTINGS,
        "rare_settings": RARE_SETTINGS,
        "typed": {name: as_typed(given.get(name)) or each.default for name, each in _ALL.items()},
        "unread_logs": skipped,
        "folders": [str(folder.resolve()) for folder in visit.access.folders],
        "site_names": [site.name for site in visit.status.sites],
    }


def check(visit: Visit, form: Params) -> Outcome:
    """The browser asks for this before it uploads, with the files' names in place of paths."""
    read_request(visit, form)
    return Outcome()


def read_request(visit: Visit, form: Params) -> JobRequest:
    job_id, mistakes = form.number("job"), Mistakes()
    earlier = JobRequest() if job_id is None else visit.archive.job(job_id).request
    values: dict[str, Any] = {}
    for name, setting in _ALL.items():
        with mistakes.of(name):
            values[name] = _read(visit, name, form.text(name) or setting.default, earlier)
    on_server = {name: [form.text(name)] if form.text(name) else [] for name in ("folder", "log")}
    for name, paths in on_server.items():
        with mistakes.of(name):
            _check_on_server(visit, paths, wants_audio=name == "folder")
    mistakes.raise_any()
    values["paths"] = [*earlier.paths, *on_server["folder"], *form.getlist("recordings")]
    values["ais"] = [*form.getlist("kept_logs"), *on_server["log"], *form.getlist("logs")]
    if not values["paths"]:
        values |= _without_reading_options(values)
    request = earlier.model_copy(update=values)
    check_together(visit, request)
    check_nothing_moves(visit, request, earlier)
    return request


def _read(visit: Visit, name: str, text: str, earlier: JobRequest) -> Any:
    if not text:  # A pattern that is taken out must not be inherited.
        return "" if name == "name_pattern" and earlier.name_pattern else None
    if name == "at":
        SiteOptions(position=Position(*(position := read_position(text))))
        return position
    if name == "sensitivity":
        if isinstance(sensitivity := read_sensitivity(text), str) and text != earlier.sensitivity:
            raise HullsongError("Give a number of decibels, such as -172.")
        return sensitivity
    if name == "deployed":
        return read_moment(visit.archive, text)
    if name == "seabed":
        return read_seabed(text)
    if name == "columns":
        return _read_columns(text)
    if name == "date_order" and text not in ("dmy", "mdy", "ymd"):
        raise HullsongError("Give dmy, mdy or ymd.")
    is_number = name == "channel" or name.endswith(("_s", "_m", "_km", "_db", "_volts"))
    value = read_value(JobRequest, name, as_number(text) if is_number else text)
    if name in _READING:
        ReadingOptions(**{_READING[name]: value})
    elif name in ("near_km", "clear_km", "depth_m", "water_depth_m"):
        SiteOptions(**{name: value})
    elif name == "encoding":
        _check_encoding(value)
    return value


def _read_columns(text: str) -> dict[str, str]:
    pairs = [each.partition("=") for each in text.split(";") if each.strip()]
    if not all(field.strip() and header.strip() for field, _, header in pairs):
        raise HullsongError("Give each as a field and its header, such as lat=Y; lon=X.")
    return {field.strip(): header.strip() for field, _, header in pairs}


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise HullsongError("Give an encoding such as cp1252 or utf-16.") from None


def _check_on_server(visit: Visit, paths: list[str], wants_audio: bool) -> None:
    if not paths:
        return
    if not visit.access.allows(path := Path(paths[0])):
        folders = " or ".join(str(folder.resolve()) for folder in visit.access.folders)
        raise HullsongError(f"Give a full path inside {folders or 'a folder that is allowed'}.")
    if not (find_audio(path) if wants_audio else path.is_file()):
        raise HullsongError(f"There {'are no recordings' if wants_audio else 'is no file'} there.")


def _without_reading_options(values: dict[str, Any]) -> dict[str, Any]:
    """With no recordings, they would apply to all of the site's."""
    for name in _READING:
        if as_typed(values[name]) != _ALL[name].default:
            raise FormError(
                **{
                    name: "This is for recordings that you add now. To correct those in the "
                    "archive, open their site below and choose their batch."
                }
            )
    return dict.fromkeys(_READING.keys() - {"channel"})
