"""Commands that say how loud the sea and its ships were."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hullsong.archive import Archive
from hullsong.cli import display, options
from hullsong.cli.noise_display import show_noise_report, show_vessel
from hullsong.cli.paths import path
from hullsong.cli.progress import showing_progress

_PASSAGES_SHOWN = 20


def report(
    out: Annotated[
        Path,
        Argument(metavar="OUT.html", parser=path, help="The file to write. Tables go beside it."),
    ],
    site: Annotated[
        str | None, Option(metavar="NAME", help="Default: the site with the most audio.")
    ] = None,
    after: Annotated[str | None, Option(metavar="TIME", help="From this ISO date or time.")] = None,
    before: Annotated[
        str | None, Option(metavar="TIME", help="Up to this ISO date or time.")
    ] = None,
    compare: Annotated[
        str | None,
        Option(metavar="START/END", help="Another period, such as 2024-02-01/2024-03-01."),
    ] = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Write a site's noise report: its levels, its ships, and the vessels absent from AIS."""
    with Archive(archive) as opened, showing_progress() as on_progress:
        made = opened.report(
            out, site=site, after=after, before=before, compare=compare, on_progress=on_progress
        )
    (display.show_json if as_json else show_noise_report)(made)
    display.show_warnings(made.warnings)


def vessel(
    words: Annotated[
        list[str], Argument(metavar="MMSI_OR_NAME", help="Such as 316001234 or NORDIC STAR.")
    ],
    limit: Annotated[
        int | None,
        Option(metavar="N", min=1, help="The most passages to list. Default: 20, or all in JSON."),
    ] = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Show a vessel's passages, its spectrum against its class, and its level against speed."""
    limit = limit or (None if as_json else _PASSAGES_SHOWN)
    with Archive(archive) as opened, showing_progress() as on_progress:
        profile = opened.vessel(" ".join(words), limit=limit, on_progress=on_progress)
    (display.show_json if as_json else show_vessel)(profile)
