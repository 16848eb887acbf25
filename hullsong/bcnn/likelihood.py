"""Turn logits into a loss, for each head.

Targets are 1 or 0, or NaN where a clip holds a vessel that may or may not be of that class.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hullsong.bcnn.settings import HeadName


def negative_log_likelihood(logits: Tensor, targets: Tensor, head: HeadName) -> Tensor:
    """Map logits (clips, samples, classes) and targets (clips, classes) to (clips, samples)."""
    logits, targets = logits.float(), targets[:, None].expand_as(logits)
    if head == "multi-class":
        return logits.logsumexp(-1) - logits.masked_fill(targets == 0, -torch.inf).logsumexp(-1)
    is_known = ~targets.isnan()
    if head == "nested":
        is_known[..., :-1] &= targets[..., -1:] == 0
    each = binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return (each * is_known).sum(dim=-1)
