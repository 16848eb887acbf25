"""Load a network into ONNX Runtime, and cache it so that the next command starts sooner."""

import hashlib
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants
from onnxruntime import InferenceSession, SessionOptions

from hullsong.atomic import whole_or_absent
from hullsong.errors import HullsongError

# A text tower takes about 90 MB and an audio tower 30 MB.
_MOST_CACHED = 8


def open_session(network: bytes) -> InferenceSession:
    """Each call takes one core. With two, a sentence takes little less time and far more work."""
    options = SessionOptions()
    options.intra_op_num_threads = 1
    # A sum and a layer norm take several times as long when they are fused.
    return InferenceSession(
        network, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def cached_network(identity: str, write: Callable[[], bytes]) -> bytes:
    """Read the network from the cache, or else write it and try to cache it.

    The key covers the weights' identity and the code that writes the graph.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    stem = hashlib.sha256(identity.encode() + sources).hexdigest()[:24]
    folder = Path(constants.HF_ASSETS_CACHE, "hullsong")
    with suppress(OSError):
        for path in folder.glob(f"{stem}-*.onnx"):
            if path.name == _name(stem, network := path.read_bytes()):
                with suppress(OSError):
                    os.utime(path)  # Those that were used longest ago are deleted first.
                return network
    network = write()
    with suppress(OSError, HullsongError):
        with whole_or_absent(folder / _name(stem, network)) as draft:
            draft.write_bytes(network)
        for path in sorted(folder.glob("*.onnx"), key=lambda p: -p.stat().st_mtime)[_MOST_CACHED:]:
            path.unlink()
    return network


def _name(stem: str, network: bytes) -> str:
    return f"{stem}-{zlib.crc32(network):08x}.onnx"
