"""Answer the browser: do a form's action if there is one, and show the address that results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from hullsong.archive import Archive
from hullsong.checked import Checked
from hullsong.errors import HullsongError
from hullsong.webui import views
from hullsong.webui.access import Access
from hullsong.webui.page import (
    adding,
    classify,
    clip,
    corrections,
    detectors,
    jobs,
    library,
    live,
    overview,
    report,
    review,
    search,
    vessel,
)
from hullsong.webui.page.visit import Action, FormError, Outcome, Visit
from hullsong.webui.params import Params

_TABS: dict[str, Callable[[Visit], str]] = {
    "search": search.show,
    "live": live.show,
    "clip": clip.show,
    "vessel": vessel.show,
    "overview": overview.show,
    "report": report.show,
    "review": review.show,
    "detectors": detectors.show,
    "classify": classify.show,
    "library": library.show,
}
_ACTIONS: dict[str, Action] = {
    "search": search.ask,
    "judge-event": live.judge,
    "alert": live.preview_or_save,
    "remove-alert": live.remove,
    "vessel": vessel.choose,
    "span": overview.choose_span,
    "report": report.choose,
    "judge": review.judge,
    "undo": review.undo,
    "teach": detectors.teach,
    "teach-again": detectors.teach_again,
    "round": detectors.start_round,
    "validate": detectors.validate,
    "answer": detectors.answer,
    "restore": detectors.restore,
    "add-detector": detectors.add,
    "remove-detector": detectors.remove,
    "annotate": detectors.annotate,
    "classify": classify.ask,
    "check-adding": adding.check,
    "add": jobs.add,
    "train": jobs.train,
    "switch": jobs.switch,
    "again": jobs.run_again,
    "cancel": jobs.cancel,
    "preview": corrections.preview,
    "apply": corrections.apply,
}
# Some addresses stand for another, such as a time for the clip at that time.
_SETTLERS: dict[str, Callable[[Visit], Params]] = {
    "clip": clip.settle,
    "review": review.settle,
    "detectors": detectors.settle,
}


class _Call(Checked):
    address: str = ""
    action: str = ""
    fields: str = ""
    memory: Sequence[str] = ()
    is_repeat: bool = False
    # The names of a folder's files, of which the browser asks which to send.
    names: Sequence[str] = ()


def answer(archive: Archive, access: Access, sent: object) -> dict[str, Any]:
    try:
        call = _Call.checked(**sent) if isinstance(sent, dict) else _Call()
        if call.names:
            return {"wanted": list(map(adding.is_wanted, call.names))}
        visit = Visit(
            archive=archive,
            access=access,
            address=Params(call.address.removeprefix("?")),
            memory=call.memory,
            is_repeat=call.is_repeat,
        )
        return _acted(visit, call) if call.action else _shown(visit)
    except FormError as error:
        return {"errors": {name: views.in_page_words(m) for name, m in error.messages.items()}}
    except HullsongError as error:
        return {"errors": {"": views.explain(error)}}


def _acted(visit: Visit, call: _Call) -> dict[str, Any]:
    if call.action not in _ACTIONS:
        raise HullsongError("This page is from another version of Hullsong: reload it.")
    outcome: Outcome = _ACTIONS[call.action](visit, Params(call.fields))
    if outcome.address is None:
        return {}
    memory, is_repeat = [*visit.memory, outcome.remember], outcome.is_repeat
    shown = _shown(replace(visit, address=outcome.address, memory=memory, is_repeat=is_repeat))
    return shown | {"notice": outcome.notice, "remember": outcome.remember}


def _shown(visit: Visit) -> dict[str, Any]:
    tab = name if (name := visit.address.text("tab")) in _TABS else "search"
    try:
        if settle := _SETTLERS.get(tab):
            visit = replace(visit, address=settle(visit))
        view = _TABS[tab](visit)
    except HullsongError as error:
        if tab == "live" and visit.is_repeat:  # The browser keeps the view, and asks again.
            raise
        view = views.render("notice", text=views.explain(error), kind="warning")
    return {"address": visit.address.link, "tab": tab, "html": _framed(view, tab, visit)}


def _framed(view: str, tab: str, visit: Visit) -> str:
    status = None if tab == "live" else visit.status
    return views.render("frame", view=view, tab=tab, tabs=list(_TABS), status=status)
