"""ImageBind's audio and text towers, the CLAPP paper's backbone. Its weights are non-commercial.

Attention is made of plain linear layers, because peft silently ignores LoRA on the output
projection of torch's MultiheadAttention.
"""

import hashlib
import os
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from open_clip import tokenize
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from torchaudio.compliance import kaldi

from hullsong.audio.sound import Sound
from hullsong.clapp.backbones.base import INPUT_RMS, Backbone, Step
from hullsong.clapp.hub import HubFile
from hullsong.clapp.windowing import Windowing, spread_windows
from hullsong.errors import HullsongError

CHECKPOINT_VARIABLE = "HULLSONG_IMAGEBIND"
_ON_THE_HUB = HubFile("nielsr/imagebind-huge", "main", "model.safetensors")
_RATE_HZ, _WINDOW_S, _WINDOWS = 16_000, 2, 3
_BANDS, _FRAMES, _FILTERBANK_MEAN, _FILTERBANK_DEVIATION = 128, 204, -4.268, 9.138
_HEAD_WIDTH, _NORM_EPSILON = 64, 1e-6
# The checkpoint's names, and what they are called here.
_RENAMED = {
    "modality_preprocessors.audio.rgbt_stem.proj": "audio.patches",
    "modality_preprocessors.audio.rgbt_stem.norm_layer": "audio.patch_norm",
    "modality_preprocessors.audio.cls_token": "audio.class_token",
    "modality_preprocessors.audio.pos_embedding_helper.pos_embed": "audio.positions",
    "modality_trunks.audio": "audio",
    "modality_heads.audio.0": "audio.norm",
    "modality_heads.audio.2": "audio.projection",
    "modality_preprocessors.text.token_embedding": "text.tokens",
    "modality_preprocessors.text.pos_embed": "text.positions",
    "modality_trunks.text": "text",
    "modality_heads.text.proj.0": "text.norm",
    "modality_heads.text.proj.1": "text.projection",
}
_RENAMED_IN_BLOCKS = {"attn.in_proj_": "qkv.", "attn.": "", "mlp.fc1": "mlp.0", "mlp.fc2": "mlp.2"}


