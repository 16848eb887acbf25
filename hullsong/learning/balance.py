"""Sampling weights that balance classes, and the vessels or recordings within them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hullsong.datasets.examples import Example, Subject
from hullsong.datasets.splits import groups_of

# A class with fewer groups than this is drawn less often, or the model would memorise it.
_ENOUGH_GROUPS = 8


def balanced_weights(
    choices: Sequence[tuple[Example, Subject]], size_power: float = 0
) -> np.typing.NDArray[np.float64]:
    """Return each choice's chance of being drawn.

    A class's weight is its size to the power `size_power`. That weight is shared between its
    scenes and its recordings, and within each of those evenly among groups.
    """
    tree: dict[str, dict[bool, dict[str, list[int]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    for at, (example, subject) in enumerate(choices):
        tree[subject.label][example.is_scene][subject.vessel or min(groups_of(example))].append(at)
    weights = np.zeros(len(choices))
    for origins in tree.values():
        shares = [min(1, len(groups) / _ENOUGH_GROUPS) ** 0.5 for groups in origins.values()]
        size = sum(len(members) for groups in origins.values() for members in groups.values())
        weight = max(shares) * size**size_power
        for groups, share in zip(origins.values(), shares, strict=True):
            for members in groups.values():
                weights[members] = weight * share / sum(shares) / len(groups) / len(members)
    return weights / weights.sum()
