"""What people's reviews say of the thing that a search asks for."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.db import clip_store
from hullsong.index.clips.facts import ClipFacts, load_facts
from hullsong.index.clips.labels import Verdict, is_within, plain, sounds_in
from hullsong.index.derived.clip_table import ClipTable, Mask, Rows
from hullsong.records.conditions import ANY_TYPE
from hullsong.taxonomy.aliases import spelt_out
from hullsong.taxonomy.sounds import NAMES, VESSEL, lineage, names_in, names_true_of
from hullsong.taxonomy.vessels import NO_SHIP, TYPES, label_of
from hullsong.taxonomy.wording import is_doubtful


@dataclass(frozen=True)
class Said:
    """The clips in which a reviewer has the thing present, and those that have it absent."""

    present: Mask
    absent: Mask


def reviewed_as(table: ClipTable, *texts: str) -> Mask:
    """The clips that were given these very words, however a sentence of them would be read."""
    labels = list(map(plain, texts))
    return table.where_verdict(lambda verdict: any(label in verdict.present for label in labels))


def said_of_sound(table: ClipTable, sound: str) -> Said:
    """A review need not name every other sound, so only one that says "absent" rules it out."""
    sound = plain(sound)
    synonyms = {sound, *(name for name, entry in NAMES.items() if sound in entry.phrases)}
    names = names_in(spelt_out(sound))
    # Beside another sound, a vessel is a condition on AIS.
    names = [name for name in names if VESSEL not in lineage(name)] or names

    def is_present(verdict: Verdict) -> bool:
        named = (name for label in verdict.present for name in sounds_in(label))
        heard = {*verdict.present, *(each for name in named for each in names_true_of(name))}
        return bool(synonyms & heard or (names and heard.issuperset(names)))

    absent = table.where_verdict(lambda verdict: any(map(verdict.rules_out, {*synonyms, *names})))
    return Said(table.where_verdict(is_present) & ~absent, absent)


def said_of_no_ship(table: ClipTable) -> Said:
    return Said(
        present=table.where_verdict(lambda verdict: NO_SHIP in verdict.present),
        absent=table.where_verdict(lambda verdict: verdict.has_vessel),
    )


def said_of_types(table: ClipTable, types: list[str]) -> Said:
    names = [TYPE_UNCERTAIN if name == ANY_TYPE else name for name in types]
    classes = [TYPE_UNCERTAIN if name == ANY_TYPE else label_of(name) for name in types]
    absent = table.where_verdict(lambda v: NO_SHIP in v.present or all(map(v.rules_out, names)))
    present = ~absent & table.where_verdict(
        lambda v: any(is_within(label, each) for label in v.present for each in classes)
    )
    if ANY_TYPE not in types and present.any():
        present = table.derived(("reviewed", *types), lambda: _of_types(table, present, types))
    return Said(present, absent)


def vessels_are_settled(table: ClipTable) -> Mask:
    """A review of a whole clip names every class of vessel in it, unless it is unsure."""

    def is_unsure(label: str) -> bool:
        return sounds_in(label) == [VESSEL] or is_doubtful(label)

    return table.where_verdict(lambda v: v.is_whole and not any(map(is_unsure, v.present)))


def _of_types(table: ClipTable, of_class: Mask, types: list[str]) -> Mask:
    """A cargo ship is reviewed as "cargo or tanker", but is no answer to "tanker"."""

    def of_other_types(blocks: list[slice]) -> list[Rows]:
        rows = [np.flatnonzero(of_class[block]) for block in blocks]
        ids = [table.ids[block][own].tolist() for block, own in zip(blocks, rows, strict=True)]
        clips = load_facts(table.session, clip_store.with_ids(list(chain(*ids))), brief=True)
        others = {clip.row.id for clip in clips if _is_another_type(clip, types)}
        return [own[[id_ in others for id_ in its]] for own, its in zip(rows, ids, strict=True)]

    kept = of_class.copy()
    kept[np.concatenate(table.of_blocks(("other types", *types), of_other_types))] = False
    return kept


def _is_another_type(clip: ClipFacts, types: list[str]) -> bool:
    """By the reviewer's own words, or else by what AIS shows of the same class."""
    classes = set(map(label_of, types))
    latest = [review for review in clip.reviews if review.present][-1]
    typed = [name for words in latest.words or () for name in sounds_in(plain(words))]
    for known in (typed, clip.declared or []):
        if rivals := {name for name in known if name in TYPES and label_of(name) in classes}:
            return rivals.isdisjoint(types)
    return False
