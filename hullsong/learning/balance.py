"""How often each clip is drawn in training."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hullsong.datasets.examples import Example, Subject
from hullsong.datasets.splits import groups_of

# A class with fewer groups than this is drawn less often, or it would be learned by heart.
_ENOUGH_GROUPS = 8


def balanced_weights(
    choices: Sequence[tuple[Example, Subject]], size_power: float = 0
) -> np.typing.NDArray[np.float64]:
    """A class weighs its size to `size_power`. That is shared evenly between its scenes and its
    recordings, and in each of those among groups.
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
