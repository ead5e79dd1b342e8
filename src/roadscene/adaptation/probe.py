"""Correcting a model's own labels without a better model.

A linear probe is fitted to them on features that never saw the model's training data: those of the ImageNet encoder
that `fast` starts from. It can follow the labels only where things that look alike are labelled alike, so it outvotes
the model's whims, such as a car in a shadow. It is then fitted again and again to the two opinions together.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.images import resize
from roadscene.models.card import Card
from roadscene.models.layers import mixed_precision
from roadscene.segmentation import inputs
from roadscene.segmentation.mobilenet import MobileNetDeepLab
from roadscene.training.segmentation import normalised

_IMAGENET, _ZOOM = Card(task="segmentation"), 1.3
_PIXELS = 400_000
_ROUNDS, _STEPS, _BATCH, _RATE = 16, 50, 2048, 0.01
_MODEL_WEIGHT, _SHARPNESS = 0.5, 2.0
_BALANCE, _RARE = 0.27, 1e-3  # Without weights for them, rare classes vanish round by round
_DROPPED, _DECAY = 0.3, 6e-4


class Probe:
    def __init__(self, opinions: Iterable[tuple[Array, Tensor]], count: int, device: torch.device) -> None:
        """Fit to so many RGB images, each with the model's [classes, rows, columns] log probabilities."""
        self._encoder, self._device = MobileNetDeepLab(3, 1), device
        self._encoder.load_pretrained()
        self._encoder.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        drawn = [self._some_pixels(*opinion, _PIXELS // count) for opinion in opinions]
        features, first = (torch.cat(parts) for parts in zip(*drawn, strict=True))
        some = features[:: len(features) // 20_000 + 1].float()
        self._mean, self._deviation = some.mean(0), some.std(0) + 1e-3
        self._linear = nn.Linear(features.shape[1], first.shape[1], device=device)
        self._fit(features, first)

    @torch.no_grad()
    def corrected(self, image: Array, logits: Tensor) -> Tensor:
        own = self._linear(self._standard(self._features(image))).permute(2, 0, 1)
        return _together(_resized(own, logits.shape[1:]).cpu(), logits)

    def _fit(self, features: Tensor, first: Tensor) -> None:
        with torch.no_grad():
            self._linear.weight.zero_()
            self._linear.bias.copy_((first.exp().mean(0) + 1e-4).log())
        optimizer = torch.optim.Adam([self._linear.bias])
        optimizer.add_param_group({"params": [self._linear.weight], "weight_decay": _DECAY})
        for done in range(_ROUNDS):
            rows = torch.randint(len(features), (_STEPS if done else 3 * _STEPS, _BATCH))
            with torch.no_grad():
                own = torch.stack([self._linear(self._standard(features[batch])) for batch in rows])
                targets = (_SHARPNESS * (_together(own, first[rows]) if done else first[rows])).softmax(2)
            weights = ((shares := targets.mean((0, 1))) + _RARE) ** -_BALANCE
            for step, (batch, target) in enumerate(zip(rows, targets, strict=True)):
                for group in optimizer.param_groups:
                    group["lr"] = _RATE * (1 - step / len(rows))
                kept = nn.functional.dropout(torch.ones_like(self._mean), _DROPPED)
                guess = self._linear(self._standard(features[batch]) * kept)
                optimizer.zero_grad()
                torch.autograd.backward(nn.functional.cross_entropy(guess, target, weights / (weights @ shares)))
                optimizer.step()

    def _some_pixels(self, image: Array, logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
        features = self._features(image)
        first = (_resized(logits.to(self._device).softmax(0), features.shape[:2]) + 1e-6).log()
        rows = torch.randperm(first[0].numel())[:count]
        return features.flatten(0, 1)[rows].half(), first.flatten(1).T[rows]

    @torch.no_grad()
    def _features(self, image: Array) -> Tensor:
        """Return [rows, columns, channels]: the encoder's last five stages, and where the pixel is."""
        resized = resize(image, inputs.working_size(_IMAGENET, image.shape[1], image.shape[0], _ZOOM))
        batch = normalised(torch.from_numpy(resized)[None].to(self._device), _IMAGENET)
        with mixed_precision(self._device):
            scales = self._encoder.encode(batch)[2:]
        size = scales[1].shape[2:]
        down, across = torch.meshgrid(*(torch.linspace(-1, 1, n, device=self._device) for n in size), indexing="ij")
        place = torch.stack([down, down * down, across.abs(), across.abs() * down], 2)
        return torch.cat([*(_resized(scale[0].float(), size).permute(1, 2, 0) for scale in scales), place], 2)

    def _standard(self, features: Tensor) -> Tensor:
        return (features - self._mean) / self._deviation


def _together(own: Tensor, models: Tensor) -> Tensor:
    return own + _MODEL_WEIGHT * models


def _resized(planes: Tensor, size: torch.Size) -> Tensor:
    resized: Tensor = nn.functional.interpolate(planes[None], size, mode="bilinear")[0]
    return resized
