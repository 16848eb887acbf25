"""Fill in the report's page."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from hullsong.analysis.noise.contents import Contents

_TEMPLATES = Environment(
    loader=PackageLoader("hullsong.analysis.noise"), autoescape=True, undefined=StrictUndefined
)


def render_page(contents: Contents, tables: Mapping[str, str]) -> str:
    return _TEMPLATES.get_template("report.html").render(report=contents.report, tables=tables)
