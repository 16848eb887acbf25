"""What a tuned model says about itself."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from hullsong.errors import HullsongError

CARD_FILE = "card.json"
_FORMAT = 1


class Card(BaseModel):
    """`learned_from` lists vessels and recordings, so that the model is never tested on them."""

    format: int = _FORMAT
    backbone: str
    backbone_identity: str
    base: str
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    data: str
    simulated: bool
    clips: int
    settings: dict[str, Any]
    steps_kept: int
    learned_from: list[str]


def read_card(folder: Path) -> Card:
    try:
        card = Card.model_validate_json((folder / CARD_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise HullsongError(f"The card in {folder} is missing or damaged: restore it.") from error
    if card.format > _FORMAT:
        raise HullsongError(f"The model in {folder} is from a newer Hullsong: upgrade to use it.")
    return card
