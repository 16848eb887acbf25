"""Show an address without its secrets."""

import re

_URL = re.compile(r"(?i)\s*([a-z][a-z0-9+.-]+)://(.*)", re.DOTALL)
# What no user and password look like: a name with a dot or an address, or else one with a path.
_HOST = r"(?:(?:[\w-]+(?:\.[\w-]+)+|localhost|\[[\da-f:.]+\])(?::\d+)?(?=[/?#]|$)"
_HOST += r"|[\w-]+(?::\d+)?(?=/[^?#@]*\?[^@]*=))"
_WITHOUT_USER = re.compile(rf"(?i){_HOST}[^?#]*")
_BEFORE_QUERY = re.compile(rf"(?i)[^/?#]*@({_HOST}[^?#@]*)\?[^@]*=")


def scheme_of(address: str) -> str | None:
    """In lower case. A path has none."""
    return url[1].lower() if (url := _URL.match(address)) else None


def shown_feed(address: str) -> str:
    """Leave out a feed's user, password and query.

    A password may itself hold "/", "?" or "@", and a path or a query may hold "@".
    """
    if not (url := _URL.match(address)):
        return address
    rest = url[2].strip()
    if plain := _WITHOUT_USER.match(rest):
        place = plain[0]
    elif with_query := _BEFORE_QUERY.match(rest):
        place = with_query[1]
    else:
        place = re.split("[?#]", rest.rpartition("@")[2])[0]
    return f"{url[1].lower()}://{place.strip()}"


def shown_destination(url: str) -> str:
    """A webhook's path is often its secret, and some chat services put theirs where the host is."""
    if not (match := _URL.match(url)):
        return "…"
    scheme, (authority, *tail) = match[1].lower(), re.split("[/?#]", match[2].strip(), maxsplit=1)
    # After a ":" or an "@", a later "@" may be the end of a password.
    is_unclear = "@" in "".join(tail) and not re.fullmatch(r"[\w-]+(\.[\w-]+)+", authority)
    if scheme not in ("http", "https") or is_unclear:
        return f"{scheme}://…"
    return f"{scheme}://{authority.rpartition('@')[2]}/…"
