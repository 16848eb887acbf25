"""The models that an archive can use."""

from hullsong.clapp.catalogue import BACKBONES
from hullsong.errors import HullsongError
from hullsong.index.results import ModelInfo, ModelList
from hullsong.index.store import Store


def list_models(store: Store) -> ModelList:
    current = store.current_model_name()
    return ModelList(
        models=[
            ModelInfo(name=name, about=_about(store, name), in_use=name == current)
            for name in store.models.names()
        ]
    )


def _about(store: Store, name: str) -> str:
    try:
        card = store.models.find(name).card
    except HullsongError as error:
        return str(error)
    if card is None:
        return BACKBONES[name]
    data = card.data + " (wholly or partly simulated)" * card.simulated
    return f"{card.base}, tuned {card.created:%Y-%m-%d} on {card.clips:,} clips of {data}"
