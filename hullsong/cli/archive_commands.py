"""Commands that fill an archive and report on it."""

from pathlib import Path
from typing import Annotated, Literal, cast

from typer import Argument, BadParameter, Option

from hullsong.archive import Archive
from hullsong.cli import display, index_options, options
from hullsong.cli.paths import path
from hullsong.cli.progress import showing_progress
from hullsong.cores import giving_way
from hullsong.errors import HullsongError
from hullsong.export import SUFFIXES
from hullsong.records.conditions import Sort
from hullsong.records.detectors import AnnotationFormat
from hullsong.webui.phrases import counted
from hullsong.webui.typed import read_examples, read_sensitivity

_UNITS = {"raven": "selection", "audio": "excerpt", "netcdf": "minute", "geojson": "feature"}


def index(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH...", parser=path, help="Recordings, or folders of them."),
    ] = None,
    dataset: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            parser=path,
            help="A data set, to be searched by its own vessel labels too.",
        ),
    ] = None,
    ais: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            parser=path,
            help="An AIS log. May be repeated.",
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
    model: options.Model = None,
    classifier: options.Classifier = None,
    prune: Annotated[
        bool, Option("--prune", help="Forget recordings whose files are gone, under PATH if given.")
    ] = False,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on a Ray cluster; local starts one.")
    ] = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Add recordings and AIS to the archive. Only what is new or changed is embedded."""
    about_site = any([ais, at, site, near_km, clear_km, sensitivity, deployed])
    about_site |= (ignore_moored, depth_m, water_depth_m, seabed) != (None,) * 4
    if not (paths or dataset or about_site or model or classifier or prune):
        raise BadParameter("give a folder of recordings", param_hint="PATH")
    with Archive(archive) as opened, showing_progress() as on_progress, giving_way():
        report = opened.index(
            paths or (),
            dataset=dataset,
            ais=ais or (),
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
            columns=options.parse_columns(column),
            date_order=date_order,
            encoding=encoding,
            model=model,
            classifier=classifier,
            prune=prune,
            ray=ray,
            on_progress=on_progress,
        )
    display.show_skipped(report.skipped)
    display.show_warnings(report.warnings)
    (display.show_json if as_json else display.show_report)(report)
    if report.did_nothing:
        raise HullsongError("Nothing was indexed, because every file was skipped.")


def status(as_json: options.AsJson = False, archive: options.ArchiveFolder = None) -> None:
    """Say what the archive holds."""
    with Archive(archive) as opened:
        result = opened.status()
    if as_json:
        display.show_json(result)
    else:
        display.show_totals(result)
        display.show_skipped(result.skipped, display.output)
    display.show_warnings(result.warnings)


def export(
    out: Annotated[Path, Argument(parser=path, help="The file to write.")],
    table_format: Annotated[
        Literal["csv", "parquet", "raven", "audio", "netcdf", "geojson", "audacity"] | None,
        Option("--format", help="Default: by the file's ending. Audio is a zip."),
    ] = None,
    query: Annotated[
        str | None, Option(metavar="TEXT", help="Only what this search finds.")
    ] = None,
    like: Annotated[
        list[str] | None,
        Option(metavar="FILE_OR_CLIP_ID", help="Only what sounds like this. May be repeated."),
    ] = None,
    by_sound: Annotated[
        bool, Option("--by-sound", help="Read no conditions from the query.")
    ] = False,
    sort: Annotated[Sort | None, Option(help="The order of the rows.")] = None,
    guesses: Annotated[
        bool, Option("--guesses", help="Add clips that only sound like the type of vessel.")
    ] = False,
    top: Annotated[
        int | None, Option(metavar="N", help="The most clips to take from the search.")
    ] = None,
    passages: Annotated[
        bool, Option("--passages", help="A row for each passage, not each clip.")
    ] = False,
    hits: Annotated[bool, Option("--hits", help="A row for each run of clips found.")] = False,
    reviews: Annotated[
        bool, Option("--reviews", help="Every review, as CSV or for Raven or Audacity.")
    ] = False,
    embeddings: Annotated[bool, Option("--embeddings", help="Add vectors, in Parquet.")] = False,
    blade_rate: Annotated[
        bool | None,
        Option(
            "--blade-rate/--no-blade-rate",
            help="Measure it from the audio. Default: for up to 2,000 rows.",
        ),
    ] = None,
    channel: options.Channel = 1,
    device: options.Device = None,
    caption_fields: options.CaptionFields = options.EVERY_CAPTION_FIELD,
    archive: options.ArchiveFolder = None,
) -> None:
    """Write clips, hits, passages or reviews; spectra as .nc; or a map as .geojson."""
    if reviews:
        is_search = query or like or sort or top or guesses
        is_other_format = table_format not in (None, "csv", "raven", "audacity")
        if is_search or passages or hits or embeddings or is_other_format:
            raise BadParameter(
                "it takes only --format csv, raven or audacity", param_hint="--reviews"
            )
        with Archive(archive) as opened:
            count = opened.export_reviews(out, format=cast(AnnotationFormat, table_format))
        display.output.print(f"Wrote {counted(count, 'review')} to {out}.")
        return
    if table_format == "audacity":
        raise BadParameter("audacity is for --reviews and for `detect`", param_hint="--format")
    with Archive(archive) as opened, showing_progress() as on_progress:
        fields = options.split_commas(caption_fields)
        count = opened.export(
            out,
            format=table_format,
            query=query,
            like=read_examples(like or ()),
            by_sound=by_sound,
            sort=sort,
            guesses=guesses,
            top=top,
            hits=hits,
            passages=passages,
            embeddings=embeddings,
            blade_rate=blade_rate,
            channel=channel,
            caption_fields=fields,
            on_progress=on_progress,
        )
    unit = "passage" if passages else "hit" if hits else "clip"
    form = table_format or {end: name for name, end in SUFFIXES.items()}.get(out.suffix.lower())
    unit = _UNITS.get(form or "", unit)
    display.output.print(f"Wrote {counted(count, unit)} to {out}.")
