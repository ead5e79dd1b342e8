"""The `accurate` depth network, after Spaded (Jaritz et al. 2018): ordinary convolutions, and late fusion.

The image and the sparse depth have an encoder each, and meet only in the decoder. The network does not regress depth
outright: it weighs the first estimate at pixels near and far, and adds a small correction. So it moves edges and
replaces mismatches, and does not depend on the depths that it was trained on.
"""

import torch
from torch import Tensor, nn

from roadscene.depth.refinement import ESTIMATE, IMAGE_CHANNELS, STEREO
from roadscene.models.layers import Residual, conv, doubled

_IMAGE_WIDTHS, _DEPTH_WIDTHS, _DECODER_WIDTHS = (16, 32, 48, 64, 80), (32, 48, 64, 96, 112), (96, 64, 48, 32)
_REACH = 27
_OFFSETS = [(0, 0)] + [
    (y * step, x * step) for step in (2, 8, _REACH) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x
]


def _encoder(inputs: int, widths: tuple[int, ...]) -> nn.ModuleList:
    pairs = zip((inputs, *widths), widths, strict=False)
    return nn.ModuleList(
        nn.Sequential(conv(before, width, stride=2), Residual(conv(width, width))) for before, width in pairs
    )


class SpadedNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.image_encoder = _encoder(IMAGE_CHANNELS, _IMAGE_WIDTHS)
        self.depth_encoder = _encoder(ESTIMATE - IMAGE_CHANNELS, _DEPTH_WIDTHS)
        skips = [image + depth for image, depth in zip(_IMAGE_WIDTHS, _DEPTH_WIDTHS, strict=True)][::-1]
        self.join = nn.Sequential(conv(skips[0], 112, 1), Residual(conv(112, 112)))
        self.decoder = nn.ModuleList(
            nn.Sequential(conv(below + skip, width, 1), Residual(conv(width, width)))
            for below, skip, width in zip((112, *_DECODER_WIDTHS), skips[1:], _DECODER_WIDTHS, strict=False)
        )
        self.detail = nn.Conv2d(ESTIMATE, _DECODER_WIDTHS[-1], 3, padding=1)
        self.head = nn.Conv2d(_DECODER_WIDTHS[-1], len(_OFFSETS) + 3, 1)
        with torch.no_grad():
            self.head.weight.mul_(0.1)
            assert self.head.bias is not None
            self.head.bias.zero_()[0] = 5.0  # It starts as the first estimate

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Take [batch, CHANNELS, height, width], in multiples of 32. Return disparity and its likely error."""
        image, depth, skips = inputs[:, :IMAGE_CHANNELS], inputs[:, IMAGE_CHANNELS:ESTIMATE], []
        for image_stage, depth_stage in zip(self.image_encoder, self.depth_encoder, strict=True):
            image, depth = image_stage(image), depth_stage(depth)
            skips.append(torch.cat([image, depth], 1))
        features = self.join(skips.pop())
        for stage in self.decoder:
            features = stage(torch.cat([doubled(features, "nearest"), skips.pop()], 1))
        outputs = self.head((doubled(features) + self.detail(inputs[:, :ESTIMATE])).relu()).float().contiguous()

        height, width = inputs.shape[2:]
        padded = nn.functional.pad(inputs[:, ESTIMATE : ESTIMATE + 1].contiguous(), [_REACH] * 4, mode="replicate")
        near = [padded[:, :, _REACH + y : _REACH + y + height, _REACH + x : _REACH + x + width] for y, x in _OFFSETS]
        candidates = torch.cat([*near, inputs[:, STEREO : STEREO + 1].contiguous()], 1)
        weights = outputs[:, :-2].clamp(-30, 30).exp()  # ONNX Runtime's softmax over channels is ten times slower
        disparity = (weights * candidates).sum(1) / weights.sum(1) + 0.25 * outputs[:, -2]
        return disparity, nn.functional.softplus(outputs[:, -1]) + 0.02
