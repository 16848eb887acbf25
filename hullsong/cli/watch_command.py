"""The command that follows recorders and feeds."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from hullsong.archive import Archive
from hullsong.cli import display, index_options, options
from hullsong.cli.paths import path
from hullsong.records.live import AlertMessage
from hullsong.records.watching import WatchedSite, WatchSettings
from hullsong.webui.typed import read_sensitivity

_ALERTS, _STREAMS = "Alerts", "Saving streams"


def _limit(meaning: str, field: str) -> object:
    default = WatchSettings.model_fields[field].default
    return Option(metavar="N", help=f"{meaning} Default: {default}.", rich_help_panel=_ALERTS)


def watch(
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="PATH_OR_URL...", help="Folders of recordings, or HLS or Icecast streams."
        ),
    ] = None,
    settings: Annotated[
        Path | None,
        Option(metavar="FILE", parser=path, help="A TOML file of sites, in place of the rest."),
    ] = None,
    ais: Annotated[
        list[str] | None,
        Option(
            metavar="FILE_FOLDER_OR_URL",
            help="A growing log, a folder, tcp://HOST:PORT or udp://HOST:PORT. May be repeated.",
            rich_help_panel=index_options.SITE_PANEL,
        ),
    ] = None,
    at: index_options.At = None,
    site: index_options.Site = None,
    near_km: index_options.NearKm = None,
    clear_km: index_options.ClearKm = None,
    ignore_moored: index_options.IgnoreMoored = None,
    sensitivity: index_options.Sensitivity = None,
    gain_db: index_options.GainDb = None,
    peak_volts: index_options.PeakVolts = None,
    sensitivity_column: index_options.SensitivityColumn = None,
    depth_m: index_options.DepthM = None,
    water_depth_m: index_options.WaterDepthM = None,
    seabed: index_options.Seabed = None,
    deployed: index_options.Deployed = None,
    timezone: index_options.Timezone = None,
    name_pattern: index_options.NamePattern = None,
    clock_shift: index_options.ClockShift = None,
    channel: options.Channel = 1,
    skip_seconds: index_options.SkipSeconds = None,
    clip_seconds: index_options.ClipSeconds = None,
    column: options.Columns = None,
    date_order: options.Dates = None,
    encoding: options.Encoding = None,
    save_to: Annotated[
        Path | None,
        Option(metavar="DIR", parser=path, help="Default: the archive.", rich_help_panel=_STREAMS),
    ] = None,
    keep_days: Annotated[
        float | None,
        Option(
            metavar="N",
            help="Then delete saved audio that has no detection or review. Default: keep it.",
            rich_help_panel=_STREAMS,
        ),
    ] = None,
    page_url: Annotated[
        str | None,
        Option(
            metavar="URL", help="Where readers of alerts find `serve`.", rich_help_panel=_ALERTS
        ),
    ] = None,
    health_to: Annotated[
        list[str] | None,
        Option(
            metavar="URL",
            help="Where faults are sent. Default: wherever alerts go.",
            rich_help_panel=_ALERTS,
        ),
    ] = None,
    no_audio_minutes: Annotated[
        float | None, _limit("So long without audio is a fault.", "no_audio_minutes")
    ] = None,
    no_ais_minutes: Annotated[
        float | None, _limit("So long without AIS is a fault.", "no_ais_minutes")
    ] = None,
    faulty_minutes: Annotated[
        float | None, _limit("So much faulty audio is a fault.", "faulty_minutes")
    ] = None,
    behind_minutes: Annotated[
        float | None, _limit("So long a wait for indexing is a fault.", "behind_minutes")
    ] = None,
    ais_wait_seconds: Annotated[
        float | None, _limit("How long a condition on vessels waits for AIS.", "ais_wait_s")
    ] = None,
    model: options.Model = None,
    classifier: options.Classifier = None,
    device: options.Device = None,
    as_json: Annotated[bool, Option("--json", help="Print each alert as a line of JSON.")] = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Index audio and AIS as they arrive, and send alerts, until stopped."""
    watched = WatchedSite.checked(
        paths=paths,
        ais=ais,
        at=options.parse_position(at),
        site=site,
        near_km=near_km,
        clear_km=clear_km,
        ignore_moored=ignore_moored,
        sensitivity=None if sensitivity is None else read_sensitivity(sensitivity),
        gain_db=gain_db,
        peak_volts=peak_volts,
        sensitivity_column=sensitivity_column,
        depth_m=depth_m,
        water_depth_m=water_depth_m,
        seabed=seabed,
        deployed=deployed,
        timezone=timezone,
        name_pattern=name_pattern,
        clock_shift_s=clock_shift,
        channel=channel,
        skip_s=skip_seconds,
        clip_s=clip_seconds,
        columns=options.parse_columns(column) or None,
        date_order=date_order,
        encoding=encoding,
        keep_days=keep_days,
    )
    given = WatchSettings.checked(
        sites=[watched],
        model=model,
        classifier=classifier,
        page_url=page_url,
        save_to=save_to,
        health_to=health_to,
        no_audio_minutes=no_audio_minutes,
        no_ais_minutes=no_ais_minutes,
        faulty_minutes=faulty_minutes,
        behind_minutes=behind_minutes,
        ais_wait_s=ais_wait_seconds,
    )
    if settings and given != WatchSettings(sites=[WatchedSite()]):
        raise BadParameter("put the paths and options in that file", param_hint="--settings")
    if not (settings or paths):
        raise BadParameter("give a folder, a stream or --settings", param_hint="PATH_OR_URL")
    with Archive(archive) as opened, _stopped_by_signals() as stop:
        on_alert = _print_json if as_json else _print_line
        opened.watch(settings or given, stop=stop, on_alert=on_alert, log=_log)


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """A second signal ends the process at once, which loses nothing either."""
    stop = threading.Event()

    def ask_to_stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # The main thread may hold the event's lock.
        threading.Thread(target=stop.set).start()

    handlers = {n: signal.signal(n, ask_to_stop) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _print_json(message: AlertMessage) -> None:
    print(message.model_dump_json(), flush=True)


def _print_line(message: AlertMessage) -> None:
    display.output.print(f"{message.text} {message.link}")


def _log(line: str) -> None:
    display.errors.print(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {line}")
