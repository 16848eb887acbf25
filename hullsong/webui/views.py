"""Results as HTML. Jinja escapes every value, so names from files and AIS stay text."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import ParamSpec
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from hullsong.errors import EmptyArchiveError, HullsongError, UnusableFileError
from hullsong.webui import phrases

Arguments = ParamSpec("Arguments")
_ENVIRONMENT = Environment(
    loader=PackageLoader("hullsong.webui"), autoescape=True, undefined=StrictUndefined
)
_ENVIRONMENT.globals.update(
    phrases=phrases,
    api=phrases.API_PREFIX,
    file_name=lambda path: Path(path).name,
    query_string=lambda *parts: urlencode([pair for part in parts for pair in part.items()], True),
)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(f"{template}.html").render(**values)


def notice(text: str, kind: str = "") -> str:
    return render("notice", text=text, kind=kind)


def complaint(error: HullsongError) -> str:
    """Render an error for the page, naming no command-line option and no upload's full path."""
    if isinstance(error, EmptyArchiveError):
        return notice("This archive is empty: add recordings in Library.", "warning")
    if isinstance(error, UnusableFileError):
        error = UnusableFileError(Path(error.path).name, error.reason)
    return notice(str(error), "warning")


def explained(view: Callable[Arguments, str]) -> Callable[Arguments, str]:
    """Wrap a view so that it shows the message of a `HullsongError` instead of failing."""

    @wraps(view)
    def show(*arguments: Arguments.args, **named: Arguments.kwargs) -> str:
        try:
            return view(*arguments, **named)
        except HullsongError as error:
            return complaint(error)

    return show
