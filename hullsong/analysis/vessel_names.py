"""Work out which vessel an MMSI or a name means."""

import re
from collections.abc import Sequence

from hullsong.checked import check_text
from hullsong.db import Session
from hullsong.db.vessel_lookup import passing_vessels
from hullsong.errors import HullsongError, NotFoundError
from hullsong.names import name_key, plain_name, similar_names
from hullsong.records.limits import MAX_NAME_CHARACTERS

_MMSI = re.compile(r"(?:mmsi:? ?)?(-?[0-9]{1,18})")
_MOST_LISTED = 10


class SharedNameError(HullsongError):
    def __init__(self, name: str, mmsis: Sequence[int]) -> None:
        super().__init__(name, mmsis)
        self.name, self.mmsis = name, list(mmsis)

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.mmsis[:_MOST_LISTED]))
        more = " and more" if self.mmsis[_MOST_LISTED:] else ""
        return (
            f"{len(self.mmsis):,} vessels are called {self.name}: give the MMSI of one "
            f"({listed}{more})."
        )


def find_mmsi(session: Session, typed: int | str) -> int:
    """A number is an MMSI if any passage has it, and else a name. Former names count too."""
    text = " ".join(str(typed).split())
    check_text(vessel=text)
    if not 0 < len(text) <= MAX_NAME_CHARACTERS:
        raise HullsongError(
            f"Give a vessel's MMSI, or its name in 1 to {MAX_NAME_CHARACTERS} characters."
        )
    vessels, number = passing_vessels(session), _MMSI.fullmatch(text.lower())
    if number and any(mmsi == int(number[1]) for mmsi, _ in vessels):
        return int(number[1])
    named = [(mmsi, name) for mmsi, name in vessels if name]
    for key in (name_key, plain_name):
        same = {mmsi: name for mmsi, name in named if key(text) and key(name) == key(text)}
        if len(same) > 1:
            raise SharedNameError(next(iter(same.values())), list(same))
        if same:
            return next(iter(same))
    if not vessels:
        raise NotFoundError(
            "The archive has no passages, as no vessel in AIS came near its recordings: add a log "
            "of their time with --ais."
        )
    similar = [] if number else similar_names(text, sorted({name for _, name in named}))
    remedy = f"try {' or '.join(similar)}" if similar else "check its MMSI or its name"
    raise NotFoundError(f"No passage with audio is by {text!r}: {remedy}.")
