"""The hash by which an archive knows the classifier that made its predictions.

Archives store it, so it must stay the same when the card gains a field.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from hullsong.bcnn.card import Card

# These parts of a card and their fields are always hashed, in this order. Never add to them.
_ALWAYS_HASHED = {
    "settings": (
        "network variant head classes embedding width time_pooling samples steps batch_size "
        "learning_rate seed"
    ).split(),
    "outputs": ["head", "classes", "vessel_classes"],
    "trunk": ["backbone", "identity", "size"],
    "calibration": ["scales", "shifts", "type_from", "review_above"],
}


def fingerprint_of(card: Card, weights_file: bytes) -> str:
    parts = {name: _hashed(getattr(card, name), names) for name, names in _ALWAYS_HASHED.items()}
    return hashlib.sha256(to_json(parts, inf_nan_mode="null") + weights_file).hexdigest()


def _hashed(part: BaseModel | None, always: Sequence[str]) -> dict[str, Any] | None:
    """Any other field counts only where it differs from its default.

    A stored card that lacks the field gets that default, and so keeps its fingerprint.
    """
    if part is None:
        return None
    values, changed = part.model_dump(), part.model_dump(exclude_defaults=True)
    return {name: values[name] for name in [*always, *sorted(changed.keys() - set(always))]}
