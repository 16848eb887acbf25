"""Sort the clips that may answer a search by what vouches for them: a review, AIS, or nothing."""

from dataclasses import dataclass, replace

import numpy as np

from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.index.search import verdicts
from hullsong.index.search.filters import select_clips
from hullsong.lazy import lazy
from hullsong.records.conditions import Conditions


@dataclass(frozen=True)
class Candidates:
    """Masks over the clips. A clip is in at most one of `confirmed` and `unconfirmed`."""

    # A reviewer heard what was asked for. These may be in either of the others too.
    reviewed: Mask
    # AIS shows the vessels that were asked for.
    confirmed: Mask
    # They meet the conditions. Nothing was asked of AIS, or only a type was and AIS cannot speak.
    unconfirmed: Mask
    # Over the contacts: those of the vessels that were asked for. None if none were.
    contacts: Mask | None
    # Whether a review took out any clip that met the conditions.
    ruled_out: bool = False
    # Whether the clips that met the conditions were all left out for being silent.
    all_silent: bool = False

    @lazy
    def anywhere(self) -> Mask:
        return self.reviewed | self.confirmed | self.unconfirmed

    def without(self, absent: Mask) -> "Candidates":
        if not (absent & self.anywhere).any():
            return self
        kept = ~absent
        return replace(
            self,
            ruled_out=True,
            reviewed=self.reviewed & kept,
            confirmed=self.confirmed & kept,
            unconfirmed=self.unconfirmed & kept,
        )

    def without_silent(self, silent: Mask, keep_confirmed: bool) -> "Candidates":
        """AIS still shows a vessel when nothing was recorded, and a review always stands."""
        if not silent.any():
            return self
        confirmed = self.confirmed if keep_confirmed else self.confirmed & ~silent
        heard = replace(self, confirmed=confirmed, unconfirmed=self.unconfirmed & ~silent)
        return replace(heard, all_silent=bool(self.anywhere.any() and not heard.anywhere.any()))


def find_candidates(table: ClipTable, conditions: Conditions, sound: str | None) -> Candidates:
    """`sound` is the description, if the search has one."""
    found = _by_vessels(table, conditions)
    if not sound:
        return found
    said = verdicts.said_of_sound(table, sound)
    # A guess at the vessel stays a guess, whatever else a reviewer heard.
    vouched = found.reviewed | found.confirmed if conditions.types else found.anywhere
    unconfirmed = found.unconfirmed | (found.reviewed & ~found.confirmed)
    found = replace(found, reviewed=vouched & said.present, unconfirmed=unconfirmed)
    return found.without(said.absent)


def with_label(table: ClipTable, found: Candidates, text: str, where: Conditions) -> Candidates:
    """Add the clips reviewed as the very words searched for, if they meet `where`."""
    if not (labelled := verdicts.reviewed_as(table, text)).any():
        return found
    return replace(found, reviewed=found.reviewed | (labelled & _selected(table, where).anywhere))


def _by_vessels(table: ClipTable, conditions: Conditions) -> Candidates:
    """Reviews have a say unless the search asks for what only AIS knows, such as a speed."""
    found = _selected(table, conditions)
    if conditions.max_vessels == 0 and not conditions.types:
        said = verdicts.said_of_no_ship(table)
        others = conditions.model_copy(update={"max_vessels": None})
    elif conditions.types:
        said = verdicts.said_of_types(table, conditions.types)
        others = conditions.model_copy(update={"types": []})
        found = found.without(found.unconfirmed & verdicts.vessels_are_settled(table))
    elif conditions.heard_as:
        reviewed = found.anywhere & verdicts.reviewed_as(table, *conditions.heard_as)
        return replace(found, reviewed=reviewed)
    else:
        return found
    if not (said.present.any() or said.absent.any()):
        return found
    allowed = select_clips(table, others).open_to_sound
    if allowed is None:
        return found
    return replace(found, reviewed=allowed & said.present).without(said.absent)


def _selected(table: ClipTable, conditions: Conditions) -> Candidates:
    selection, none = select_clips(table, conditions), np.zeros(len(table), bool)
    return Candidates(
        reviewed=none,
        confirmed=none if selection.confirmed is None else selection.confirmed,
        unconfirmed=none if selection.open_to_sound is None else selection.open_to_sound,
        contacts=selection.contacts,
    )
