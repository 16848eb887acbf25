"""LAION's CLAP, as open_clip builds it."""

import warnings
from collections.abc import Sequence
from typing import Any

import open_clip
import torch
from open_clip.audio.convert import load_hf_clap_state_dict
from open_clip.audio.dsp import log_mel_spectrogram
from open_clip.clap_model import CLAP
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers.initialization import no_init_weights

from hullsong.audio.sound import Sound
from hullsong.clapp.backbones.base import INPUT_RMS, Backbone, Step
from hullsong.clapp.backbones.mosaic import Prepared, mosaics
from hullsong.clapp.hub import CLAP_IDENTITY, CLAP_WEIGHTS, MOSAIC_IDENTITY, HubFile, clap_tokenizer
from hullsong.clapp.mosaic import analyses, mosaic, windows_of
from hullsong.clapp.pruned import PRUNED_IDENTITY, pruned_tensors
from hullsong.clapp.windowing import MOSAIC_WINDOWING, Windowing, spread_windows

ARCHITECTURE = "CLAP-HTSAT-tiny-Roberta-base-fused"
_TEXT_CONFIG = HubFile(
    "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b", "config.json"
)


class LaionClap(Backbone):
    """CLAP with its own front end, which covers 50 Hz to 14 kHz in windows of 10 s."""

    dimensions = 512
    identity = f"{CLAP_IDENTITY}; looped 10 s windows at rms {INPUT_RMS}"
    state_width = 768
    windowing = Windowing(10)

    def __init__(self) -> None:
        super().__init__()
        model = _load_pretrained()
        self.audio, self.text = model.audio, model.text
        self.audio_steps, self.text_steps = _audio_steps(self.audio), _text_steps(self.text)
        self.logit_scale = model.logit_scale.exp().item()
        self._tokenizer = clap_tokenizer()
        self._tokenizer.enable_padding(pad_id=self.text.pad_id)

    def front_end(self, sound: Sound) -> Tensor:
        """Return (windows, 1001 frames, 64 bands) in decibels."""
        config = self.audio.cfg
        samples = sound.levelled(INPUT_RMS).resampled(config.sample_rate).samples
        return log_mel_spectrogram(
            torch.from_numpy(spread_windows(samples, config.clip_samples)),
            sample_rate=config.sample_rate,
            n_fft=config.window_size,
            hop_length=config.hop_size,
            n_mels=config.mel_bins,
            f_min=config.fmin,
            f_max=config.fmax,
        ).mT

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        return torch.tensor([each.ids for each in self._tokenizer.encode_batch(list(texts))])


class MosaicClap(LaionClap):
    """The same weights behind the mosaic front end: 10 Hz to 14 kHz, and 30 s in one pass."""

    identity = MOSAIC_IDENTITY
    windowing = MOSAIC_WINDOWING

    def front_end(self, sound: Sound) -> Tensor:
        if self.device.type == "cuda":
            return self.finish(self.prepare(sound))
        return torch.from_numpy(mosaic(sound))

    def prepare(self, sound: Sound) -> Prepared:
        return [analyses(window) for window in windows_of(sound)]

    def finish(self, windows: Prepared) -> Tensor:
        return mosaics(windows, self.device)


class PrunedClap(MosaicClap):
    """torch still works out the heads and units that were cut, so this is no quicker there."""

    identity = PRUNED_IDENTITY

    def __init__(self) -> None:
        super().__init__()
        for name, values in pruned_tensors().items():
            self.get_parameter(name).data = torch.tensor(values)


def _audio_steps(tower: Any) -> list[Step]:
    """The steps avoid the tower's own forward pass, which also tags and is random in training."""
    trunk = tower.encoder

    def stem(windows: Tensor) -> Tensor:
        normalised = trunk.bn0(windows[:, None].transpose(1, 3)).transpose(1, 3)
        return trunk.patch_embed(trunk.reshape_wav2img(normalised), longer_idx=[])

    def step(stage: Any, block: Any) -> Step:
        def run(tokens: Tensor) -> Tensor:
            tokens, _ = block(tokens)
            if block is not stage.blocks[-1]:
                return tokens
            return stage.downsample(tokens) if stage.downsample else trunk.norm(tokens).mean(dim=1)

        return Step(run, block)

    blocks = [step(stage, block) for stage in trunk.layers for block in stage.blocks]
    return [Step(stem), *blocks, Step(tower.proj, tower.proj)]


def _text_steps(tower: Any) -> list[Step]:
    roberta = tower.transformer

    def stem(ids: Tensor) -> Tensor:
        return roberta.embeddings(input_ids=ids) * (ids != tower.pad_id)[..., None]

    def step(layer: Any) -> Step:
        def run(tokens: Tensor) -> Tensor:
            is_word = tokens.any(dim=-1)
            mask = is_word[:, None, None]
            if layer is not roberta.encoder.layer[-1]:
                return layer(tokens, attention_mask=mask) * is_word[..., None]
            # Only the first token is read from the last layer, which spares most of its work.
            attended = _attention_of_first_token(layer.attention, tokens, mask)
            return roberta.pooler(layer.feed_forward_chunk(attended))

        return Step(run, layer)

    return [Step(stem), *map(step, roberta.encoder.layer), Step(tower.proj, tower.proj)]


def _attention_of_first_token(attention: Any, tokens: Tensor, mask: Tensor) -> Tensor:
    """Map (texts, tokens, width) to (texts, 1, width)."""
    own, first = attention.self, tokens[:, :1]
    query, key, value = (
        each.unflatten(-1, (own.num_attention_heads, -1)).transpose(1, 2)
        for each in (own.query(first), own.key(tokens), own.value(tokens))
    )
    mixed = scaled_dot_product_attention(query, key, value, mask)
    return attention.output(mixed.transpose(1, 2).flatten(2), first)


def _load_pretrained() -> CLAP:
    weights = CLAP_WEIGHTS.fetch()
    config = open_clip.get_model_config(ARCHITECTURE)
    config["text_cfg"].update(
        hf_model_name=str(_TEXT_CONFIG.fetch().parent), hf_model_pretrained=False
    )
    with no_init_weights(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.meshgrid")
        model = CLAP(**config)
    del model.audio.encoder.head, model.audio.encoder.tscam_conv  # These only tag for AudioSet.
    loaded = model.load_state_dict(load_hf_clap_state_dict(weights), strict=False, assign=True)
    # The masks are computed when the model is built.
    if missing := [key for key in loaded.missing_keys if "attn_mask" not in key]:
        raise RuntimeError(f"This version of open_clip leaves weights unloaded: {missing}")
    return model
