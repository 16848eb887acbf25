"""The Gradio page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from hullsong.ais.captions import MONTHS
from hullsong.ais.vessels import TYPES
from hullsong.archive import Archive
from hullsong.errors import HullsongError
from hullsong.index.conditions import ANY_TYPE, Conditions
from hullsong.webui import views

STYLESHEET = Path(__file__).with_name("page.css")
# System fonts, because the default theme's come from the internet.
THEME = gr.themes.Base(
    primary_hue="teal",
    neutral_hue="slate",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(body_text_color_subdued="*neutral_600", body_text_color_subdued_dark="*neutral_400")
_HITS = 12
_SOUND_EXAMPLES = [
    "humpback song",
    "outboard motor, not rain",
    "snapping shrimp",
    "sonar pings",
    "needs review",
]
_AIS_EXAMPLES = [
    "ship faster than 12 knots",
    "cargo ship or tanker within 2 km",
    "two or more ships",
    "rain, no ships",
    "vessels heard without AIS",
]


def make_page(archive: Archive) -> gr.Blocks:
    has_ais = any(site.clips_with_vessels for site in archive.status().sites)
    with gr.Blocks(title="Hullsong", analytics_enabled=False) as page:
        heading = gr.HTML(padding=False)
        with gr.Row(equal_height=True):
            box = gr.Textbox(
                label="Search",
                show_label=False,
                container=False,
                placeholder="Describe a sound, a vessel or a time",
                max_lines=1,
                autofocus=True,
                scale=6,
                elem_id="query",
            )
            button = gr.Button("Search", variant="primary", scale=1, min_width=110)
        with gr.Row(elem_id="examples"):
            texts = _AIS_EXAMPLES if has_ais else _SOUND_EXAMPLES
            examples = [gr.Button(text, size="sm", scale=0, min_width=0) for text in texts]
        with gr.Accordion("Conditions", open=False):
            controls = _condition_controls()
            by_sound = gr.Checkbox(
                label="Rank by sound alone: read no conditions from the sentence"
            )
        results = gr.HTML(padding=False, elem_id="results")

        def search(text: str, is_by_sound: bool, *values: Any) -> Iterator[str]:
            yield views.notice("Searching…")
            try:
                where = Conditions.checked(**_typed(dict(zip(controls, values, strict=True))))
                yield views.results(
                    archive.search(text, where=where, top=_HITS, by_sound=is_by_sound)
                )
            except HullsongError as error:
                yield views.notice(str(error), "warning")

        searching: dict[str, Any] = {
            "fn": search,
            "inputs": [box, by_sound, *controls.values()],
            "outputs": results,
            "show_progress": "hidden",
            "api_visibility": "private",
        }
        gr.on([box.submit, button.click], **searching)
        for example in examples:
            example.click(lambda text: text, example, box, api_visibility="private").then(
                **searching
            )
        page.load(
            lambda: views.heading(archive.status()), outputs=heading, api_visibility="private"
        )
    return page


def _condition_controls() -> dict[str, gr.components.Component]:
    """By the field of Conditions that each one sets. Numbers are text boxes, which can be empty."""
    rows = (
        {
            "names": "Vessel name",
            "mmsi": "MMSI",
            "sites": "Site",
            "min_vessels": "Vessels, at least",
            "max_vessels": "Vessels, at most",
        },
        {
            "min_speed_kn": "Speed from (kn)",
            "max_speed_kn": "Speed to (kn)",
            "min_range_km": "Range from (km)",
            "max_range_km": "Range to (km)",
            "min_length_m": "Length from (m)",
            "max_length_m": "Length to (m)",
        },
        {
            "after": "From (2024-03-14)",
            "before": "Before (2024-03-15)",
            "from_utc": "Each day from (06:00 UTC)",
            "to_utc": "Each day to (18:00 UTC)",
        },
    )
    controls: dict[str, gr.components.Component] = {}
    with gr.Row():
        types = [ANY_TYPE, *TYPES]
        controls["types"] = gr.Dropdown(types, multiselect=True, label="Vessel type")
        controls["not_types"] = gr.Dropdown(types, multiselect=True, label="Without vessel type")
        months = [(name, number) for number, name in enumerate(MONTHS, 1)]
        controls["months"] = gr.Dropdown(months, multiselect=True, label="Months")
    for row in rows:
        with gr.Row():
            controls |= {
                field: gr.Textbox(label=label, max_lines=1, min_width=130)
                for field, label in row.items()
            }
    return controls


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    values = {
        field: value.strip() if isinstance(value, str) else value for field, value in values.items()
    }
    return values | {
        field: [values[field]] for field in ("names", "mmsi", "sites") if values[field]
    }