class _Block(nn.Module):
    """A pre-norm block. Audio blocks attend to a learned extra key and value; text is causal."""

    def __init__(self, width: int, is_audio: bool) -> None:
        super().__init__()
        self.norm_1, self.norm_2 = (
            nn.LayerNorm(width, _NORM_EPSILON),
            nn.LayerNorm(width, _NORM_EPSILON),
        )
        self.qkv, self.out_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.is_audio = is_audio
        if is_audio:
            self.bias_k, self.bias_v = (nn.Parameter(torch.empty(1, 1, width)) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        is_present = tokens.any(dim=-1, keepdim=True)
        query, key, value = self.qkv(self.norm_1(tokens)).chunk(3, dim=-1)
        if self.is_audio:
            key = torch.cat([key, self.bias_k.expand(len(key), -1, -1).to(key.dtype)], dim=1)
            value = torch.cat([value, self.bias_v.expand(len(key), -1, -1).to(key.dtype)], dim=1)
        query, key, value = (
            x.unflatten(-1, (-1, _HEAD_WIDTH)).transpose(1, 2) for x in (query, key, value)
        )
        attended = scaled_dot_product_attention(query, key, value, is_causal=not self.is_audio)
        tokens = tokens + self.out_proj(attended.transpose(1, 2).flatten(2))
        return (tokens + self.mlp(self.norm_2(tokens))) * is_present


class _Tower(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], name: str) -> None:
        super().__init__()
        dimensions, self.width = weights[f"{name}.projection.weight"].shape
        depth = sum(key.startswith(name) and key.endswith("qkv.weight") for key in weights)
        self.positions = nn.Parameter(torch.empty(weights[f"{name}.positions"].shape))
        self.blocks = nn.ModuleList(_Block(self.width, name == "audio") for _ in range(depth))
        self.norm = nn.LayerNorm(self.width, _NORM_EPSILON)
        self.projection = nn.Linear(self.width, dimensions, bias=False)

    def stem(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def summary(self, tokens: Tensor) -> Tensor:
        raise NotImplementedError

    def steps(self) -> list[Step]:
        *early, last = self.blocks
        return [
            Step(self.stem),
            *(Step(block, block) for block in early),
            Step(lambda tokens: self.norm(self.summary(last(tokens))), last),
            # The layer is looked up on each call, because LoRA replaces it.
            Step(lambda features: self.projection(features), self.projection),
        ]


class _AudioTower(_Tower):
    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__(weights, "audio")
        self.patches = nn.Conv2d(1, self.width, 16, stride=10, bias=False)
        self.patch_norm = nn.LayerNorm(self.width)
        self.class_token = nn.Parameter(torch.empty(1, 1, self.width))

    def stem(self, inputs: Tensor) -> Tensor:
        patches = self.patch_norm(self.patches(inputs[:, None]).flatten(2).mT)
        return (
            torch.cat([self.class_token.expand(len(patches), -1, -1), patches], dim=1)
            + self.positions
        )

    def summary(self, tokens: Tensor) -> Tensor:
        return tokens[:, 0]


class _TextTower(_Tower):
    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__(weights, "text")
        self.tokens = nn.Embedding(len(weights["text.tokens.weight"]), self.width)

    def stem(self, inputs: Tensor) -> Tensor:
        # The end-of-text token has the highest id, and under a causal mask nothing after it counts.
        ends = inputs.argmax(dim=1, keepdim=True)
        length = int(ends.max()) + 1
        is_word = torch.arange(length, device=inputs.device) <= ends
        return (self.tokens(inputs[:, :length]) + self.positions[:, :length]) * is_word[..., None]

    def summary(self, tokens: Tensor) -> Tensor:
        return tokens[torch.arange(len(tokens)), tokens.any(dim=-1).sum(dim=1) - 1]


class ImageBind(Backbone):
    """The front end covers up to 8 kHz, in three windows of 2 s spread over a clip."""

    logit_scale = 20.0
    windowing = Windowing(_WINDOW_S, fixed_count=_WINDOWS)

    def __init__(self, checkpoint: Mapping[str, Tensor]) -> None:
        super().__init__()
        weights = {
            name: tensor.float() for key, tensor in checkpoint.items() if (name := _own_name(key))
        }
        with torch.device("meta"):
            self.audio, self.text = _AudioTower(weights), _TextTower(weights)
        self.load_state_dict(weights, assign=True)
        self.audio_steps, self.text_steps = self.audio.steps(), self.text.steps()
        self.dimensions = self.audio.projection.out_features
        self.state_width = self.audio.width
        digest = hashlib.sha256()
        for name in sorted(weights):
            digest.update(weights[name].contiguous().numpy().data)
        self.identity = f"imagebind {digest.hexdigest()}; three windows at rms {INPUT_RMS}"

    def front_end(self, sound: Sound) -> Tensor:
        """Return (windows, 128 bands, 204 frames)."""
        samples = sound.levelled(INPUT_RMS).resampled(_RATE_HZ).samples
        return torch.stack(
            [
                _filterbank(w)
                for w in torch.from_numpy(spread_windows(samples, _WINDOW_S * _RATE_HZ, _WINDOWS))
            ]
        )

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        return tokenize(list(texts))


def load_imagebind() -> ImageBind:
    """Load the file that HULLSONG_IMAGEBIND names, or else the copy on the hub."""
    path = Path(os.environ.get(CHECKPOINT_VARIABLE) or _ON_THE_HUB.fetch())
    try:
        if path.suffix == ".safetensors":
            return ImageBind(load_file(path))
        # The official file is in torch's format. This mode reads tensors and runs no code.
        return ImageBind(torch.load(path, "cpu", weights_only=True, mmap=True))
    except (OSError, KeyError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        raise HullsongError(
            f"{path} is not an ImageBind checkpoint: set {CHECKPOINT_VARIABLE} to the path of "
            "imagebind_huge.pth."
        ) from error


def _filterbank(window: Tensor) -> Tensor:
    bands = kaldi.fbank(
        (window - window.mean())[None],
        htk_compat=True,
        sample_frequency=_RATE_HZ,
        window_type="hanning",
        num_mel_bins=_BANDS,
        dither=0.0,
    ).T
    return (pad(bands, (0, _FRAMES - bands.shape[1])) - _FILTERBANK_MEAN) / _FILTERBANK_DEVIATION


def _own_name(key: str) -> str | None:
    """Rename a checkpoint's key, or return None if it is no weight of these two towers."""
    for theirs, ours in _RENAMED.items():
        if key.startswith(theirs):
            name = ours + key.removeprefix(theirs)
            for old, new in _RENAMED_IN_BLOCKS.items():
                name = name.replace(old, new)
            return name
    return None
