"""Fetch pretrained weights once, then work offline."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import constants
from tokenizers import Tokenizer

from hullsong.errors import HullsongError


@dataclass(frozen=True)
class HubFile:
    """A file at a fixed commit. Once it is cached, no request is made for it."""

    repository: str
    revision: str
    name: str

    def fetch(self) -> Path:
        # The cache has a documented layout, and the hub's client is slow to import.
        folder = Path(constants.HF_HUB_CACHE, f"models--{self.repository.replace('/', '--')}")
        path = folder / "snapshots" / self.revision / self.name
        return path if path.is_file() else self._through_the_client()

    def _through_the_client(self) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        # A download makes a request of its own, for telemetry, even if it has nothing to fetch.
        cached = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        try:
            return Path(hf_hub_download(self.repository, self.name, revision=self.revision))
        except Exception as error:  # The hub client lets its HTTP library's errors through.
            raise HullsongError(
                f"Could not download {self.name} of {self.repository} ({type(error).__name__}): "
                "connect to huggingface.co once, or copy the Hugging Face cache from a machine "
                "that has it and point HF_HOME there."
            ) from error


_CLAP = ("laion/clap-htsat-fused", "365dea6ef167def6676140ed93bbc43f84dabb28")
CLAP_WEIGHTS = HubFile(*_CLAP, "model.safetensors")
CLAP_IDENTITY = "@".join(_CLAP)
MOSAIC_IDENTITY = f"{CLAP_IDENTITY}; mosaic 1"
_MOST_TOKENS = 77


def clap_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(HubFile(*_CLAP, "tokenizer.json").fetch()))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer
