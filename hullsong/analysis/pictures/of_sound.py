"""Pictures of what a clip sounds like."""

import numpy as np
from matplotlib.figure import Figure

from hullsong.analysis.pictures.canvas import ACCENT, logarithmic_hertz, render
from hullsong.audio import narrowband
from hullsong.audio.picture_cache import cached_picture
from hullsong.audio.preview import spectrogram_shades
from hullsong.audio.sound import Sound
from hullsong.records.results import Clip, Levels


def context_picture(sound: Sound, from_s: float, clip: Clip) -> bytes:
    """`sound` starts `from_s` into the file."""
    return _marked_spectrogram(sound, from_s, (clip.offset_s, clip.offset_s + clip.duration_s))


@cached_picture
def _marked_spectrogram(sound: Sound, from_s: float, clip_ends_s: tuple[float, float]) -> bytes:
    shades, edges_hz = spectrogram_shades(sound)
    times_s = from_s + np.linspace(0, sound.duration_s, shades.shape[1] + 1)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.pcolormesh(times_s, edges_hz, shades, cmap="magma", vmin=0, vmax=1)
        axes.vlines(clip_ends_s, edges_hz[0], edges_hz[-1], "white", "dashed", linewidth=1)
        axes.set(xlabel="seconds into the file; dashes mark the clip", xlim=times_s[[0, -1]])
        logarithmic_hertz(axes, "y")

    return render(draw, width_inches=11.4)


@cached_picture
def lofar_picture(sound: Sound) -> bytes:
    hz, times_s, excess_db = narrowband.lofar(sound)

    def draw(figure: Figure) -> None:
        trace, waterfall = figure.subplots(2, sharex=True, height_ratios=[1, 2])
        mean_db = 10 * np.log10(np.mean(10 ** (excess_db / 10), axis=1))
        trace.plot(hz, mean_db.clip(-3), ACCENT, linewidth=0.7)
        trace.set(ylabel="dB above\nbackground")
        extent = (hz[0], hz[-1], times_s[0], times_s[-1])
        waterfall.imshow(
            excess_db.T, "magma", vmin=0, vmax=12, aspect="auto", origin="lower", extent=extent
        )
        waterfall.set(xlabel="frequency (Hz)", ylabel="seconds")

    return render(draw)


@cached_picture
def demon_picture(sound: Sound) -> bytes:
    hz, excess_db = narrowband.demon(sound)
    beat_hz = narrowband.strongest_beat_hz(hz, excess_db, sound.duration_s)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(hz, excess_db, ACCENT, linewidth=0.9)
        logarithmic_hertz(axes, "x")
        axes.set(xlabel="beats a second", ylabel="dB above background", xlim=(1, hz[-1]))
        axes.set(ylim=(-3, max(12, excess_db.max() + 2)))
        axes.set_xticks([1, 2, 5, 10, 20, 50, 100])
        found = f"Strongest beat {beat_hz or 0:.1f} Hz: from a ship, usually its blade rate"
        axes.set_title(found if beat_hz else "No clear beat")
        axes.grid()

    return render(draw)


def bands_picture(levels: Levels) -> bytes:
    def draw(figure: Figure) -> None:
        axes, bands_db = figure.subplots(), levels.bands_db
        if levels.broadband_db is None:
            axes.set(title="Silent: no level", xticks=[], yticks=[])
            return
        axes.step(list(map(float, bands_db)), list(bands_db.values()), ACCENT, where="mid")
        logarithmic_hertz(axes, "x")
        marked = [f"{hz} Hz: {bands_db[hz]:.1f}" for hz in ("63", "125") if hz in bands_db]
        axes.set(title=" · ".join([f"Broadband: {levels.broadband_db:.1f}", *marked]))
        axes.set(ylabel=levels.unit)
        axes.grid()

    return render(draw)
