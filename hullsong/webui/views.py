"""Results as HTML. Jinja escapes every value, so names from files and AIS stay text."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hullsong.errors import EmptyArchiveError, HullsongError, UnusableFileError
from hullsong.webui import detector_phrases, live_phrases, phrases
from hullsong.webui.params import Params

# The archive's messages name the command's options. These are the page's words for the same.
_PAGE_WORDS = {
    "`hullsong index --ais LOG`": "the Library",
    "index with(?= --)": "in Library, give",
    r"--at(?: LAT,LON)?": "“Position”",
    r"--site(?: NAME)?": "“Site”",
    r"--ais(?: LOG)?": "“AIS logs”",
    "--timezone": "“Time zone of the names”",
    "--name-pattern": "“Time in the names”",
    "--clock-shift": "“Clock shift”",
    "--skip-seconds": "“Seconds to skip”",
    "--channel": "“Channel”",
    "--near-km": "“Near radius”",
    "--clear-km": "“Clear radius”",
    "--depth-m": "“Depth”",
    "--water-depth-m": "“Water depth”",
    "--seabed": "“Seabed”",
    "--sensitivity": "“Sensitivity”",
    "--gain-db": "“Gain”",
    "--peak-volts": "“Peak volts”",
    "--date-order": "“AIS date order”",
    "--encoding": "“AIS encoding”",
    r"--column(?= \w+=)": "“AIS columns”, as",
    "--column": "“AIS columns”",
    "--label-column": "“Label column”",
    "--label": "“Label”",
    "--audio": "“Recording”",
    "--text": "a phrase",
    "--example": "an example",
    r"`hullsong validate [^`]+`": "“Validate”",
    "`hullsong (?:teach|detect|presence)`": "the Detectors tab",
    "--deployed": "“Deployed”, as",
    r"take a \w+_id from [\w ]+|see the archive's status": "this link may be out of date",
    r"`hullsong (?:status|index|remove|models --use(?: NAME)?|train \w+)`": "the Library",
}


def in_page_words(message: str) -> str:
    for option, words in _PAGE_WORDS.items():
        message = re.sub(rf"{option}(?![\w-])", words, message)
    return message


def explain(error: HullsongError) -> str:
    """Word an error for the page, which shows no upload's full path."""
    if isinstance(error, EmptyArchiveError):
        return "This archive is empty: add recordings in Library."
    if isinstance(error, UnusableFileError):
        error = UnusableFileError(Path(error.path).name, error.reason)
    return in_page_words(str(error))


_ENVIRONMENT = Environment(
    loader=PackageLoader("hullsong.webui"), autoescape=True, undefined=StrictUndefined
)
_ENVIRONMENT.globals.update(
    phrases=phrases,
    said=detector_phrases,
    told=live_phrases,
    # Relative, so that it holds under a proxy's prefix.
    api=phrases.API_PREFIX.removeprefix("/"),
    params=Params.of,
    link=lambda **values: Params.of(**values).link,
    file_name=lambda path: Path(path).name,
    in_page_words=in_page_words,
)


def render(template: str, **values: object) -> Markup:
    """The result can be given to another template."""
    return Markup(_ENVIRONMENT.get_template(f"{template}.html").render(**values))
