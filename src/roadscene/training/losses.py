"""Loss terms that several tasks share."""

import torch
from torch import Tensor, nn

from roadscene.classes import IGNORE


def missed_overlap(both: Tensor, true: Tensor, guessed: Tensor) -> Tensor:
    """Return 1 - mIoU from each class's soft areas, over the classes that the truth contains."""
    missed = 1 - both / (true + guessed - both + 1)
    return (missed * (true > 0)).sum() / ((true > 0).sum() + 1)


def segmentation_losses(logits: Tensor, labels: Tensor, class_weights: Tensor) -> tuple[Tensor, Tensor]:
    """Return each pixel's cross entropy, weighted so that they sum to a mean, and 1 - soft mIoU."""
    log_probabilities = nn.functional.interpolate(logits.float().contiguous(), labels.shape[1:], mode="bilinear")
    log_probabilities, known = log_probabilities.log_softmax(1), labels != IGNORE
    classes = labels.long() * known
    right, weights = log_probabilities.gather(1, classes[:, None])[:, 0], class_weights[classes] * known
    true, both = (
        torch.zeros_like(class_weights).index_add(0, classes.flatten(), part.flatten())
        for part in (known.float(), right.exp() * known)
    )
    guessed = (log_probabilities.exp() * known[:, None]).sum((0, 2, 3))
    return -right * weights / (weights.sum() + 1), missed_overlap(both, true, guessed)


def divergence(target: Tensor, mimic: Tensor) -> Tensor:
    """Return the mean KL(target || mimic) from logits whose second axis is the classes. Only the mimic learns."""
    logs = mimic.float().log_softmax(1), target.detach().float().log_softmax(1)
    return nn.functional.kl_div(*logs, reduction="none", log_target=True).sum(1).mean()
