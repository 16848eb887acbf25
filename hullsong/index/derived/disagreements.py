"""Whether a passage sounds like another class of vessel than AIS declares."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from hullsong.index.clips.facts import ClipFacts
from hullsong.index.clips.labels import best_labels
from hullsong.taxonomy.sounds import vessel_class_of
from hullsong.taxonomy.vessels import SHIP_CLASSES, label_of

# One odd clip is to be expected in any passage.
_FEWEST_CLIPS, _LEAST_SHARE = 2, 2 / 3
_class_of = lru_cache(1024)(vessel_class_of)


def find_disagreement(
    clips: Sequence[ClipFacts], classifier_classes: Collection[str]
) -> tuple[str, list[int]] | None:
    """Return what the passage sounds like, and the ids of the clips that sound so.

    A clip has a vote if the vessel is alone in it, and a review or the classifier names a class.
    """
    known = {_class_of(name) for name in classifier_classes}.intersection(SHIP_CLASSES)
    votes, against = 0, []
    for clip in clips:
        labels, source = best_labels(clip.verdict, predicted=clip.predicted)
        named = [label for label in labels or () if _class_of(label) in SHIP_CLASSES]
        is_reviewers = source == "review" and clip.verdict.has_vessel
        declared = label_of(clip.contacts[0].type)
        # A class that is not among the choices is one that cannot be agreed with.
        choices = SHIP_CLASSES if is_reviewers else known
        if labels and named and len(clip.contacts) == 1 and declared in choices:
            votes += 1
            is_sure = is_reviewers or not (clip.prediction and clip.prediction.needs_review)
            if is_sure and declared not in map(_class_of, named):
                against.append((clip.row, named[0]))
    moments = {row.start_s for row, _ in against}  # Two channels hear one moment.
    if len(moments) < _FEWEST_CLIPS or len(against) < _LEAST_SHARE * votes:
        return None
    ((heard_as, _),) = Counter(label for _, label in against).most_common(1)
    return heard_as, sorted(row.id for row, _ in against)
