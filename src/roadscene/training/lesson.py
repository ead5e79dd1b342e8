"""What a task gives the trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from numpy.random import Generator
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.evaluation.metrics import Scores
from roadscene.models.card import Card


@dataclass(frozen=True)
class Validation:
    score: float
    """Higher is better."""
    scores: Scores
    picture: Array


class Lesson(Protocol):
    card: Card
    network: nn.Module
    learning_rate: float
    loads_in_workers: bool
    """Whether `batch` is work for the CPU, worth processes of its own beside a GPU."""

    def batch(self, random: Generator, size: int, share: float) -> Sequence[Tensor]:
        """Draw the batch at this share of the steps. It must depend on nothing else, or a resumed run would differ."""

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor: ...

    def validate(self) -> Validation | None:
        """Return None if no sample was held out."""

    def examples(self) -> Sequence[Array]:
        """Return inputs by which to quantise the network, if it is to run in 8 bits."""
        return ()
