"""Turn a clip into audio and a spectrogram that a browser can play and show."""

import io

import matplotlib
import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from hullsong.audio.picture_cache import cached_picture
from hullsong.audio.sound import Sound
from hullsong.audio.spectra import band_sums, squared_spectra

_PLAYABLE_RATES_HZ = (8_000, 48_000)
_PLAYBACK_RMS = 0.08
_WIDTH_PX, _HEIGHT_PX = 720, 200
_LOWEST_HZ = 10.0
# Long windows resolve ships' lines at the bottom; short ones keep clicks sharp at the top.
_WINDOWS_S_FROM_HZ = ((0.5, 0.0), (0.125, 100.0), (0.03, 800.0))
_TICKS = {20: "20 Hz", 100: "100 Hz", 1_000: "1 kHz", 10_000: "10 kHz", 100_000: "100 kHz"}


def playable_wav(sound: Sound, speed: float = 1) -> bytes:
    """Encode a sound as 16-bit WAV, at a standard volume and a rate that browsers play.

    Changing the speed changes the pitch too.
    """
    sound = Sound(sound.samples, max(1, round(sound.rate_hz * speed)))
    rate_hz = int(np.clip(sound.rate_hz, *_PLAYABLE_RATES_HZ))
    samples = sound.centred.resampled(rate_hz).levelled(_PLAYBACK_RMS).samples
    buffer = io.BytesIO()
    # tanh rounds off the odd click that levelling would otherwise clip.
    soundfile.write(buffer, np.tanh(samples), rate_hz, "PCM_16", format="WAV")
    return buffer.getvalue()


def hz_at_height(shares: NDArray[np.float64], rate_hz: int) -> NDArray[np.float64]:
    """Return the frequency at each share of a spectrogram's height, counted from its foot."""
    return _LOWEST_HZ * max(rate_hz / 2 / _LOWEST_HZ, 2) ** shares


def spectrogram_shades(sound: Sound) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return a spectrogram's shades and the edges of its logarithmically spaced bands.

    The shades run from 0 to 1, and their shape is (bands, columns).
    """
    edges_hz = hz_at_height(np.linspace(0, 1, _HEIGHT_PX + 1), sound.rate_hz)
    density = np.zeros((_HEIGHT_PX, _WIDTH_PX))
    levelled = sound.levelled(1.0)
    for window_s, from_hz in _WINDOWS_S_FROM_HZ:
        first = int(np.searchsorted(edges_hz[:-1], from_hz))
        density[first:] = _band_density(levelled, window_s, edges_hz[first:])
    if not density.any():
        return np.zeros_like(density), edges_hz
    # The sea is far louder at the bottom; a tilt of 3 dB an octave keeps the top visible.
    level_db = 10 * np.log10(density * edges_hz[:-1, None] + 1e-20)
    top_db = np.percentile(level_db, 99.8)
    bottom_db = np.clip(np.percentile(level_db, 10), top_db - 55, top_db - 25)
    return np.clip((level_db - bottom_db) / (top_db - bottom_db), 0, 1), edges_hz


@cached_picture
def spectrogram_png(sound: Sound) -> bytes:
    """Draw a spectrogram, with time across the whole width and frequency upwards."""
    shades, edges_hz = spectrogram_shades(sound)
    image = Image.fromarray(matplotlib.colormaps["magma"](shades[::-1], bytes=True)[..., :3])
    _draw_ticks(image, edges_hz)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _band_density(
    sound: Sound, window_s: float, edges_hz: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the mean power per hertz between each pair of edges, as (bands, columns)."""
    if len(edges_hz) < 2:
        return np.zeros((0, _WIDTH_PX))
    if window_s > 0.1:
        sound = sound.resampled(min(sound.rate_hz, 2_000))
    size = max(8, round(window_s * sound.rate_hz))
    padded = np.pad(sound.samples, (size // 2, size - size // 2), mode="reflect")
    starts = np.linspace(0, len(sound.samples), _WIDTH_PX).astype(int)
    window = np.hanning(size).astype(np.float32)
    edges = edges_hz * size / sound.rate_hz + 0.5
    spectra = squared_spectra(sliding_window_view(padded, size)[starts], window)
    in_band = np.concatenate([band_sums(each, edges.clip(max=each.shape[1])) for each in spectra])
    return (in_band.clip(0) / np.diff(edges) / (sound.rate_hz * window @ window)).T


def _draw_ticks(image: Image.Image, edges_hz: NDArray[np.float64]) -> None:
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for tick_hz, label in _TICKS.items():
        y = _HEIGHT_PX - int(np.searchsorted(edges_hz, tick_hz))
        if y > 6:
            draw.line((0, y, 5, y), "white")
            draw.text((8, y), label, "white", font, "lm", stroke_width=1, stroke_fill="black")
