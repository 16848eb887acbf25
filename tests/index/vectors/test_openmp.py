"""What is done about the two OpenMP runtimes, on a system that only claims to be macOS."""

import os
from types import SimpleNamespace
from unittest.mock import patch

import faiss
import numpy as np
import pytest

from hullsong.index.vectors import blocks, openmp


@pytest.fixture(params=["darwin", "linux"])
def is_mac(request, monkeypatch):
    monkeypatch.setattr(openmp, "sys", SimpleNamespace(platform=request.param))
    return request.param == "darwin"


def test_only_a_mac_loads_torchs_runtime_first_and_allows_a_second(is_mac, tmp_path, monkeypatch):
    (runtime := tmp_path / "lib" / "libomp.dylib").parent.mkdir()
    runtime.touch()
    torch = SimpleNamespace(origin=str(tmp_path / "__init__.py"))
    monkeypatch.setattr(openmp, "find_spec", {"torch": torch}.get)
    with patch.dict(os.environ), patch("ctypes.CDLL") as load:
        os.environ.pop("KMP_DUPLICATE_LIB_OK", None)
        openmp.prepare_for_faiss()
        assert os.environ.get("KMP_DUPLICATE_LIB_OK") == ("TRUE" if is_mac else None)
    assert [call.args[0] for call in load.call_args_list] == ([str(runtime)] if is_mac else [])


def test_only_a_mac_builds_a_block_in_one_thread(is_mac, monkeypatch):
    build, seen = blocks.compress, []

    def watched(*arguments):
        seen.append(faiss.omp_get_max_threads())
        return build(*arguments)

    monkeypatch.setattr(blocks, "compress", watched)
    with openmp.one_thread():  # This puts the limit back.
        faiss.omp_set_num_threads(3)
        blocks.build_block(np.arange(4_096), np.ones((4_096, 8), np.float16), is_closed=True)
        assert (seen, faiss.omp_get_max_threads()) == ([1 if is_mac else 3], 3)
