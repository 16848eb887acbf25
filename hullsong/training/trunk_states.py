"""The audio tower's output for labelled clips: from the archive if it is there, else computed."""

from pathlib import Path

import numpy as np
import torch

from hullsong.audio.sound import Sound
from hullsong.bcnn.card import Trunk
from hullsong.bcnn.training.inputs import Embeddings
from hullsong.clapp.catalogue import Catalogue
from hullsong.clapp.encoder import mean_state
from hullsong.datasets.examples import Example
from hullsong.db.clip_store import with_ids
from hullsong.db.database import Database
from hullsong.db.state_store import load_states
from hullsong.learning.clip_cache import ClipCache


def describe_trunk(backbone: str) -> Trunk:
    encoding = (
        Catalogue().find(backbone).encoder().encode_audio(Sound(np.zeros(8000, np.float32), 8000))
    )
    return Trunk(backbone=backbone, identity=encoding.trunk_identity, size=len(encoding.state))


def embeddings_from(trunk: Trunk, work: Path, database: Database | None = None) -> Embeddings:
    """The tower runs as it does for indexing, so training sees what an archive will hold."""

    def encode(sound: Sound) -> torch.Tensor:
        encoding = Catalogue().find(trunk.backbone).encoder().encode_audio(sound)
        return torch.from_numpy(encoding.states)

    computed = ClipCache(work / "features", f"{trunk.identity} as indexed", encode)

    def state_of(example: Example, view: int) -> torch.Tensor:
        if database and example.clip_id and not view:
            with database.reading() as session:
                for *_, flat in load_states(session, trunk.identity, with_ids([example.clip_id])):
                    return torch.from_numpy(mean_state(flat.reshape(-1, trunk.size)))
        return torch.from_numpy(mean_state(computed.get(example, view).numpy()))

    return Embeddings(trunk, state_of)
