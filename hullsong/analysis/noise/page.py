"""Fill in the report's page."""

import re
from collections.abc import Mapping
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from hullsong.ais.reading import DAY_S
from hullsong.analysis.noise import tally, wording
from hullsong.analysis.noise.contents import Contents
from hullsong.analysis.noise.figures.choice import draw_figures
from hullsong.analysis.noise.findings import presence_sentence
from hullsong.analysis.noise.fleet import share
from hullsong.analysis.noise.level_changes import FEWEST_DAYS
from hullsong.audio.levels import band_number
from hullsong.audio.sensitivity import Curve, full_scale_db
from hullsong.numerals import counted
from hullsong.records.results import to_time

# The bands in the page's own table. The CSV file has them all.
_SHOWN_BANDS = ("broadband", "31.5", "63", "125", "250", "500", "1000", "2000", "10000", "50000")
_COMMAND = re.compile(r"`(hullsong [^`]*)`|(?<= )(--[a-z][a-z-]+)")


def _with_commands(sentence: str) -> Markup:
    """Commands and options are set as code, in which no line breaks at a hyphen."""
    return Markup(_COMMAND.sub(r"<code>\1\2</code>", str(escape(sentence))))


def _full_scale_at_1_khz_db(sensitivity: Curve) -> float:
    return float(full_scale_db(sensitivity)[band_number(1000)])


_TEMPLATES = Environment(
    loader=PackageLoader("hullsong.analysis.noise"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    each.__name__.lstrip("_"): each
    for each in (
        *(wording.band_title, wording.class_title, wording.hertz, wording.interval),
        *(wording.lasting, wording.moment, wording.percent, wording.signed, wording.tenths),
        *(
            wording.span,
            counted,
            presence_sentence,
            to_time,
            _full_scale_at_1_khz_db,
            _with_commands,
        ),
    )
}
_TEMPLATES.globals |= {
    "share": share,
    "BACKGROUND_PERCENT": tally.BACKGROUND_PERCENT,
    "DOMINANT_DB": tally.DOMINANT_DB,
    "LEAST_FOR_BACKGROUND_S": tally.LEAST_FOR_BACKGROUND_S,
    "MAIN_BANDS": list(tally.MAIN_SERIES),
    "FEWEST_DAYS": FEWEST_DAYS,
    "SHOWN_BANDS": _SHOWN_BANDS,
    "SOURCE_UNIT": wording.SOURCE_UNIT,
    "UNKNOWN": wording.UNKNOWN,
}


def render_page(contents: Contents, tables: Mapping[str, str]) -> str:
    """`tables` says what each CSV file holds, by its name."""
    report, survey = contents.report, contents.survey
    return _TEMPLATES.get_template("report.html").render(
        report=report,
        survey=survey,
        days=survey.sums.slots[DAY_S],
        relative="" if report.calibrated else "relative, ",
        figures=draw_figures(contents),
        tables=tables,
        version=version("hullsong"),
    )
