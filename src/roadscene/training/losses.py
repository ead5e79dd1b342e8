"""Loss terms that several tasks share."""

from torch import Tensor


def missed_overlap(both: Tensor, true: Tensor, guessed: Tensor) -> Tensor:
    """Return 1 - mIoU from each class's soft areas, over the classes that the truth contains."""
    missed = 1 - both / (true + guessed - both + 1)
    return (missed * (true > 0)).sum() / ((true > 0).sum() + 1)
