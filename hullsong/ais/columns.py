"""Find an AIS table's columns by their usual names."""

import re
from collections.abc import Mapping, Sequence

from hullsong.ais.dates import require_utc_header
from hullsong.ais.reading import NotAisError
from hullsong.errors import HullsongError
from hullsong.headers import match_columns, plain

_USUAL_NAMES = {
    "mmsi": "mmsi userid mmsinumber mmsino sourcemmsi ssvid",
    "time": "basedatetime timestamp datetimeutc timestamputc datetime msgtime aistimestamp "
    "positiontimestamp timeutc utctime tstamp time utc epoch unixtime received",
    "date": "date dateutc",
    "lat": "lat latitude latdeg latitudedeg y",
    "lon": "lon longitude long lng londeg longitudedeg x",
    "geometry": "geometry geom",
    "speed_kn": "sog speedoverground speedkn speedknots sogkn sogknots speed",
    "course_deg": "cog courseoverground coursedeg course",
    "name": "vesselname shipname name",
    "type": "vesseltype shiptype shipandcargotype typeofship aistype type",
    "length_m": "length lengthm shiplength vessellength loa",
    "mobile": "typeofmobile mobiletype",
}
_NEEDED = ("mmsi", "time", "lat", "lon")
_DANISH_HEADER = {"timestamp", "typeofmobile", "mmsi", "latitude", "longitude"}


def is_danish(header: Sequence[str]) -> bool:
    return _DANISH_HEADER.issubset(map(plain, header))


def find_columns(header: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    """Each field's position in the header. `named` gives headers for fields, by hand."""
    if unknown := set(named) - set(_USUAL_NAMES):
        raise HullsongError(
            f"there is no AIS field {min(unknown)!r}: choose from {', '.join(_USUAL_NAMES)}"
        )
    found = match_columns(
        header, _USUAL_NAMES | {field: plain(name) for field, name in named.items()}
    )
    if "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    if "lat" in found and "lon" in found:
        found.pop("geometry", None)
    return found


def require_columns(header: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    found = find_columns(header, named)
    given = {*found, *(("lat", "lon") if "geometry" in found else ())}
    if missing := [field for field in dict.fromkeys([*_NEEDED, *named]) if field not in given]:
        raise NotAisError(
            f"it has no column for {' or '.join(missing)} among {', '.join(header)[:300]}: "
            f"name one with --column {missing[0]}=HEADER"
        )
    for field, position in found.items():
        if sum(plain(name) == plain(header[position]) for name in header) > 1:
            raise HullsongError(f"two columns could be its {field}: rename or remove one")
    if "speed_kn" in found and re.search(r"km/?h|m/s|mph", header[found["speed_kn"]].lower()):
        raise HullsongError(f"{header[found['speed_kn']]} is not in knots: convert it")
    require_utc_header(header[found["time"]])
    return found
