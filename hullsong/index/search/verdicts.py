"""How people's reviews outrank the model in a search by sound."""

from collections.abc import Callable
from dataclasses import dataclass

from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.index.clips.labels import Verdict, is_within, sound_name_of
from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.records.conditions import ANY_TYPE
from hullsong.taxonomy.sounds import NAMES, lineage, name_for
from hullsong.taxonomy.vessels import label_of

_Test = Callable[[Verdict], bool]


@dataclass(frozen=True)
class VerdictSplit:
    """The clips in which a reviewer heard what is asked for, and those that the model may rank."""

    says_so: Mask
    leaves_open: Mask


def split_by_verdict(table: ClipTable, sound: str, types: list[str]) -> VerdictSplit | None:
    """Returns None if no review bears on the search."""
    says_so, rules_out = _tests_for_types(types) if types else _tests_for_sound(sound.lower())
    evidence = table.evidence
    if not any(says_so(each.verdict) or rules_out(each.verdict) for each in evidence.values):
        return None
    return VerdictSplit(
        evidence.where(lambda each: says_so(each.verdict)),
        evidence.where(lambda each: not (says_so(each.verdict) or rules_out(each.verdict))),
    )


def may_hold(table: ClipTable, sound: str) -> Mask:
    """The clips from which no reviewer has said that the sound is absent."""
    _, rules_out = _tests_for_sound(sound.lower())
    return table.evidence.where(lambda each: not rules_out(each.verdict))


def _tests_for_types(types: list[str]) -> tuple[_Test, _Test]:
    """A review of a whole clip names every class of vessel in it, unless it is unsure."""
    names = [TYPE_UNCERTAIN if name == ANY_TYPE else name for name in types]
    classes = [TYPE_UNCERTAIN if name == ANY_TYPE else label_of(name) for name in types]

    def is_absent(verdict: Verdict) -> bool:
        return all(map(verdict.rules_out, names))

    def says_so(verdict: Verdict) -> bool:
        named = (is_within(label, each) for label in verdict.present for each in classes)
        return any(named) and not is_absent(verdict)

    def rules_out(verdict: Verdict) -> bool:
        return is_absent(verdict) or (verdict.is_whole and TYPE_UNCERTAIN not in verdict.present)

    return says_so, rules_out


def _tests_for_sound(sound: str) -> tuple[_Test, _Test]:
    """A review need not name every other sound, so only one that says "absent" rules it out."""
    named = (name for name, entry in NAMES.items() if sound in entry.phrases)
    asked = {name for name in (sound, name_for(sound), *named) if name}

    def says_so(verdict: Verdict) -> bool:
        return any(asked & {label, *lineage(sound_name_of(label))} for label in verdict.present)

    return says_so, lambda verdict: any(map(verdict.rules_out, asked))
