"""A front end that shows CLAP 30 s, down to 10 Hz, in one pass.

The tower reads its input as four strips of 256 frames, meant to be the quarters of 10 s. Here two
strips hold the clip's most salient 5 s as CLAP was trained to see them, the third holds the whole
clip pooled in time, and the fourth holds the whole clip from 10 to 1,000 Hz, where ships' lines and
the great whales are and where CLAP's own bands are too few and too wide.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, avg_pool1d, interpolate, pad
from torchaudio.functional import melscale_fbanks

from hullsong.audio.sound import Sound
from hullsong.clapp.backbones.base import spread_windows
from hullsong.clapp.windowing import MOSAIC_WINDOWING

WINDOW_S = MOSAIC_WINDOWING.window_s
_BANDS, _STRIP_FRAMES, _FRAMES_PER_S = 64, 256, 100
# CLAP's own 21 ms frames and 47 Hz bins, at a rate just high enough for its 14 kHz.
_RATE_HZ, _FFT_SIZE, _MEL_RANGE_HZ = 30_000, 640, (50.0, 14_000.0)
_LOW_RATE_HZ, _LOW_FFT_SIZE, _LOW_RANGE_HZ = 2_500, 1_280, (10.0, 1_000.0)
# The low bands are even in width below this and even in pitch above it.
_LOW_KNEE_HZ = 40.0
# Frames of half a second change little in 10 ms, so only one in this many is worked out.
_LOW_STRIDE = 4
# A CPU transforms this many frames at a time, because they fit in its cache.
_BATCH_FRAMES = 256
# The first is a frame's power over all bands in everyday audio. Empty bands read as the second.
_USUAL_TOTAL_DB, _FLOOR_DB = 33.0, -65.0
# The tower's input has a deviation of 35 dB, in which a call 5 dB above the sea is lost.
_CONTRAST = 2.5


def mosaic(sound: Sound, device: torch.device | None = None) -> Tensor:
    """Return (windows, 1024 frames, 64 bands) in decibels, with a window for each 30 s."""
    size, rate_hz = WINDOW_S * sound.rate_hz, sound.rate_hz
    windows = [sound]
    if len(sound.samples) > MOSAIC_WINDOWING.stretch * size:
        windows = [Sound(each.numpy(), rate_hz) for each in spread_windows(sound.samples, size)]
    elif len(sound.samples) > size:
        windows = [Sound(sound.samples[:size], rate_hz)]
    return torch.stack([_strips(window, device) for window in windows])


def _strips(sound: Sound, device: torch.device | None) -> Tensor:
    wide, narrow = sound.levelled(1).resampled(_RATE_HZ), sound.low_band.resampled(_LOW_RATE_HZ)
    mel = _band_power(wide, _FFT_SIZE, _mel_bank().to(device), stride=1)
    low = _band_power(narrow, _LOW_FFT_SIZE, _low_bank().to(device), _LOW_STRIDE)
    return torch.cat([_most_salient(mel), _overview(mel), _overview(low)], dim=1).T


def _band_power(sound: Sound, fft_size: int, bank: Tensor, stride: int) -> Tensor:
    """Return power as (bands, frames), scaled to the level of everyday audio."""
    samples = torch.from_numpy(sound.samples).to(bank.device)
    frames = samples.unfold(0, fft_size, sound.rate_hz // _FRAMES_PER_S)
    window = torch.hann_window(fft_size, device=bank.device)
    batches = frames[::stride].split(_BATCH_FRAMES if samples.is_cpu else len(frames))
    squares = (torch.view_as_real(torch.fft.rfft(batch * window)).square_() for batch in batches)
    power = torch.cat([(each[..., 0] + each[..., 1]) @ bank for each in squares]).T.contiguous()
    if stride > 1:
        between = interpolate(
            power[None], (power.shape[1] - 1) * stride + 1, mode="linear", align_corners=True
        )
        power = pad(between, (0, len(frames) - between.shape[-1]), "replicate")[0]
    return power * (10 ** (_USUAL_TOTAL_DB / 10) / power.sum(dim=0).mean().clamp(min=1e-20))


def _most_salient(power: Tensor) -> Tensor:
    """Return the two strips' worth of frames that rise most above the clip's background."""
    size = 2 * _STRIP_FRAMES
    if power.shape[1] <= size:
        return _decibels(_looped(power, size))
    smooth_db = _decibels(avg_pool1d(power, 8))
    rise = (smooth_db - smooth_db.median(dim=1, keepdim=True).values).clamp(min=0).pow(3).sum(dim=0)
    # The taper puts a short call in the middle, and not at whichever edge chance favours.
    taper = torch.hann_window(size // 8, device=power.device).sqrt()
    first = 8 * int((rise.unfold(0, size // 8, 1) @ taper).argmax())
    return _decibels(power[:, first : first + size])


def _overview(power: Tensor) -> Tensor:
    """Pool all 30 s into one strip, with calls and lines raised from a smooth background."""
    level_db = _decibels(
        adaptive_avg_pool1d(_looped(power, WINDOW_S * _FRAMES_PER_S), _STRIP_FRAMES)
    )
    steady_db = pad(level_db.median(dim=1).values[None], (4, 4), "replicate")
    background_db = steady_db[0].unfold(0, 9, 1).median(dim=1, keepdim=True).values
    return background_db + _CONTRAST * (level_db - background_db).clamp(-15, 25)


def _looped(power: Tensor, frames: int) -> Tensor:
    return power.tile(1, -(-frames // power.shape[1]))[:, :frames]


def _decibels(power: Tensor) -> Tensor:
    return 10 * torch.log10(power + 10 ** (_FLOOR_DB / 10))


@cache
def _mel_bank() -> Tensor:
    return melscale_fbanks(_FFT_SIZE // 2 + 1, *_MEL_RANGE_HZ, _BANDS, _RATE_HZ)


@cache
def _low_bank() -> Tensor:
    """Return the triangular filters of the low strip, (bins, bands)."""
    warped = torch.log(torch.fft.rfftfreq(_LOW_FFT_SIZE, 1 / _LOW_RATE_HZ) + _LOW_KNEE_HZ)
    low, high = torch.log(torch.tensor(_LOW_RANGE_HZ) + _LOW_KNEE_HZ)
    position = (warped - low) / (high - low) * (_BANDS - 1)
    return (1 - (position[:, None] - torch.arange(_BANDS)).abs()).clamp(min=0)
