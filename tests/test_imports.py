"""What importing the package costs the program that does it."""

import subprocess
import sys

import pytest

_SCRIPT = """
import gc, sys
gc.{switch}()
before = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
import hullsong.cli
assert (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()) == before
print(*sorted({{"alembic", "httpx", "pandas", "torch"}} & sys.modules.keys()))
"""


@pytest.mark.parametrize("switch", ["enable", "disable"])
def test_importing_loads_no_slow_library_and_leaves_the_collector_as_it_was(switch):
    command = [sys.executable, "-c", _SCRIPT.format(switch=switch)]
    assert subprocess.check_output(command, text=True).split() == []
