"""What a watcher follows, and when it calls a site faulty."""

from typing import Annotated

from pydantic import Field

from hullsong.checked import Checked
from hullsong.records.jobs import IndexOptions

_Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
DEFAULT_PAGE_URL = "http://127.0.0.1:7860"


class WatchedSite(IndexOptions):
    """`paths` may hold the addresses of HLS and Icecast streams, and `ais` those of NMEA feeds.

    Audio that is saved from a stream, and that holds no detection, event or review, is deleted
    after `keep_days`. By default it is kept.
    """

    keep_days: _Amount | None = None


class WatchSettings(Checked):
    """Alerts link to the page at `page_url`. Streams are saved under `save_to`.

    The built-in alerts go to `health_to`, or by default wherever any saved alert goes.
    """

    sites: Annotated[list[WatchedSite], Field(min_length=1)]
    model: str | None = None
    classifier: str | None = None
    page_url: str = DEFAULT_PAGE_URL
    save_to: str | None = None
    health_to: list[str] = []
    no_audio_minutes: _Amount = 10
    no_ais_minutes: _Amount = 15
    faulty_minutes: _Amount = 2
    behind_minutes: _Amount = 5
    # How long a condition on vessels waits for the AIS of a clip that has arrived.
    ais_wait_s: Annotated[float, Field(ge=0, le=3600)] = 3
