"""The Report tab. An address with a site asks for a report, and one without shows only the form."""

import threading
from datetime import datetime

from hullsong.errors import HullsongError
from hullsong.records.conditions import Conditions
from hullsong.records.periods import read_period
from hullsong.webui import views
from hullsong.webui.api.turns import REPORTS_AT_ONCE
from hullsong.webui.page.fields import as_typed, read_moment
from hullsong.webui.page.visit import Mistakes, Outcome, Visit
from hullsong.webui.params import Params
from hullsong.webui.phrases import iso

_PERIOD, _OTHER = ("after", "before"), ("compare_after", "compare_before")
_PLACES = threading.BoundedSemaphore(REPORTS_AT_ONCE)
_WAIT_MS = 1000


def show(visit: Visit) -> str:
    timed = sorted((site for site in visit.status.sites if site.first), key=lambda s: -s.clips)
    if not timed:
        text = "There are no recordings with a time yet. Add some in Library."
        return views.render("notice", text=text, kind="")
    asked = Params.of(**{name: visit.address.text(name) for name in ("site", *_PERIOD, "compare")})
    typed = dict.fromkeys((*_PERIOD, *_OTHER), "")
    try:
        typed |= {name: as_typed(end) for name, end in _ends(asked).items()}
        view = _report(visit, asked) if "site" in asked else ""
    except HullsongError as error:
        view = views.render("notice", text=views.explain(error), kind="warning")
    sites = [(site.name, site.name) for site in timed]
    return views.render("report_form", sites=sites, site=asked.text("site"), typed=typed, view=view)


def choose(visit: Visit, form: Params) -> Outcome:
    ends, mistakes = {}, Mistakes()
    for name in (*_PERIOD, *_OTHER):
        with mistakes.of(name):
            ends[name] = read_moment(visit.archive, form.text(name))
    mistakes.raise_any()
    for first, last in (_PERIOD, _OTHER):
        if (start := ends[first]) and (end := ends[last]) and end <= start:
            mistakes.messages[last] = "Give a time after the start."
    if len(absent := [name for name in _OTHER if not ends[name]]) == 1:
        mistakes.messages[absent[0]] = "Give both ends of the other period, or neither."
    mistakes.raise_any()
    after, before, *other = (iso(end) if end else "" for end in ends.values())
    asked = Params.of(tab="report", site=form.text("site"), after=after, before=before)
    return Outcome(asked.but(compare="/".join(filter(None, other))))


def _ends(asked: Params) -> dict[str, datetime | None]:
    span = Conditions.checked(after=asked.text("after"), before=asked.text("before"))
    other = read_period(asked["compare"]) if "compare" in asked else (None, None)
    return dict(zip((*_PERIOD, *_OTHER), (span.after, span.before, *other), strict=True))


def _report(visit: Visit, asked: Params) -> str:
    """A long period takes a while, so the form is drawn first and the browser asks again."""
    if not (visit.is_repeat and _PLACES.acquire(blocking=False)):
        return views.render("report_wait", wait_ms=_WAIT_MS if visit.is_repeat else 0)
    try:
        report = visit.archive.report(
            site=asked["site"],
            after=asked.get("after"),
            before=asked.get("before"),
            compare=asked.get("compare"),
        )
    finally:
        _PLACES.release()
    return views.render("report", report=report, asked=asked)
