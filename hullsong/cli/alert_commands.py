"""Commands that save and preview alerts, and list their events."""

from typing import Annotated

from typer import Argument, Option, Typer

from hullsong.archive import Archive
from hullsong.cli import alert_display, display, options
from hullsong.cli.detector_commands import After, Before, Site
from hullsong.errors import HullsongError
from hullsong.records.alerts import AlertList, EventList, SavedAlert

app = Typer(help="Save sentences that `hullsong watch` sends alerts for.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME", help="The alert's name.")]
Query = Annotated[
    str, Argument(metavar="QUERY", help='A sentence as for search, such as "tanker within 1 km".')
]
MinProbability = Annotated[
    float | None,
    Option(metavar="P", help="Default: 0.5 for a described sound, and a detector's own threshold."),
]
QuietMinutes = Annotated[
    float | None, Option(metavar="N", help="A longer pause than this ends an event. Default: 5.")
]


@app.command()
def add(
    name: Name,
    query: Query,
    to: Annotated[
        list[str],
        Option(metavar="URL", help="A webhook, an Apprise URL or a destination's id. Repeatable."),
    ],
    site: Site = None,
    min_probability: MinProbability = None,
    quiet_minutes: QuietMinutes = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Save an alert, and say how often it would have fired."""
    with Archive(archive) as opened:
        alert = opened.alerts.add(
            name,
            query,
            to=list(map(_url_or_id, to)),
            site=site,
            min_probability=min_probability,
            quiet_minutes=quiet_minutes,
        )
        try:
            found = opened.alerts.preview(
                query, site=site, min_probability=min_probability, quiet_minutes=quiet_minutes
            )
        except HullsongError as error:
            found, alert.warnings = None, [*alert.warnings, f"There is no preview. {error}"]
    display.show_warnings((found or alert).warnings)
    if as_json:
        display.show_json(SavedAlert(**vars(alert), preview=found))
        return
    alert_display.show_alert(alert)
    if found:
        alert_display.show_preview(found)


@app.command("list")
def list_alerts(as_json: options.AsJson = False, archive: options.ArchiveFolder = None) -> None:
    """List the alerts, and the destinations that are allowed."""
    with Archive(archive) as opened:
        listed = AlertList(alerts=opened.alerts.all(), destinations=opened.alerts.destinations())
    if as_json:
        display.show_json(listed)
    else:
        alert_display.show_alerts(listed)


@app.command()
def remove(name: Name, archive: options.ArchiveFolder = None) -> None:
    """Remove an alert. Its events are kept, and its destinations stay allowed."""
    with Archive(archive) as opened:
        opened.alerts.remove(name)
    display.output.print(f"Removed the alert {name}.")


@app.command()
def withdraw(
    destination: Annotated[str, Argument(metavar="URL_OR_ID", help="Its id is in the list.")],
    archive: options.ArchiveFolder = None,
) -> None:
    """Stop allowing a destination that no alert uses."""
    with Archive(archive) as opened:
        opened.alerts.withdraw(_url_or_id(destination))
    display.output.print("The destination is no longer allowed.")


@app.command()
def preview(
    query: Query,
    site: Site = None,
    min_probability: MinProbability = None,
    quiet_minutes: QuietMinutes = None,
    after: After = None,
    before: Before = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Say how often an alert would have fired on the archive. Nothing is saved."""
    with Archive(archive) as opened:
        found = opened.alerts.preview(
            query,
            site=site,
            min_probability=min_probability,
            quiet_minutes=quiet_minutes,
            after=after,
            before=before,
        )
    display.show_warnings(found.warnings)
    if as_json:
        display.show_json(found)
        return
    display.output.print(alert_display.reading_line(found))
    alert_display.show_preview(found)


@app.command()
def events(
    site: Site = None,
    alert: Annotated[str | None, Option(metavar="NAME", help="Only this alert's.")] = None,
    limit: Annotated[int, Option(metavar="N", help="How many to list.")] = 50,
    offset: Annotated[int, Option(metavar="N", help="How many of the newest to skip.")] = 0,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """List the events that alerts have fired, newest first."""
    with Archive(archive) as opened:
        listed = opened.alerts.events(site=site, alert=alert, limit=limit, offset=offset)
    if as_json:
        display.show_json(EventList(events=listed))
    else:
        alert_display.show_events(listed)


def _url_or_id(text: str) -> str | int:
    return int(text) if text.isdecimal() and len(text) < 10 else text
