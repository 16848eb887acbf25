"""LAION's CLAP, as open_clip builds it."""

import warnings
from collections.abc import Sequence

import open_clip
import torch
from open_clip.audio.convert import load_hf_clap_state_dict
from open_clip.audio.dsp import log_mel_spectrogram
from open_clip.clap_model import CLAP
from tokenizers import Tokenizer
from torch import Tensor
from transformers.initialization import no_init_weights

from hullsong.audio.sound import Sound
from hullsong.clapp.backbone import INPUT_RMS, Backbone, spread_windows
from hullsong.clapp.hub import HubFile

ARCHITECTURE = "CLAP-HTSAT-tiny-Roberta-base-fused"
_CLAP = ("laion/clap-htsat-fused", "365dea6ef167def6676140ed93bbc43f84dabb28")
_WEIGHTS = HubFile(*_CLAP, "model.safetensors")
_TOKENIZER = HubFile(*_CLAP, "tokenizer.json")
_TEXT_CONFIG = HubFile(
    "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b", "config.json"
)
_MAX_TOKENS = 77
# Computed when the model is built, or part of the AudioSet tagging head, which is not used.
_NOT_IN_CHECKPOINT = ("attn_mask", "tscam_conv", "encoder.head")


class LaionClap(Backbone):
    """Hears 50 Hz to 14 kHz in windows of 10 s."""

    dimensions = 512
    identity = f"{_WEIGHTS.repository}@{_WEIGHTS.revision}; looped 10 s windows at rms {INPUT_RMS}"

    def __init__(self) -> None:
        super().__init__()
        model = _load_pretrained()
        self.audio, self.text = model.audio, model.text
        self.logit_scale = model.logit_scale.exp().item()
        self._tokenizer = Tokenizer.from_file(str(_TOKENIZER.fetch()))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding(pad_id=self.text.pad_id)

    def front_end(self, sound: Sound) -> Tensor:
        """(windows, 1001 frames, 64 bands) in decibels."""
        config = self.audio.cfg
        samples = sound.levelled(INPUT_RMS).resampled(config.sample_rate).samples
        return log_mel_spectrogram(
            spread_windows(samples, config.clip_samples),
            sample_rate=config.sample_rate,
            n_fft=config.window_size,
            hop_length=config.hop_size,
            n_mels=config.mel_bins,
            f_min=config.fmin,
            f_max=config.fmax,
        ).mT

    def encode_audio(self, windows: Tensor) -> Tensor:
        # The tower's own forward pass also runs the tagging head, and while training it marks a
        # random clip of each batch as long.
        trunk = self.audio.encoder
        normalised = trunk.bn0(windows[:, None].transpose(1, 3)).transpose(1, 3)
        tokens = trunk.patch_embed(trunk.reshape_wav2img(normalised), longer_idx=[])
        for stage in trunk.layers:
            tokens, _ = stage(tokens)
        return self.audio.proj(trunk.norm(tokens).mean(dim=1))

    def encode_text(self, texts: Sequence[str]) -> Tensor:
        ids = [encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))]
        return self.text(torch.tensor(ids, device=self.device))


def _load_pretrained() -> CLAP:
    weights = _WEIGHTS.fetch()
    config = open_clip.get_model_config(ARCHITECTURE)
    config["text_cfg"].update(
        hf_model_name=str(_TEXT_CONFIG.fetch().parent), hf_model_pretrained=False
    )
    with no_init_weights(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.meshgrid")
        model = CLAP(**config)
    loaded = model.load_state_dict(load_hf_clap_state_dict(weights), strict=False, assign=True)
    missing = [key for key in loaded.missing_keys if not any(n in key for n in _NOT_IN_CHECKPOINT)]
    if missing:
        raise RuntimeError(f"This version of open_clip leaves weights unloaded: {missing}")
    return model
