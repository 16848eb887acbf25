"""What the processes of `tests.forking` start with. Nothing here may start a thread."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from hullsong import Archive, garbage
from tests.database_shortcuts import share_compiled_statements
from tests.stored import STORED, unpack

_SLOW_TO_IMPORT = """
hullsong.cli hullsong.webui.server hullsong.index.ingest.run hullsong.ais.nearby
hullsong.live.watcher hullsong.training.evaluation hullsong.learning.plots
hullsong.clapp.torch_towers hullsong.clapp.backbones.tiny
torch._dynamo pytest tests.breaking tests.serving
"""


def _compile_common_statements():
    """Opening the oldest archive rebuilds all derived data, and loads no model."""
    share_compiled_statements()
    with TemporaryDirectory() as name, Archive(unpack(STORED[0], Path(name)), database="") as old:
        old.status()


with garbage.paused():
    for module in _SLOW_TO_IMPORT.split():
        import_module(module)
    _compile_common_statements()
    garbage.collect_seldom()
