"""The device that the user asks for. Reading it does not import torch."""

import ctypes
import os
import re
import sys
from functools import cache
from pathlib import Path

from hullsong.errors import HullsongError

VARIABLE = "HULLSONG_DEVICE"
AUTO = "auto"
CHOICES = "auto, cpu, cuda, cuda:N, mps or xpu"


def is_device_name(name: str) -> bool:
    return bool(re.fullmatch(r"auto|cpu|mps|(cuda|xpu)(:(0|[1-9][0-9]?))?", name))


def asked_device() -> str:
    name = os.environ.get(VARIABLE, "").strip().lower() or AUTO
    if not is_device_name(name):
        raise HullsongError(f"{VARIABLE} is {name!r}: set it to {CHOICES}.")
    return name


def may_be_accelerator() -> bool:
    """Say whether to ask torch for the device. Without a GPU's driver, it is not worth seconds."""
    name = asked_device()
    return _has_cuda_driver() if name == AUTO else name != "cpu"


@cache
def _has_cuda_driver() -> bool:
    """torch calls AMD's cards CUDA too, and they are reached through /dev/kfd."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()
    return True
