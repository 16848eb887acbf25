"""The Fourier transforms behind a clip's levels, in torch, so that a GPU can do them."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from hullsong.acoustics.measuring import Powers, tukey
from hullsong.audio.levels import at_least_a_second
from hullsong.audio.sound import Sound
from hullsong.audio.spectra import hann


def powers_on(device: torch.device, sounds: Sequence[Sound]) -> list[Powers]:
    """Return what `powers_of` gives for each sound. The device is waited for only once."""
    started = [_start(device, sound) for sound in sounds]
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return [Powers([frames.numpy()], [seconds.numpy()]) for frames, seconds in started]


def _start(device: torch.device, sound: Sound) -> tuple[Tensor, Tensor]:
    samples = torch.from_numpy(at_least_a_second(sound.centred)).to(device, non_blocking=True)
    size = sound.rate_hz

    def squared_spectra(hop: int, window: Tensor) -> Tensor:
        spectra = torch.fft.rfft(samples.unfold(0, size, hop) * window)
        return (spectra.real.square() + spectra.imag.square()).to("cpu", non_blocking=True)

    of_frames, of_seconds = _windows(device, size)
    return squared_spectra(size // 2, of_frames), squared_spectra(size, of_seconds)


@lru_cache(maxsize=16)
def _windows(device: torch.device, size: int) -> tuple[Tensor, Tensor]:
    return torch.tensor(hann(size), device=device), torch.tensor(tukey(size), device=device)
