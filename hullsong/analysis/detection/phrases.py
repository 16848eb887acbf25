"""What the search model can tell a detector: by a phrase, or by the name that its examples fit."""

from functools import lru_cache

import numpy as np

from hullsong.clapp.catalogue import STARTER, STARTERS, Catalogue, Model
from hullsong.clapp.encoder import Encoder, Vectors
from hullsong.detectors.learning import Phrase, likeliest_name
from hullsong.detectors.probe import linearised
from hullsong.detectors.templates import Floats
from hullsong.errors import HullsongError


def phrase_of(model: Model, text: str, background: Floats, is_guessed: bool = False) -> Phrase:
    encoder, matching = model.encoder(), model.matching
    if encoder.towers.state_width is None:
        raise HullsongError(f"With {model.backbone}, a detector needs examples, not --text.")
    vector = encoder.embed_phrases([text])
    slope, intercept = linearised(lambda each: encoder.project(list(each)) @ vector, background)
    return Phrase(
        matching.slope * slope, matching.slope * (intercept - matching.even_at), is_guessed
    )


def guessed_phrase(model: Model, examples: Floats, background: Floats) -> Phrase | None:
    """The starter has learned its sounds from far more than a few examples, if the trunk is its."""
    if model.backbone not in STARTERS:
        return None
    starter = Catalogue().find(STARTERS[model.backbone])
    if (encoder := starter.encoder()).trunk_identity != model.encoder().trunk_identity:
        return None
    names, vectors = known_names(encoder)
    cosines = (encoder.project(list(states)) @ vectors.T for states in (examples, background))
    return phrase_of(starter, names[likeliest_name(*cosines)], background, is_guessed=True)


@lru_cache(maxsize=1)
def known_names(encoder: Encoder) -> tuple[list[str], Vectors]:
    """Return the sounds that the starter was taught, and their (names, dimensions) unit vectors."""
    card = Catalogue().find(STARTER).card
    names = list(card.settings["names"]) if card else []
    vectors = encoder.towers.encode_text(names)
    return names, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
