"""Keeping a network from learning one drive at the cost of all others."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

from roadscene.models.layers import own_state


@contextmanager
def taken_back(network: nn.Module, share: float) -> Iterator[None]:
    """After the block, move the weights this share of the way back to where they began."""
    original = {name: value.clone() for name, value in own_state(network).items() if value.is_floating_point()}
    yield
    learned = own_state(network)
    for name, value in original.items():
        learned[name].lerp_(value.to(learned[name].device), share)
