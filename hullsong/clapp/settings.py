"""The options for tuning an adapter."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from hullsong.checked import Checked

Loss = Literal["id", "sdm", "sdmrps"]
LOSSES: tuple[Loss, ...] = get_args(Loss)


class Tuning(Checked):
    """The defaults suit a few hours of audio on a laptop.

    LoRA goes on each tower's projection and its last `audio_blocks` or `text_blocks` blocks.
    """

    losses: Annotated[list[Loss], Field(min_length=1)] = list(LOSSES)
    caption_fields: list[Literal["type", "location", "speed", "time"]] = [
        "type",
        "location",
        "speed",
    ]
    steps: int = Field(default=400, ge=1)
    batch_size: int = Field(default=48, ge=2, le=4096)
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    rank: int = Field(default=16, ge=1, le=256)
    audio_blocks: int = Field(default=0, ge=0)
    text_blocks: int = Field(default=1, ge=0)
    # A clip's views are the clip itself and `views - 1` augmented copies.
    views: int = Field(default=4, ge=1, le=100)
    anchor_weight: float = Field(default=2.0, ge=0, le=1000)
    seed: int = Field(default=0, ge=0)
