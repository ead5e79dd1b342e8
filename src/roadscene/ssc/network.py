"""The completion network: a 2D U-Net over pillars of 2 x 2 voxels, with height as channels."""

import torch
from torch import Tensor, nn

from roadscene.classes import VOXEL_CLASSES
from roadscene.grid import LAYERS
from roadscene.models.layers import Residual, conv, doubled, separable
from roadscene.ssc.evidence import PLANES

_WIDTHS = 64, 80, 112, 128


def by_pillar(voxels: Tensor) -> Tensor:
    """Turn [..., x, y, z] into [..., x / 2, y / 2, 4, z]."""
    return torch.unflatten(torch.unflatten(voxels, -2, (-1, 2)), -4, (-1, 2)).transpose(-4, -3).flatten(-3, -2)


def by_voxel(pillars: Tensor) -> Tensor:
    """Turn [x / 2, y / 2, 4 * z], as the network gives occupancy, into [x, y, z]."""
    return torch.unflatten(pillars, 2, (2, 2, LAYERS)).transpose(1, 2).flatten(0, 1).flatten(1, 2)


class PillarNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        a, b, c, d = _WIDTHS
        self.embed = nn.Linear(PLANES * LAYERS, a, bias=False)
        self.encoders = nn.ModuleList(
            [
                nn.Sequential(nn.BatchNorm2d(a), nn.ReLU(), Residual(separable(a, a))),
                nn.Sequential(conv(a, b, stride=2), Residual(conv(b, b))),
                nn.Sequential(conv(b, c, stride=2), Residual(conv(c, c), conv(c, c))),
                nn.Sequential(
                    conv(c, d, stride=2), Residual(conv(d, d), conv(d, d, dilation=2)), Residual(conv(d, d, dilation=4))
                ),
            ]
        )
        self.narrowers = nn.ModuleList([conv(d, c, 1), conv(c, b, 1), conv(b, a, 1)])
        self.decoders = nn.ModuleList([Residual(conv(c, c)), Residual(conv(b, b)), Residual(separable(a, a))])
        self.occupancy = nn.Linear(a, 4 * LAYERS)
        self.class_weights = nn.Parameter(torch.zeros(LAYERS, len(VOXEL_CLASSES) - 1, a))
        self.shared_class_weights = nn.Parameter(torch.zeros(len(VOXEL_CLASSES) - 1, a))
        nn.init.constant_(self.occupancy.bias, -2.0)

    def forward(self, pillars: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Take [batch, x, y, PLANES * LAYERS] `uint8`, with x and y multiples of 8.

        Returns occupancy logits [batch, x, y, 4 * LAYERS], features [batch, x, y, width] and class weights
        [LAYERS, 19, width]. The last two multiply to class logits, which are needed only where a voxel is occupied.
        """
        scales = [self.embed(pillars.to(self.embed.weight.dtype)).permute(0, 3, 1, 2)]
        for encoder in self.encoders:
            scales.append(encoder(scales[-1]))
        features = scales.pop()
        for narrower, decoder in zip(self.narrowers, self.decoders, strict=True):
            features = decoder(doubled(narrower(features), "nearest") + scales.pop())
        features = features.permute(0, 2, 3, 1)
        return self.occupancy(features), features, self.class_weights + self.shared_class_weights
