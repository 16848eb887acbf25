"""Cut heads and hidden units out of CLAP's audio trunk, and teach the rest to stand in for them.

The full trunk is the teacher, so no labels are needed. Only each sublayer's output layer changes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from hullsong.clapp.training.sublayers import Sublayer, run_chain
from hullsong.learning.device import mixed_precision
from hullsong.progress import OnProgress, Progress

Chain = list[Sublayer]

_CPU = torch.device("cpu")
_BATCH_CLIPS = 4
# Neighbouring tokens are alike, so a fit reads no more than this many of each clip.
_MOST_TOKENS = 512
# This share of the features' mean power is added to each, to steady the fits.
_RIDGE = 1e-4
_STEPS_A_SUBLAYER = 32


@dataclass(frozen=True)
class Cut:
    """The units that a sublayer keeps, and the error that the rest leave in the trunk's output."""

    units: Tensor
    error: float


def cuts_of(teacher: Chain, tokens: Tensor, trial_tokens: Tensor) -> list[list[Cut]]:
    """Return ever deeper cuts for each sublayer. Both inputs are the stem's, for different clips.

    A late sublayer makes the same error in all of a clip's tokens, so their mean hides less of it
    than the estimate supposes. Each sublayer's estimates are therefore scaled by one trial.
    """
    outputs = outputs_of(teacher, trial_tokens)
    deviation, scaled = outputs.std(dim=0), []
    statistics = zip(teacher, *_statistics(teacher, tokens, deviation), strict=True)
    for at, (sublayer, moments, sensitivity) in enumerate(statistics):
        cuts = list(_cuts(sublayer, moments, sensitivity))
        half = cuts[len(cuts) // 2]
        tried = [_best_without_the_rest(sublayer, half.units, moments), *teacher[at + 1 :]]
        error = float(((outputs_of(tried, trial_tokens) - outputs) / deviation).square().mean())
        scaled.append([Cut(each.units, each.error * error / half.error) for each in cuts])
        with mixed_precision(_CPU):
            trial_tokens = run_chain([sublayer], trial_tokens.float())
    return scaled


@torch.no_grad()
def outputs_of(chain: Chain, tokens: Tensor) -> Tensor:
    with mixed_precision(_CPU):
        return torch.cat([run_chain(chain, b.float()).mean(1) for b in tokens.split(_BATCH_CLIPS)])


def _statistics(
    teacher: Chain, tokens: Tensor, deviation: Tensor
) -> tuple[list[Tensor], list[Tensor]]:
    """Return each sublayer's second moments: of its features, and of the output's slope to it."""
    moments, sensitivities = ([torch.zeros(()) for _ in teacher] for _ in range(2))
    for batch in tokens.split(_BATCH_CLIPS):
        state, sums = batch.float().requires_grad_(), []
        with mixed_precision(_CPU):
            for at, sublayer in enumerate(teacher):
                features = sublayer.features(state)
                sums.append(state + sublayer.output(features))
                state = sublayer.after(sums[-1]).float()
                moments[at] = moments[at] + _moments(_with_ones(features.detach()))
        outputs = state.mean(dim=1) / deviation
        slopes = torch.autograd.grad((outputs * torch.randn_like(outputs)).sum(), sums)
        sensitivities = [s + _moments(each) for s, each in zip(sensitivities, slopes, strict=True)]
    return moments, sensitivities


def _best_without_the_rest(sublayer: Sublayer, units: Tensor, moments: Tensor) -> Sublayer:
    cut, moments = sublayer.keeping(units), _steadied(moments)
    rows = pad(cut.kept, (0, 1), value=len(sublayer.kept))
    weights = torch.linalg.solve(moments[rows][:, rows], moments[rows] @ _weights_of(sublayer))
    cut.output.weight.data, cut.output.bias.data = weights[:-1].T.float(), weights[-1].float()
    return cut


def _weights_of(sublayer: Sublayer) -> Tensor:
    """Return the output layer as (features and a 1, width)."""
    return torch.cat([sublayer.output.weight.T, sublayer.output.bias[None]]).double()


def _cuts(sublayer: Sublayer, moments: Tensor, sensitivity: Tensor) -> Iterator[Cut]:
    """Optimal brain surgeon (Hassibi and Stork 1993): drop the units that the rest best replace."""
    width, inverse = sublayer.unit_width, torch.linalg.inv(_steadied(moments))
    weights = _weights_of(sublayer) @ torch.linalg.cholesky(_steadied(sensitivity))
    units, error = torch.arange(len(sublayer.kept) // width), 0.0
    step = max(1, len(units) // _STEPS_A_SUBLAYER)
    yield Cut(units, error)
    while len(units) > step:
        rows = units[:, None] * width + torch.arange(width)
        own = torch.linalg.solve(inverse[rows[:, :, None], rows[:, None]], weights[rows])
        order = (own * weights[rows]).sum(dim=(1, 2)).argsort()
        gone, units = rows[order[:step]].flatten(), units[order[step:]].sort().values
        among_gone = torch.linalg.inv(inverse[gone][:, gone])
        error += float((among_gone @ weights[gone] * weights[gone]).sum())
        shares = inverse[:, gone] @ among_gone
        weights, inverse = weights - shares @ weights[gone], inverse - shares @ inverse[gone]
        yield Cut(units, error)


def cut_to(teacher: Chain, cuts: Sequence[Sequence[Cut]], kept_share: float) -> Chain:
    """Return the chain with the least error among those that take this share of the time."""

    def cost(kept: Sequence[Tensor]) -> float:
        return sum(each.unit_cost * len(units) for each, units in zip(teacher, kept, strict=True))

    budget = kept_share * cost([own[0].units for own in cuts])
    for price in np.geomspace(1e-15, 1e6, 2_000):
        chosen = [
            min(own, key=lambda cut: cut.error + price * each.unit_cost * len(cut.units)).units
            for each, own in zip(teacher, cuts, strict=True)
        ]
        if cost(chosen) <= budget:
            break
    return [each.keeping(units) for each, units in zip(teacher, chosen, strict=True)]


@torch.no_grad()
def refit(student: Chain, teacher: Chain, tokens: Tensor, on_progress: OnProgress) -> None:
    """Fit each output layer in turn by least squares, so that it also mends earlier errors."""
    ours, theirs = (list(tokens.split(_BATCH_CLIPS)) for _ in range(2))
    for number, (cut, full) in enumerate(zip(student, teacher, strict=True)):
        on_progress(Progress("Fitting", number, len(student)))
        features, moments, products = [], torch.zeros(()), torch.zeros(())
        for at, state in enumerate(ours):
            with mixed_precision(_CPU):
                theirs[at] = full(theirs[at].float()).half()
                features.append(cut.features(state.float()))
                error = theirs[at].float() - state - cut.output(features[at])
            rows = _some_tokens(torch.cat([_with_ones(features[at].float()), error], dim=2))
            both = rows[:, : len(cut.kept) + 1].T @ rows / len(rows)
            moments, products = moments + both[:, : len(both)], products + both[:, len(both) :]
        if _is_cut(cut, full):
            change = torch.linalg.solve(_steadied(moments), products.double()).float()
            cut.output.weight.data += change[:-1].T
            cut.output.bias.data += change[-1]
        with mixed_precision(_CPU):
            for at, state in enumerate(ours):
                ours[at] = cut.after(state.float() + cut.output(features[at])).half()
                theirs[at] = full.after(theirs[at].float()).half()


def cut_layers(student: Chain, teacher: Chain) -> dict[str, NDArray[Any]]:
    """Return what `hullsong.clapp.pruned` reads."""
    stored = {}
    for cut, full in zip(student, teacher, strict=True):
        if _is_cut(cut, full):
            stored[f"{cut.name}.is_kept"] = np.isin(full.kept, cut.kept)
            stored[f"{cut.name}.weight"] = cut.output.weight.half().contiguous().numpy()
            stored[f"{cut.name}.bias"] = cut.output.bias.numpy()
    return stored


def _is_cut(cut: Sublayer, full: Sublayer) -> bool:
    return len(cut.kept) < len(full.kept)


def _with_ones(features: Tensor) -> Tensor:
    return pad(features, (0, 1), value=1)


def _some_tokens(values: Tensor) -> Tensor:
    """Map (clips, tokens, width) to (rows, width)."""
    return values[:, torch.randperm(values.shape[1])[:_MOST_TOKENS]].flatten(0, 1)


def _moments(values: Tensor) -> Tensor:
    rows = _some_tokens(values).float()
    with torch.autocast("cpu", enabled=False):
        return rows.T @ rows / len(rows)


def _steadied(moments: Tensor) -> Tensor:
    return moments.double() + _RIDGE * moments.diagonal().mean() * torch.eye(len(moments))
