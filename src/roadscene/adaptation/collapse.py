"""Telling, without labels, that self-training has gone wrong."""

import numpy as np

from roadscene.arrays import Array

_PRESENT = 0.003
_FLOODED, _LOST_AGREEMENT = 0.9, 0.1


def collapse(before: list[Array], after: list[Array], taught: list[Array]) -> str | None:
    """Compare the labels of the same images before and after with the teacher's. Returns what is wrong."""
    earlier, later, teacher = (np.concatenate([found.ravel() for found in run]) for run in (before, after, taught))
    was, now, told = (np.bincount(labels, minlength=256) / len(labels) for labels in (earlier, later, teacher))
    if now.max() > _FLOODED:
        return f"one class covers {now.max():.0%} of the pixels"
    if 2 * (left := np.count_nonzero(now > _PRESENT)) < (had := min((s > _PRESENT).sum() for s in (was, told))):
        return f"{left} of {had} classes are left"
    if np.mean(later == teacher) < np.mean(earlier == teacher) - _LOST_AGREEMENT:
        return "the model agrees with its teacher less than before"
    return None
