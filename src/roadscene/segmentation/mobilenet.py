"""The `fast` network: MobileNetV2 under a DeepLabV3+ decoder, with a skip at every scale."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from roadscene.models.layers import Residual, conv, doubled, hub_weights, separable

BACKBONE = "timm/mobilenetv2_100.ra_in1k"
# Expansion, channels, blocks and stride of each stage. The seventh stage costs more than it gives.
_STAGES = (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2)


def _clipped(layer: nn.Sequential) -> nn.Sequential:
    layer[2] = nn.ReLU6()
    return layer


class _HalvingGradient(torch.autograd.Function):
    """The CPU's own gradient of a strided depthwise convolution would take a quarter of each training step."""

    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(features, weight)
        return nn.functional.conv2d(features, weight, None, 2, 1, groups=len(weight))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        features, weight = context.saved_tensors
        spread = torch.zeros_like(features)
        spread[..., ::2, ::2] = gradients[0]
        return (
            nn.functional.conv2d(spread, weight.flip(2, 3), None, 1, 1, groups=len(weight)),
            conv2d_weight(features, weight.shape, gradients[0], 2, 1, groups=len(weight)),
        )


class HalvingDepthwise(nn.Conv2d):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, 2, 1, groups=channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if input.requires_grad and input.device.type == "cpu":
            halved: Tensor = _HalvingGradient.apply(input, self.weight.to(input.dtype))  # type: ignore[no-untyped-call]
            return halved
        return super().forward(input)


def _inverted_residual(inputs: int, outputs: int, stride: int, expansion: int) -> nn.Module:
    hidden = inputs * expansion
    layers = [_clipped(conv(inputs, hidden, 1))] if expansion > 1 else []
    depthwise = _clipped(conv(hidden, hidden, groups=hidden))
    if stride == 2:
        depthwise[0] = HalvingDepthwise(hidden)
    layers += [depthwise, conv(hidden, outputs, 1, relu=False)]
    return (Residual if stride == 1 and inputs == outputs else nn.Sequential)(*layers)


class MobileNetDeepLab(nn.Module):
    """[batch, channels, height, width] to logits at a quarter of that size. Sides are multiples of 32."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.stem = _clipped(conv(channels, 32, stride=2))
        self.stages, inputs = nn.ModuleList(), 32
        for expansion, outputs, blocks, stride in _STAGES:
            rest = (_inverted_residual(outputs, outputs, 1, expansion) for _ in range(blocks - 1))
            self.stages.append(nn.Sequential(_inverted_residual(inputs, outputs, stride, expansion), *rest))
            inputs = outputs
        self.pyramid = nn.ModuleList([conv(160, 96, 1), separable(160, 96, 2), separable(160, 96, 4)])
        self.pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(160, 96, 1))
        self.merge = conv(3 * 96, 96, 1)
        self.skips = nn.ModuleList([conv(96, 96, 1), conv(32, 64, 1), conv(24, 32, 1)])
        self.decoders = nn.ModuleList(
            [
                nn.Sequential(separable(96, 96), separable(96, 64)),
                nn.Sequential(separable(64, 64), separable(64, 32)),
                nn.Sequential(separable(32, 32), nn.Conv2d(32, classes, 1)),
            ]
        )

    def encode(self, images: Tensor) -> list[Tensor]:
        """Return the output of the stem, and of each stage."""
        scales = [self.stem(images)]
        for stage in self.stages:
            scales.append(stage(scales[-1]))
        return scales

    def forward(self, images: Tensor) -> Tensor:
        scales = self.encode(images)
        features: Tensor = self.merge(torch.cat([branch(scales[6]) for branch in self.pyramid], 1)) + self.pooled(
            scales[6]
        )
        for skip, decoder, scale in zip(self.skips, self.decoders, (5, 3, 2), strict=True):
            features = decoder(doubled(features) + skip(scales[scale]))
        return features

    def load_pretrained(self) -> None:
        """Start the encoder from ImageNet weights. Channels beyond RGB start from the mean of those three."""
        published = hub_weights(BACKBONE)
        names = ["conv_stem", "bn1"]
        for stage, (expansion, _, blocks, _) in enumerate(_STAGES):
            parts = (
                ("conv_pw", "bn1", "conv_dw", "bn2", "conv_pwl", "bn3")
                if expansion > 1
                else ("conv_dw", "bn1", "conv_pw", "bn2")
            )
            names += [f"blocks.{stage}.{block}.{part}" for block in range(blocks) for part in parts]
        colour, channels = published["conv_stem.weight"], self.stem[0].in_channels
        depth = colour.sum(1, keepdim=True)
        published["conv_stem.weight"] = {1: depth, 3: colour, 4: torch.cat([colour, depth / 3], 1)}[channels]  # type: ignore[index]
        layers = [
            m for m in (*self.stem.modules(), *self.stages.modules()) if isinstance(m, nn.Conv2d | nn.BatchNorm2d)
        ]
        for name, layer in zip(names, layers, strict=True):
            layer.load_state_dict({key: published[f"{name}.{key}"] for key in layer.state_dict()})
