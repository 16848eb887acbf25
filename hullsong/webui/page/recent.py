"""Lay a site's last minutes out on a time axis, for the Live tab."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from hullsong.analysis.pictures import RECENT_S
from hullsong.audio.levels import NOMINAL_HZ, edges_up_to_nyquist_hz
from hullsong.records.live_status import LiveSite, RecentClip
from hullsong.webui.page.timeline import Axis
from hullsong.webui.params import Params

_SPAN = timedelta(seconds=RECENT_S)
_LABELS = {10: "10 Hz", 100: "100 Hz", 1_000: "1 kHz", 10_000: "10 kHz", 100_000: "100 kHz"}
_TICK_MINUTES = 2
# A label this near an end would stick out of the picture.
_MARGIN_PERCENT = 4


@dataclass(frozen=True)
class Strip:
    """The picture ends with the newest clip, and slides along the axis until there is another."""

    axis: Axis
    is_current: bool
    picture: Params
    picture_left_percent: float
    # Each clip on the axis, with its left and right in percent.
    clips: list[tuple[RecentClip, float, float]]
    time_ticks: list[tuple[float, str]]
    frequency_ticks: list[tuple[float, str]]


def lay_out(site: LiveSite, now: datetime) -> Strip | None:
    """The axis ends now, unless that would leave the newest audio off it."""
    spans = [(c, c.start, c.start + timedelta(seconds=c.duration_s)) for c in site.clips if c.start]
    if not spans:
        return None
    newest, _, end = max(spans, key=lambda span: span[2])
    is_current = now - end < _SPAN
    axis_end = max(now, end) if is_current else end
    axis = Axis(axis_end - _SPAN, axis_end)
    return Strip(
        axis=axis,
        is_current=is_current,
        # A clip that fills a gap changes the address too, so that the browser asks again.
        picture=Params.of(
            site=site.site, before=end.isoformat(), v=f"{newest.clip_id}-{len(spans)}"
        ),
        picture_left_percent=round(100 * ((end - axis_end) / _SPAN), 3),
        clips=[(c, axis.percent(a), axis.percent(b)) for c, a, b in spans if b > axis.start],
        time_ticks=_time_ticks(axis),
        frequency_ticks=_frequency_ticks(max(clip.rate_hz for clip in site.clips)),
    )


def _time_ticks(axis: Axis) -> list[tuple[float, str]]:
    first = axis.start.replace(second=0, microsecond=0)
    minutes = (first + timedelta(minutes=count) for count in range(RECENT_S // 60 + 1))
    return [
        (percent, f"{minute:%H:%M}")
        for minute in minutes
        if minute.minute % _TICK_MINUTES == 0
        and _MARGIN_PERCENT < (percent := axis.percent(minute)) < 100 - _MARGIN_PERCENT
    ]


def _frequency_ticks(rate_hz: int) -> list[tuple[float, str]]:
    """The picture has a row for each whole band below half the sample rate."""
    bands_hz = NOMINAL_HZ[: max(1, len(edges_up_to_nyquist_hz(rate_hz)) - 2)]
    return [
        (round(100 * (row + 0.5) / len(bands_hz), 1), _LABELS[round(hz)])
        for row, hz in enumerate(bands_hz)
        if hz in _LABELS
    ]
