"""Prune CLAP's audio tower: python scripts/prune_tower.py SAMPLES OUT.safetensors

Only wholly synthetic scenes are used, so every real recording can test the result.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from hullsong.clapp.backbones.laion import MosaicClap
from hullsong.clapp.training.pruning import cut_layers, cut_to, cuts_of, refit
from hullsong.clapp.training.sublayers import sublayers_of
from hullsong.cli.progress import showing_progress
from hullsong.datasets.starter_samples import read_samples
from hullsong.datasets.starter_scenes import sites_in, starter_clips

KEPT_SHARE = 0.42
_FITTED_CLIPS, _RANKING_CLIPS, _TRIAL_CLIPS = 800, 96, 32


def main(samples: Path, out: Path) -> None:
    if out.exists():
        raise SystemExit(f"{out} exists, and archives may depend on it: choose a new name.")
    torch.manual_seed(0)
    backbone = MosaicClap().eval().requires_grad_(False)
    clips = starter_clips(read_samples(samples.resolve()))
    shuffled = (clips[at] for at in np.random.default_rng(0).permutation(len(clips)))
    scenes = [clip for clip in shuffled if not sites_in(clip)][:_FITTED_CLIPS]
    stem, teacher = backbone.audio_steps[0].run, sublayers_of(backbone)
    tokens = torch.cat([stem(backbone.front_end(scene.load())).half() for scene in scenes])
    cuts = cuts_of(teacher, tokens[:_RANKING_CLIPS], tokens[_RANKING_CLIPS:][:_TRIAL_CLIPS])
    student = cut_to(teacher, cuts, KEPT_SHARE)
    with showing_progress() as on_progress:
        refit(student, teacher, tokens, on_progress)
    save_file(cut_layers(student, teacher), out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
