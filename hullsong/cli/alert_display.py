"""Print alerts, their previews and their events for people."""

from collections.abc import Sequence

from hullsong.cli.display import output
from hullsong.numerals import counted
from hullsong.records.alerts import Alert, AlertList, AlertPreview, AlertReading, PreviewEvent
from hullsong.records.live import Delivery, Event
from hullsong.webui.phrases import chance, iso, lasting


def reading_line(reading: AlertReading) -> str:
    parts = [*reading.understood]
    if reading.min_probability is not None:
        parts.append(f"probability at least {reading.min_probability:g}")
    each = "Each vessel has its own event, which" if reading.per_vessel else "An event"
    return (
        f"Read as: {'; '.join(parts)}. "
        f"{each} ends after a pause of over {reading.quiet_minutes:g} min."
    )


def show_alert(alert: Alert) -> None:
    to = ", ".join(f"{each.name} ({each.destination_id})" for each in alert.destinations)
    output.print(f'{alert.name}: "{alert.query}", to {to}')
    output.print(f"  {reading_line(alert)}")
    if alert.problem:
        output.print(f"  It cannot be checked. {alert.problem}", style="red")


def show_alerts(listed: AlertList) -> None:
    for alert in listed.alerts:
        show_alert(alert)
        for warning in alert.warnings:
            output.print(f"  {warning}", style="yellow")
    if not listed.alerts:
        output.print("The archive has no alerts: save one with `hullsong alerts add`.")
    used = {each.destination_id for alert in listed.alerts for each in alert.destinations}
    for each in (each for each in listed.destinations if each.destination_id not in used):
        output.print(
            f"No alert uses {each.name}, which stays allowed until "
            f"`hullsong alerts withdraw {each.destination_id}`."
        )


def show_preview(found: AlertPreview) -> None:
    if not (found.count or found.effort_s):
        output.print("It would not have fired, as there is no timed audio to try it on.")
        return
    audio = "simulated audio" if found.simulated else "audio"
    rate = ""
    if found.per_day is not None:
        rate = f" in {lasting(found.effort_s)} of {audio}"
        rate += f", or {round(found.per_day, 2):,g} a day at a site" if found.per_day else ""
    output.print(f"It would have fired {counted(found.count, 'time')}{rate}.")
    for each in found.latest:
        output.print(f"  {_example_line(each)}")


def _example_line(event: PreviewEvent) -> str:
    parts = [iso(event.start) if event.start else "Time unknown", event.site]
    if event.vessel or event.mmsi:
        parts.append(event.vessel or f"MMSI {event.mmsi}")
    if event.match_probability is not None:
        parts.append(chance(event.match_probability))
    return "  ".join([*parts, f"{counted(event.clips, 'clip')}, best in clip {event.clip_id}"])


def show_events(events: Sequence[Event]) -> None:
    for event in events:
        facts = [f"clip {event.hit.clip_id}"] if event.hit else []
        facts += [event.verdict] if event.verdict else []
        output.print(f"{iso(event.created)}  {event.text}")
        output.print("  " + "; ".join([event.event_id, *facts, *map(_delivery, event.deliveries)]))
    if not events:
        output.print("There are no events.")


def _delivery(delivery: Delivery) -> str:
    to = delivery.destination.name
    if delivery.delivered:
        return f"sent to {to}"
    if delivery.error:
        return f"not sent to {to} in {counted(delivery.attempts, 'attempt')} ({delivery.error})"
    return f"waiting for {to}"
