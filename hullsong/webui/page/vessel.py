"""The Vessel tab."""

import base64

from hullsong.analysis.pictures.of_vessel import spectrum_picture, speed_picture
from hullsong.analysis.vessel_names import SharedNameError
from hullsong.errors import HullsongError
from hullsong.webui import vessel_phrases, views
from hullsong.webui.page.visit import FormError, Outcome, Visit
from hullsong.webui.params import Params

PASSAGES_A_PAGE = 25
_MOST_NAMESAKES = 20


def show(visit: Visit) -> str:
    typed = visit.address.text("vessel")
    try:
        view = _profile(visit, typed) if typed else ""
    except SharedNameError as error:
        mmsis = error.mmsis[:_MOST_NAMESAKES]
        namesakes = [visit.archive.vessel(mmsi, limit=1) for mmsi in mmsis]
        view = views.render("namesakes", error=error, vessels=namesakes, words=vessel_phrases)
    except HullsongError as error:
        view = views.render("notice", text=views.explain(error), kind="warning")
    return views.render("vessel_form", typed=typed, view=view)


def choose(_: Visit, form: Params) -> Outcome:
    if not form.text("vessel"):
        raise FormError(vessel="Give an MMSI or a name.")
    return Outcome(Params.of(tab="vessel", vessel=form.text("vessel")))


def _profile(visit: Visit, typed: str) -> str:
    vessel = visit.archive.vessel(typed)
    last_page = -(-vessel.passage_count // PASSAGES_A_PAGE)
    page = min(visit.address.number("page") or 1, last_page)
    trend = vessel.speed_trend
    return views.render(
        "vessel",
        vessel=vessel,
        words=vessel_phrases,
        spectrum=vessel.spectrum and _as_data_url(spectrum_picture(vessel)),
        speeds=trend and _as_data_url(speed_picture(vessel, trend)),
        address=visit.address,
        page=page,
        last_page=last_page,
        passages=vessel.passages[(page - 1) * PASSAGES_A_PAGE :][:PASSAGES_A_PAGE],
    )


def _as_data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
