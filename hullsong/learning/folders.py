"""Read and write a trained model's folder: weights in safetensors, beside a JSON card."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from hullsong.errors import HullsongError

_CARD_FILE = "card.json"


class StoredCard(BaseModel):
    newest_format: ClassVar[int] = 1

    format: int = 1


Card = TypeVar("Card", bound=StoredCard)


def model_folders(parents: Iterable[Path]) -> dict[str, Path]:
    cards = (card for parent in parents for card in sorted(parent.glob(f"[!.]*/{_CARD_FILE}")))
    return {card.parent.name: card.parent for card in cards}


def how_to_fetch(parents: Sequence[Path]) -> str:
    """An archive's database may name a model that is only in another machine's folder.

    `parents` has the packaged models' folder, and then the archive's if there is one.
    """
    return "".join(f"copy its folder into {own} if another has it, or " for own in parents[1:])


def folders_without_cards(parent: Path) -> list[Path]:
    return [each for each in sorted(parent.glob("[!.]*/")) if not (each / _CARD_FILE).exists()]


def new_name(wanted: str | None, stem: str, names: Collection[str]) -> str:
    taken = {name.lower() for name in names}
    if wanted is None:
        return next(name for n in range(1, len(taken) + 2) if (name := f"{stem}-{n}") not in taken)
    if not re.fullmatch(r"\w[\w.-]{0,63}", wanted):
        raise HullsongError(f"{wanted!r} cannot name a model: use letters, digits and dashes.")
    if wanted.lower() in taken or re.fullmatch(r"none|(bcnn-)?starter(-\d+)?", wanted.lower()):
        raise HullsongError(
            f"The name {wanted} is taken, and models are never overwritten: choose another."
        )
    return wanted


def read_card(folder: Path, kind: type[Card]) -> Card:
    too_new = f"The model in {folder} is from a newer Hullsong: upgrade to use it."
    try:
        written = (folder / _CARD_FILE).read_bytes()
        if StoredCard.model_validate_json(written).format > kind.newest_format:
            raise HullsongError(too_new)
        return kind.model_validate_json(written)
    except (OSError, ValidationError) as error:
        if isinstance(error, ValidationError) and _names_only_unknown_options(error):
            raise HullsongError(too_new) from error
        raise HullsongError(f"The card in {folder} is missing or damaged: restore it.") from error


def _names_only_unknown_options(error: ValidationError) -> bool:
    return all(each["type"] == "extra_forbidden" for each in error.errors())


def read_weights_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _damaged(path) from error


def read_weights(path: Path) -> dict[str, NDArray[Any]]:
    try:
        return load(read_weights_bytes(path))
    except SafetensorError as error:
        raise _damaged(path) from error


def save_model(path: Path, card: StoredCard, weights: Mapping[str, NDArray[Any]]) -> None:
    """`path` is the weights' file."""
    path.parent.mkdir(parents=True)
    path.write_bytes(save({name: each.copy(order="C") for name, each in weights.items()}))
    path.with_name(_CARD_FILE).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _damaged(path: Path) -> HullsongError:
    return HullsongError(f"The weights in {path.parent} are missing or damaged: restore them.")
