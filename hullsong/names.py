"""When two names of a site or a vessel are the same name."""

import unicodedata


def name_key(name: str) -> str:
    """Names are the same if their keys are: case, outer spaces and Unicode form do not count."""
    return unicodedata.normalize("NFC", name.strip()).casefold()
