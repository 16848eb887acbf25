"""The paper's training loop: Adam, a tenth of the rate on a plateau, and early stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hullsong.bcnn.classes import targets_of
from hullsong.bcnn.likelihood import negative_log_likelihood
from hullsong.bcnn.networks import Network, build_network
from hullsong.bcnn.outputs import Outputs
from hullsong.bcnn.settings import Training
from hullsong.bcnn.torch_sampler import sample_logits
from hullsong.bcnn.training.inputs import Inputs
from hullsong.bcnn.training.metrics import macro_auc
from hullsong.datasets.examples import Example
from hullsong.errors import HullsongError
from hullsong.learning.balance import balanced_weights
from hullsong.learning.checkpoint import Best, Checkpoints, load_checkpoint, save_checkpoint
from hullsong.learning.device import best_device, mixed_precision
from hullsong.progress import OnProgress, Progress

_CHECKS = 20
# After _PLATEAU checks without a new best the rate falls, and after _PATIENCE training stops.
_PLATEAU, _PATIENCE = 5, 8
# The last steps are taken at a tenth of the rate, if no plateau has brought that about.
_SETTLING_SHARE = 0.2
_VALIDATION_BATCH = 64
_REHEARSED_SHARE = 0.2


@dataclass(frozen=True)
class Trainer:
    """`views` counts each recorded clip and its augmented copies."""

    settings: Training
    outputs: Outputs
    inputs: Inputs
    checkpoints: Checkpoints
    on_progress: OnProgress
    views: int = 1

    def train(
        self,
        train: Sequence[Example],
        validation: Sequence[Example],
        rehearsal: Sequence[Example] = (),
    ) -> tuple[Network, int]:
        """Return the network at its best on `validation`, and the step at which it was.

        `rehearsal` fills a fixed share of each batch. The same call after a stop goes on from the
        last checkpoint.
        """
        weights = _weights(train)
        if rehearsal:
            evenly = np.full(len(rehearsal), _REHEARSED_SHARE / len(rehearsal))
            train, weights = (
                [*train, *rehearsal],
                np.append((1 - _REHEARSED_SHARE) * weights, evenly),
            )
        self.inputs.prepare(
            [(e, view) for e in train for view in range(self._views_of(e))]
            + [(e, 0) for e in validation],
            self.on_progress,
        )
        trunk = self.inputs.trunk
        described = self.settings, self.outputs, trunk, self.views
        with (
            self.checkpoints.of_run(described, train, validation) as checkpoint,
            torch.random.fork_rng(devices=[]),
        ):
            torch.manual_seed(self.settings.seed)
            size = trunk.size if trunk else 0
            network = build_network(self.settings, len(self.outputs.classes), size)
            best = self._optimise(network.to(best_device()), train, weights, validation, checkpoint)
        network.load_state_dict(best.weights)
        return network.eval(), best.step

    def logits(self, network: Network, examples: Sequence[Example]) -> Tensor:
        """Return (clips, samples, classes)."""
        return torch.stack(
            [sample_logits(network, *self.inputs.get(e, 0), self.settings) for e in examples]
        )

    def _optimise(
        self,
        network: Network,
        train: Sequence[Example],
        weights: np.typing.NDArray[np.float64],
        validation: Sequence[Example],
        checkpoint: Path,
    ) -> Best:
        steps, check_every = self.settings.steps, math.ceil(self.settings.steps / _CHECKS)
        optimiser = torch.optim.Adam(network.parameter_groups())
        plateaus = torch.zeros(())
        others = dict(network.named_buffers()) | {"plateaus": plateaus}
        step, best = load_checkpoint(checkpoint, optimiser, others)
        targets = torch.from_numpy(targets_of(train, self.outputs))
        while step < steps and step - best.step < _PATIENCE * check_every:
            self.on_progress(Progress("Training", step, steps))
            rate_cuts = plateaus.item()
            if step >= (1 - _SETTLING_SHARE) * steps:
                rate_cuts = max(rate_cuts, 1)
            for group in optimiser.param_groups:
                group["lr"] = group["factor"] * self.settings.learning_rate / 10**rate_cuts
            optimiser.zero_grad()
            self._loss(network, train, targets, weights, step).backward()
            optimiser.step()
            step += 1
            if step % check_every == 0 or step == steps:
                if (score := self._validate(network, validation)) >= best.score:
                    state = {name: t.cpu().clone() for name, t in network.state_dict().items()}
                    best = Best(score, step, state)
                if step - best.step == _PLATEAU * check_every:
                    plateaus += 1
                save_checkpoint(checkpoint, step, best, optimiser, others)
        return best

    def _loss(
        self,
        network: Network,
        train: Sequence[Example],
        targets: Tensor,
        weights: np.typing.NDArray[np.float64],
        step: int,
    ) -> Tensor:
        # The step is the seed, so that a run that was stopped draws the same batches and noise.
        random = np.random.default_rng([self.settings.seed, step])
        torch.manual_seed(int(random.integers(2**31)))
        network.train().seed(int(random.integers(2**31)))
        rows = random.choice(len(train), self.settings.batch_size, p=weights).tolist()
        views = [(train[at], int(random.integers(self._views_of(train[at])))) for at in rows]
        # Under bfloat16, a CPU refuses to stack the float16 inputs.
        inputs = self.inputs.batch(views, network.device)
        with mixed_precision(network.device):
            logits = network(*inputs)
        fit = negative_log_likelihood(logits, targets[rows].to(network.device), self.outputs.head)
        if not (loss := fit.mean() + network.penalty(len(train))).isfinite():
            raise HullsongError("Training diverged: lower --learning-rate.")
        return loss

    @torch.no_grad()
    def _validate(self, network: Network, validation: Sequence[Example]) -> float:
        """Score by AUC. The loss would punish overconfidence, which calibration removes anyway."""
        network.eval().seed(None)
        views = [(example, 0) for example in validation]
        logits = [
            network(*self.inputs.batch(views[at : at + _VALIDATION_BATCH], network.device))[:, 0]
            for at in range(0, len(views), _VALIDATION_BATCH)
        ]
        # Apple's GPU has no float64.
        p = self.outputs.probabilities(torch.cat(logits).cpu().double().numpy())
        return float(np.nan_to_num(macro_auc(p, targets_of(validation, self.outputs))))

    def _views_of(self, example: Example) -> int:
        return 1 if example.is_scene else self.views


def _weights(examples: Sequence[Example]) -> np.typing.NDArray[np.float64]:
    """Weigh a class by the root of its size, so a rare one is drawn often but does not dominate."""
    rows = [at for at, example in enumerate(examples) for _ in example.subjects]
    choices = [(example, subject) for example in examples for subject in example.subjects]
    return np.bincount(rows, balanced_weights(choices, size_power=0.5)).astype(float)
