"""What a watcher follows, and when it calls a site faulty."""

import os
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from hullsong.checked import Checked
from hullsong.records.jobs import IndexOptions

DEFAULT_PAGE_URL = "http://127.0.0.1:7860"


def _as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_texts(value: object) -> object:
    """One address may be given without a list."""
    given = [value] if isinstance(value, str | os.PathLike) else value
    return list(map(_as_text, given)) if isinstance(given, list | tuple) else given


# They may hold passwords, so they are kept out of a repr.
_Addresses = Annotated[list[str], BeforeValidator(_as_texts), Field(repr=False)]
_Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class WatchedSite(IndexOptions):
    """`paths` may hold the addresses of HLS and Icecast streams, and `ais` those of NMEA feeds.

    Audio that is saved from a stream, and that holds no detection, event or review, is deleted
    after `keep_days`. By default it is kept.
    """

    model_config = ConfigDict(hide_input_in_errors=True)

    paths: _Addresses = []
    ais: _Addresses = []
    keep_days: _Amount | None = None


class WatchSettings(Checked):
    """Alerts link to the page at `page_url`. Streams are saved under `save_to`.

    The built-in alerts go to `health_to`, or by default wherever any saved alert goes.
    """

    model_config = ConfigDict(hide_input_in_errors=True)

    sites: Annotated[list[WatchedSite], Field(min_length=1)]
    model: str | None = None
    classifier: str | None = None
    page_url: str = DEFAULT_PAGE_URL
    save_to: Annotated[str | None, BeforeValidator(_as_text)] = None
    health_to: _Addresses = []
    no_audio_minutes: _Amount = 10
    no_ais_minutes: _Amount = 15
    faulty_minutes: _Amount = 2
    behind_minutes: _Amount = 5
    # How long a condition on vessels waits for the AIS of a clip that has arrived.
    ais_wait_s: Annotated[float, Field(ge=0, le=3600)] = 3
