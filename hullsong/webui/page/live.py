"""The Live tab. Its address may have one `site`, a `page` of events, and an alert to preview."""

from typing import Any

from hullsong.errors import HullsongError
from hullsong.names import name_key
from hullsong.records.alerts import AlertPreview
from hullsong.webui import views
from hullsong.webui.page.fields import as_number
from hullsong.webui.page.recent import lay_out
from hullsong.webui.page.visit import FormError, Mistakes, Outcome, Visit
from hullsong.webui.params import Params

_REFRESH_MS = 3000
_EVENTS_A_PAGE = 10
# Of each site, while several are shown.
_VESSELS_SHOWN = 3
# The form's fields, which a preview keeps in the address. `site` there chooses what is shown.
_TYPED = ("query", "at_site", "min_probability", "quiet_minutes", "name")
_NOTHING_TYPED = dict.fromkeys((*_TYPED, "to"))


def show(visit: Visit) -> str:
    archive, address = visit.archive, visit.address
    status, chosen = archive.live(), address.text("site")
    sites = [s for s in status.sites if not chosen or name_key(s.site) == name_key(chosen)]
    page = max(1, address.number("page") or 1)
    events = archive.alerts.events(
        site=chosen or None, limit=_EVENTS_A_PAGE + 1, offset=(page - 1) * _EVENTS_A_PAGE
    )
    return views.render(
        "live",
        address=address,
        plain_address=address.but(**_NOTHING_TYPED),
        refresh_ms=_REFRESH_MS,
        status=status,
        sites=[(site, lay_out(site, status.now)) for site in sites],
        vessels_shown=_VESSELS_SHOWN if len(sites) > 1 else None,
        events=events[:_EVENTS_A_PAGE],
        page=page,
        has_more=len(events) > _EVENTS_A_PAGE,
        alerts=archive.alerts.all(),
        destinations=archive.alerts.destinations(),
        preview=None if visit.is_repeat else _shown_preview(visit),
    )


def judge(visit: Visit, form: Params) -> Outcome:
    if not (reviewer := form.text("reviewer")):
        raise FormError(reviewer="Type your name above the events first: it signs each verdict.")
    if (verdict := form.text("verdict")) not in ("confirmed", "rejected"):
        raise HullsongError("Confirm the event, or reject it.")
    visit.archive.alerts.judge(form.text("event"), verdict == "confirmed", reviewer=reviewer)
    return Outcome(visit.address, f"The event is {verdict}.", is_repeat=True)


def preview_or_save(visit: Visit, form: Params) -> Outcome:
    """Destinations are read as numbers, as the archive would take any text for a URL."""
    mistakes, to, is_saving = Mistakes(), form.numbers("to"), bool(form.text("save"))
    options = _options(form, mistakes)
    if not form.text("query"):
        mistakes.messages["query"] = "Say what to watch for, such as tanker within 1 km."
    if is_saving and not form.text("name"):
        mistakes.messages["name"] = "Name the alert: its messages carry the name."
    if is_saving and not to:
        mistakes.messages["to"] = "Choose where it is sent."
    mistakes.raise_any()
    if not is_saving:
        return Outcome(visit.address.but(to=to, **{name: form.text(name) for name in _TYPED}))
    alert = visit.archive.alerts.add(form.text("name"), form.text("query"), to=to, **options)
    return Outcome(visit.address.but(**_NOTHING_TYPED), f"Saved {alert.name}.")


def remove(visit: Visit, form: Params) -> Outcome:
    visit.archive.alerts.remove(name := form.text("alert"))
    return Outcome(visit.address, f"Removed {name}. Its events are kept.", is_repeat=True)


def _shown_preview(visit: Visit) -> str:
    try:
        return views.render("alert_preview", preview=_preview(visit), refusal="")
    except HullsongError as error:
        return views.render("alert_preview", preview=None, refusal=views.explain(error))


def _preview(visit: Visit) -> AlertPreview | None:
    if not (query := visit.address.text("query")):
        return None
    options = _options(visit.address, mistakes := Mistakes())
    mistakes.raise_any()
    return visit.archive.alerts.preview(query, **options)


def _options(typed: Params, mistakes: Mistakes) -> dict[str, Any]:
    options: dict[str, Any] = {"site": typed.text("at_site") or None}
    for name in ("min_probability", "quiet_minutes"):
        with mistakes.of(name):
            options[name] = _number(typed.text(name))
    return options


def _number(text: str) -> float | None:
    try:
        return float(as_number(text)) if text else None
    except ValueError:
        raise HullsongError("Give a number.") from None
