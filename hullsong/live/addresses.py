"""Show an address without its secrets."""

import re

_URL = re.compile(r"(?i)\s*([a-z][a-z0-9+.-]+)://(.*)", re.DOTALL)


def scheme_of(address: str) -> str | None:
    """In lower case. A path has none."""
    return url[1].lower() if (url := _URL.match(address)) else None


def shown_feed(address: str) -> str:
    """Leave out a feed's user, password and query. A password may itself hold "/", "?" or "@"."""
    if not (url := _URL.match(address)):
        return address
    if re.search(r"^[^:@]*\?.*@", url[2]):  # This "@" is in the query.
        return f"{url[1].lower()}://{url[2].partition('?')[0]}"
    return f"{url[1].lower()}://{re.split('[?#]', url[2].rpartition('@')[2])[0].strip()}"


def shown_destination(url: str) -> str:
    """A webhook's path is often its secret, and some chat services put theirs where the host is."""
    scheme = scheme_of(url)
    if scheme in ("http", "https"):
        return "/".join(shown_feed(url).split("/")[:3]) + "/…"
    return f"{scheme}://…" if scheme else "…"
