"""Results as HTML. Jinja escapes every value, so names from files and AIS stay text."""

from pathlib import Path

from jinja2 import Environment, PackageLoader

from hullsong.index.results import SearchResult, Status
from hullsong.webui import phrases
from hullsong.webui.api import PREFIX

_ENVIRONMENT = Environment(loader=PackageLoader("hullsong.webui", "."), autoescape=True)
_ENVIRONMENT.globals.update(phrases=phrases, api=PREFIX, file_name=lambda path: Path(path).name)
_TEMPLATE = _ENVIRONMENT.get_template("views.html")


def heading(status: Status) -> str:
    return _TEMPLATE.render(status=status)


def results(result: SearchResult) -> str:
    return _TEMPLATE.render(result=result)


def notice(text: str, kind: str = "") -> str:
    return _TEMPLATE.render(notice=text, kind=kind)
