"""The Live tab's wording."""

from hullsong.records.alerts import AlertPreview, AlertReading, PreviewEvent
from hullsong.records.live import Delivery, Destination, Event
from hullsong.records.live_status import LiveSite, LiveStatus, NearbyVessel
from hullsong.webui.phrases import chance, counted, lasting

# A recorder's clock may be this far ahead before the page says so.
_AHEAD_S = 60
# A file that has waited less than this is merely next in turn.
_WAITING_S = 30


def watcher_line(status: LiveStatus) -> str:
    line = f"The watcher follows {counted(len(status.sites), 'site')}"
    if troubled := sum(bool(problems(site)) for site in status.sites):
        line += f", with a problem at {troubled}"
    return f"{line}."


def lag_line(site: LiveSite) -> str:
    if site.lag_s is None:
        return "No clip has a time." if site.clips else "No audio has been indexed yet."
    if site.lag_s < -_AHEAD_S:
        return f"The newest audio is dated {_span(-site.lag_s)} from now."
    return f"The newest audio ended {_span(max(0, site.lag_s))} ago."


def problems(site: LiveSite) -> list[str]:
    found = [
        f"{_without_site(fault.text, site.site)} It began at {fault.start:%Y-%m-%d %H:%M} UTC."
        for fault in site.faults
    ]
    found += [f"{feed.address}: {feed.problem}" for feed in site.feeds if feed.problem]
    if site.waiting_s and site.waiting_s > _WAITING_S:
        found.append(f"A file has waited {_span(site.waiting_s)} to be read.")
    if site.lag_s is not None and site.lag_s < -_AHEAD_S:
        found.append("Its times are in the future: check the recorder's clock and time zone.")
    if site.lag_s is None and site.clips:
        found.append("Its files have no readable time: give the watcher a name pattern.")
    return found


def traffic_line(site: LiveSite) -> str:
    if site.ais == "none":
        return "This site has no AIS feed, so its vessels are unknown."
    if site.ais == "silent":
        since = "yet" if site.ais_age_s is None else f"for {_span(site.ais_age_s)}"
        return f"No AIS has been heard {since}, so its vessels are unknown."
    if site.vessels is None:
        return "This site has no position, so its vessels are unknown."
    count = counted(len(site.vessels), "vessel") if site.vessels else "no vessel"
    return f"AIS shows {count} within {site.radius_km:g} km."


def vessel_name(vessel: NearbyVessel) -> str:
    return vessel.name or (f"MMSI {vessel.mmsi}" if vessel.mmsi else "Unnamed")


def event_line(event: Event) -> str:
    """The message as it was sent, less the name, site and time that stand beside it."""
    place = f" at {event.site}, {event.start:%Y-%m-%d %H:%M:%S} UTC"
    text = event.text.replace(place, "").removeprefix(f"{event.alert}: ")
    return _without_site(text, event.site)


def event_tags(event: Event) -> list[tuple[str, str]]:
    """The style and the words of each."""
    tags = []
    if event.kind == "fault":
        tags.append(("", "Fault, now over") if event.end else ("failed", "Fault"))
    if event.kind == "recovery":
        tags.append(("done", "Recovered"))
    if event.late:
        tags.append(("unlikely", "Late"))
    if event.hit and event.hit.simulated:
        tags.append(("simulated", "Simulated"))
    if event.verdict:
        tags.append(("review", event.verdict.title()))
    return tags


def destination_name(destination: Destination) -> str:
    """Two may look the same without their secrets, so each has its number."""
    return f"{destination.name} (no. {destination.destination_id})"


def delivery_line(delivery: Delivery) -> str:
    name = destination_name(delivery.destination)
    if delivery.delivered:
        return f"Delivered to {name}"
    if not delivery.error:
        return f"Waiting to be sent to {name}"
    return (
        f"Not delivered to {name} after {counted(delivery.attempts, 'attempt')}: {delivery.error}"
    )


def rule_line(alert: AlertReading) -> str:
    line = f"An event ends after {alert.quiet_minutes:g} min without a match."
    if alert.per_vessel:
        line = f"Each vessel has its own events. {line}"
    if alert.min_probability is not None:
        line = f"It fires from a probability of {alert.min_probability:g}. {line}"
    return line


def preview_line(preview: AlertPreview) -> str:
    if not (preview.effort_s or preview.count):
        return "There is no audio with a time to try it on yet."
    times = {0: "never have fired", 1: "have fired once"}
    line = f"It would {times.get(preview.count, f'have fired {preview.count:,} times')}"
    if preview.effort_s:
        line += f" in {_span(preview.effort_s)} of audio"
    # A rate from a few minutes would be mostly chance.
    if preview.per_day and preview.effort_s >= 3600:
        line += f", which is {preview.per_day:,.{0 if preview.per_day >= 10 else 2}f} a day"
    return f"{line}."


def preview_facts(event: PreviewEvent) -> str:
    likely = event.match_probability and f"{chance(event.match_probability)} likely"
    return " · ".join(fact for fact in (event.site, event.vessel, likely) if fact)


def _without_site(text: str, site: str) -> str:
    rest = text.removeprefix(f"{site}: ")
    return rest[:1].upper() + rest[1:]


def _span(seconds: float) -> str:
    return lasting(seconds) if seconds < 2 * 86_400 else f"{seconds / 86_400:,.0f} days"
