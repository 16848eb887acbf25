"""What the processes of `tests.forking` start with. Nothing here may start a thread."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from hullsong import Archive, garbage
from hullsong.analysis.pictures.canvas import logarithmic_hertz, render
from hullsong.index.query.parser import parse_query
from hullsong.index.query.sentence import Vocabulary
from hullsong.webui import views
from tests.database_shortcuts import share_compiled_statements
from tests.stored import STORED, unpack

_SLOW_TO_IMPORT = """
hullsong.cli hullsong.webui.server hullsong.index.ingest.run hullsong.ais.nearby
hullsong.live.watcher hullsong.training.evaluation hullsong.learning.plots
hullsong.analysis.pictures.choice hullsong.analysis.noise.report
hullsong.clapp.torch_towers hullsong.clapp.backbones.tiny
torch._dynamo pytest tests.breaking tests.serving
"""


def _compile_common_statements():
    """Opening the oldest archive rebuilds all derived data, and loads no model."""
    share_compiled_statements()
    with TemporaryDirectory() as name, Archive(unpack(STORED[0], Path(name)), database="") as old:
        old.status()


def _do_what_is_slow_the_first_time():
    """These compile patterns and templates, and load fonts."""
    parse_query("a tanker faster than 10 knots in March, not at night", Vocabulary())
    for name in views._ENVIRONMENT.list_templates():
        views._ENVIRONMENT.get_template(name)
    render(lambda figure: logarithmic_hertz(figure.subplots(), "x"))


with garbage.paused():
    for module in _SLOW_TO_IMPORT.split():
        import_module(module)
    _compile_common_statements()
    _do_what_is_slow_the_first_time()
    garbage.collect_seldom()
