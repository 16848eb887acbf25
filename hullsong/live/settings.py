"""Read a watcher's settings from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hullsong.errors import HullsongError
from hullsong.live.addresses import scheme_of
from hullsong.names import similar_names
from hullsong.paths import as_path
from hullsong.records.watching import WatchedSite, WatchSettings


def read_settings(path: Path) -> WatchSettings:
    """The paths in it count from its own folder."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
        settings = WatchSettings.model_validate(values)
    except OSError as error:
        raise HullsongError(f"Cannot read {path} ({error.strerror}): check the path.") from None
    except UnicodeDecodeError:
        raise HullsongError(f"{path} is not in UTF-8: save it in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        remedy = "put text in quotes, and a Windows path in single quotes"
        raise HullsongError(f"{path} is not valid TOML ({error}): {remedy}.") from None
    except ValidationError as error:
        # An unknown key is often the reason that another is missing.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise HullsongError(f"In {path}, {_in_words(first)}.") from None
    folder = path.absolute().parent
    return settings.model_copy(
        update={
            "sites": [_from_folder(site, folder) for site in settings.sites],
            "save_to": settings.save_to and _placed(settings.save_to, folder),
        }
    )


def _in_words(error: Any) -> str:
    """The value is left out, as it may hold a password."""
    place = error["loc"]
    is_in_site = place[0] == "sites" and len(place) > 2
    key, whose = (place[2], f" of site {place[1] + 1}") if is_in_site else (place[0], "")
    if error["type"] == "extra_forbidden":
        if is_in_site and key in WatchSettings.model_fields:
            return f"{key} is for every site: move it above the first [[sites]]"
        if key in WatchedSite.model_fields or key == "sites":
            return f"{key} is out of place: start each site with the line [[sites]]"
        known = (WatchedSite if is_in_site else WatchSettings).model_fields
        meant = " or ".join(similar_names(key, list(known))) or "one of those in docs/live.md"
        return f"{key}{whose} is not a setting: use {meant}"
    if key == "sites":
        return "there is no site: start each with the line [[sites]]"
    cause = error["msg"].removeprefix("Value error, ")
    return f"{key}{whose} will not do: {cause[:1].lower()}{cause[1:]}"


def _from_folder(site: WatchedSite, folder: Path) -> WatchedSite:
    placed: dict[str, object] = {
        key: [_placed(each, folder) for each in getattr(site, key)] for key in ("paths", "ais")
    }
    if isinstance(site.sensitivity, str):
        placed["sensitivity"] = _placed(site.sensitivity, folder)
    return site.model_copy(update=placed)


def _placed(address: str, folder: Path) -> str:
    return address if scheme_of(address) or not address else str(folder / as_path(address))
