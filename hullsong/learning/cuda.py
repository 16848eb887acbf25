"""Find the CUDA GPU that models run on. Without a GPU's driver, torch is not imported."""

from typing import TYPE_CHECKING

from hullsong.learning.device_name import may_be_accelerator

if TYPE_CHECKING:
    import torch


def cuda_device() -> "torch.device | None":
    if not may_be_accelerator():
        return None
    from hullsong.learning.device import best_device

    return device if (device := best_device()).type == "cuda" else None


def free_card_gb(device: "torch.device") -> float:
    import torch

    return torch.cuda.mem_get_info(device.index)[0] / 1e9
