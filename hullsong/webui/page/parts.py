"""What the tabs share."""

import html
from collections.abc import Callable
from functools import wraps
from typing import Any

import gradio as gr

from hullsong.errors import HullsongError

# The routes under /api/v1 are the API, so Gradio's own stays closed.
QUIETLY: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
WITH_SPINNER: dict[str, Any] = QUIETLY | {"show_progress": "minimal"}

# Gradio takes the events that a view can raise from the names quoted in here.
_FORWARD_CLICKS = """
const events = ['select', 'like', 'submit', 'open'];
element.addEventListener('click', (click) => {
  const button = click.target.closest('[data-event]');
  if (!events.includes(button?.dataset.event)) return;
  click.preventDefault();
  trigger(button.dataset.event, {...button.dataset});
});
"""


def live_view(name: str, value: str = "") -> gr.HTML:
    """Make an HTML view in which a click on an element with `data-event` raises that event.

    The event carries the element's other `data-` attributes.
    """
    return gr.HTML(value, js_on_load=_FORWARD_CLICKS, elem_id=name, apply_default_css=False)


def line(label: str, placeholder: str = "", **options: Any) -> gr.Textbox:
    """Make a one-line text box. Numbers are typed in these too, because a text box can be empty."""
    return gr.Textbox(
        "", label=label, placeholder=placeholder, max_lines=1, min_width=140, **options
    )


def with_toast(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Show a handler's `HullsongError` in a pop-up, where Gradio would say only "Error"."""

    @wraps(handler)
    def handle(*arguments: Any) -> Any:
        try:
            return handler(*arguments)
        except HullsongError as error:
            raise gr.Error(html.escape(str(error)), print_exception=False) from None

    return handle
