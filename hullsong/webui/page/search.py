"""The Search tab."""

from dataclasses import replace
from typing import get_args

from hullsong.errors import HullsongError
from hullsong.index.search.ordering import SOUND_HITS_TO_SORT
from hullsong.records.conditions import Conditions, Sort
from hullsong.records.results import SearchResult
from hullsong.webui import views
from hullsong.webui.hit_passages import passages_by_clip
from hullsong.webui.page import condition_form
from hullsong.webui.page.asked import Asked
from hullsong.webui.page.suggestions import example_queries
from hullsong.webui.page.visit import Outcome, Visit
from hullsong.webui.params import Params

HITS_A_PAGE = 8
_HITS_TO_DOWNLOAD, _PASSAGES_SHOWN = 100, 50


def show(visit: Visit) -> str:
    asked = Asked.at(visit.address)
    full = asked.in_full(visit.parse)
    try:
        results = _welcome(visit) if asked == Asked() else _results(visit, asked)
    except HullsongError as error:
        results = views.render("refusal", text=views.explain(error), asked=asked)
    return views.render(
        "search",
        asked=full,
        controls=condition_form.controls(full.where, (site.name for site in visit.status.sites)),
        orders=[("", "best match"), *((each, each.replace("-", " ")) for each in get_args(Sort))],
        results=results,
    )


def ask(visit: Visit, form: Params) -> Outcome:
    """Search for what the form shows. A new sentence ends the conditions that are out of sight."""
    parse, asked = visit.parse, Asked.at(visit.address)
    shown = asked.in_full(parse)
    edits = condition_form.read_edits(visit.archive, form, shown.where)
    if (sort := form.text("sort") or None) != shown.sort:
        edits["sort"] = sort
    by_sound, text = bool(form.get("by_sound")), form.text("q")
    if text == asked.text:
        asked = replace(asked, by_sound=by_sound).edited(parse, edits)
    else:
        # The old sentence's conditions go with it, unless the form's own button was pressed.
        is_applied, is_open = "apply" in form, "conditions" in form.getlist("open")
        kept = shown if is_applied else asked if is_open else Asked()
        keeps = [*kept.where.given(), *(["sort"] if kept.sort else [])]
        by_sound = by_sound and (is_applied or is_open or not asked.by_sound)
        asked = replace(shown, by_sound=by_sound).reworded(parse, text, keeps)
        asked = asked.edited(parse, edits)
        said = asked.reading(parse)
        if not (is_applied or is_open) and (said.sound or said.conditions.types):
            asked = asked.like()
    if examples := form.getlist("example"):
        asked = replace(asked.like(), examples=examples)
        _search(visit, asked, top=1)  # A file that is refused leaves the search as it was.
    return Outcome(asked.address)


def _welcome(visit: Visit) -> str:
    queries = example_queries(visit.archive, visit.status)
    return views.render("welcome", status=visit.status, queries=queries)


def _results(visit: Visit, asked: Asked) -> str:
    page = visit.address.number("page") or 1
    first = (page - 1) * HITS_A_PAGE
    found = _search(visit, asked, top=(top := first + HITS_A_PAGE + 1))
    is_by_sound = bool(found.sound or asked.clip_ids or asked.examples)
    if top > SOUND_HITS_TO_SORT and found.sort and is_by_sound:
        # Sorting more of the best matches would shuffle the earlier pages.
        found = _search(visit, asked, top=SOUND_HITS_TO_SORT)
    removable = dict(Conditions(**found.filters).parts())
    if found.sort:
        removable[f"{found.sort.replace('-', ' ')} first"] = ["sort"]
    hits = found.hits[first:][:HITS_A_PAGE]
    return views.render(
        "results",
        asked=asked,
        found=found,
        is_by_sound=is_by_sound,
        without={
            words: asked.edited(visit.parse, dict.fromkeys(names)).address
            for words, names in removable.items()
        },
        page=page,
        hits=hits,
        passages=passages_by_clip(visit.archive, found, hits),
        has_more=len(found.hits) > first + HITS_A_PAGE,
        download_top=SOUND_HITS_TO_SORT if found.sort else max(_HITS_TO_DOWNLOAD, top - 1),
        passages_shown=_PASSAGES_SHOWN,
    )


def _search(visit: Visit, asked: Asked, top: int) -> SearchResult:
    return visit.archive.search(
        asked.text,
        like=[*asked.clip_ids, *map(visit.example, asked.examples)],
        where=asked.where,
        by_sound=asked.by_sound,
        sort=asked.sort,
        top=top,
    )
