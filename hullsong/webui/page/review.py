"""The Review tab."""

import json
from dataclasses import dataclass, replace
from typing import Any

import gradio as gr

from hullsong.archive import Archive
from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.errors import HullsongError
from hullsong.index.search.request import MAX_TOP
from hullsong.records.conditions import Conditions, Sort
from hullsong.records.results import Hit
from hullsong.taxonomy.vessels import CLASSES
from hullsong.webui import views
from hullsong.webui.page.parts import QUIETLY, line, live_view

_QUEUES: dict[str, tuple[Conditions, Sort]] = {
    "Least sure": (Conditions(reviewed=False), "least-sure"),
    "Heard without AIS": (Conditions(reviewed=False, without_ais=True), "vessel-probability"),
    "Unlike the declared type": (Conditions(reviewed=False, disagrees=True), "surest"),
}
_LATEST = 6


@dataclass(frozen=True)
class Place:
    """A reviewer's position in a queue of hits."""

    queue: str = next(iter(_QUEUES))
    skipped: frozenset[int] = frozenset()
    hit: Hit | None = None


class ReviewTab:
    def __init__(self, archive: Archive, tab: gr.Tab) -> None:
        self._archive = archive
        with gr.Row():
            queue = gr.Radio(
                list(_QUEUES), value=Place.queue, label="Queue", scale=3, min_width=280
            )
            who = line("Your name", "Stored with each verdict")
        self.view = live_view("review")
        with gr.Row():
            own = line("Another label", "e.g. humpback whale, then Enter")
            note = line("Note", "Saved with the next verdict")
        is_run = gr.Checkbox(label="Give each verdict to the whole run of clips", container=False)
        place = gr.State(Place())
        shown, given = [place, self.view], [place, who, note, is_run]
        recalled = tab.select(None, None, who, js="() => localStorage.getItem('reviewer') ?? ''")
        who.input(None, who, js="(name) => localStorage.setItem('reviewer', name)")
        for event in (tab.select, recalled.then, queue.input):
            event(self._enter, [place, queue, who], shown, **QUIETLY)
        # One at a time, so that a second press finds the place that the first left.
        self.view.submit(self._act, given, [*shown, own, note], concurrency_limit=1, **QUIETLY)
        own.submit(
            lambda text, *rest: self._judge(text.split(";"), *rest),
            [own, *given],
            [*shown, own, note],
            **QUIETLY,
        )

    def _enter(self, place: Place, queue: str, who: str) -> tuple[Place, str]:
        return self._show(place if queue == place.queue else Place(queue), who)

    def _act(self, event: gr.EventData, place: Place, who: str, *rest: Any) -> tuple[Any, ...]:
        if event.action == "undo":
            self._archive.undo_review(int(event.value))
        # A second press, made before the next clip was shown, is not about that clip.
        elif place.hit and int(event.clip) == place.hit.clip_id:
            if event.action == "judge":
                return self._judge(json.loads(event.value), place, who, *rest)
            place = replace(place, skipped=place.skipped | {*place.hit.clip_ids})
        return *self._show(place, who), gr.skip(), gr.skip()

    def _judge(
        self, labels: list[str], place: Place, who: str, note: str, is_run: bool
    ) -> tuple[Any, ...]:
        try:
            if not who.strip():
                raise HullsongError("Type your name above first: it is stored with each verdict.")
            if hit := place.hit:
                clip_ids = hit.clip_ids if is_run else [hit.clip_id]
                self._archive.review(clip_ids, labels, reviewer=who, note=note)
        except HullsongError as error:
            return *self._show(place, who, str(error)), gr.skip(), gr.skip()
        return *self._show(place, who), "", ""

    def _show(self, place: Place, who: str, warning: str = "") -> tuple[Place, str]:
        hit, hints = self._next_hit(place)
        # Only one's own, so that the key never undoes a colleague's verdict.
        mine = [review for review in self._archive.reviews() if review.reviewer == who.strip()]
        card = views.render(
            "review",
            hit=hit,
            hints=hints,
            warning=warning,
            choices=[*CLASSES, TYPE_UNCERTAIN],
            latest=mine[:_LATEST],
            as_json=json.dumps,
        )
        return replace(place, hit=hit), card

    def _next_hit(self, place: Place) -> tuple[Hit | None, list[str]]:
        """Return the queue's next hit, and any advice that explains why there is none."""
        (where, sort), top = _QUEUES[place.queue], min(len(place.skipped) + 1, MAX_TOP)
        if not self._archive.status().clips:
            return None, ["Add recordings in Library."]
        found = self._archive.search(where=where, sort=sort, top=top)
        waiting = (hit for hit in found.hits if hit.clip_id not in place.skipped)
        return next(waiting, None), found.warnings[1:]
