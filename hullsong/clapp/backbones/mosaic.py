"""The mosaic of `hullsong.clapp.mosaic` in torch, so that a GPU can make many at once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, avg_pool1d, pad

from hullsong.clapp.mosaic import (
    BACKGROUND_BANDS,
    CONTRAST,
    CONTRAST_RANGE_DB,
    FLOOR_POWER,
    LEAST_TOTAL_POWER,
    SMOOTHED_FRAMES,
    STRIP_FRAMES,
    USUAL_TOTAL_POWER,
    WINDOW_FRAMES,
    Analysis,
    between_frames,
    salience_taper,
)

# Each of a clip's windows has an analysis into mel bands and one into low bands.
Prepared = Sequence[tuple[Analysis, Analysis]]


def mosaics(windows: Prepared, device: torch.device) -> Tensor:
    """Return (windows, 1024 frames, 64 bands). Windows of one rate and length go together."""
    alike = defaultdict(list)
    for place, (mel, low) in enumerate(windows):
        alike[mel.sound.rate_hz, len(mel.sound.samples), len(low.sound.samples)].append(place)
    made: dict[int, Tensor] = {}
    for places in alike.values():
        mels, lows = (_band_power([windows[at][part] for at in places], device) for part in (0, 1))
        strips = torch.cat([_most_salient(mels), _overview(mels), _overview(lows)], dim=2)
        made |= dict(zip(places, strips.mT, strict=True))
    return torch.stack([made[place] for place in range(len(windows))])


def _band_power(alike: Sequence[Analysis], device: torch.device) -> Tensor:
    """Return power as (windows, bands, frames), scaled to the level of everyday audio."""

    def moved(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(device, non_blocking=True)

    first = alike[0]
    samples = torch.stack([moved(each.sound.samples) for each in alike])
    frames = samples.unfold(1, first.fft_size, first.hop)
    spectra = torch.fft.rfft(frames * torch.hann_window(first.fft_size, device=device))
    bank = moved(first.bank.weights)
    power = spectra[..., : len(bank)].abs().square() @ bank
    if first.stride > 1:
        before, after, share = (moved(np.asarray(each)) for each in between_frames(first))
        power = power[:, before].lerp(power[:, after], share)
    usual = power.sum(dim=2, keepdim=True).mean(dim=1, keepdim=True).clamp(min=LEAST_TOTAL_POWER)
    return (power * (USUAL_TOTAL_POWER / usual)).mT


def _most_salient(power: Tensor) -> Tensor:
    size = 2 * STRIP_FRAMES
    if power.shape[2] <= size:
        return _decibels(_looped(power, size))
    smooth_db = _decibels(avg_pool1d(power, SMOOTHED_FRAMES))
    rise = (smooth_db - smooth_db.median(dim=2, keepdim=True).values).clamp(min=0).pow(3).sum(dim=1)
    taper = torch.from_numpy(salience_taper()).to(power.device, non_blocking=True)
    firsts = SMOOTHED_FRAMES * (rise.unfold(1, len(taper), 1) @ taper).argmax(dim=1)
    frames = firsts[:, None, None] + torch.arange(size, device=power.device)
    return _decibels(power.take_along_dim(frames, dim=2))


def _overview(power: Tensor) -> Tensor:
    level_db = _decibels(adaptive_avg_pool1d(_looped(power, WINDOW_FRAMES), STRIP_FRAMES))
    steady_db = pad(level_db.median(dim=2).values, [BACKGROUND_BANDS // 2] * 2, "replicate")
    background_db = steady_db.unfold(1, BACKGROUND_BANDS, 1).median(dim=2, keepdim=True).values
    return background_db + CONTRAST * (level_db - background_db).clamp(*CONTRAST_RANGE_DB)


def _looped(power: Tensor, frames: int) -> Tensor:
    return power.tile(1, 1, -(-frames // power.shape[2]))[..., :frames]


def _decibels(power: Tensor) -> Tensor:
    return 10 * torch.log10(power + FLOOR_POWER)
