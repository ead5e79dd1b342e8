"""LMSCNet (Roldão, de Charette and Verroust-Blondet 2020): a 2D U-Net, with a 3D head at each of four scales.

Its layers keep the authors' names, so that their checkpoints load as they are.
"""

from collections.abc import Collection
from pathlib import Path

import torch
from torch import Tensor, nn

from roadscene.classes import VOXEL_CLASSES
from roadscene.errors import RoadsceneError
from roadscene.grid import LAYERS

SCALES = 1, 2, 4, 8
_HEAD_WIDTH, _DILATIONS = 8, (1, 2, 3)


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def _block(inputs: int, outputs: int, pooled: bool = True) -> nn.Sequential:
    return nn.Sequential(
        *[nn.MaxPool2d(2)] * pooled, _conv(inputs, outputs), nn.ReLU(), _conv(outputs, outputs), nn.ReLU()
    )


class _Head(nn.Module):
    """Takes channels back to height, and classifies through an atrous pyramid."""

    def __init__(self) -> None:
        super().__init__()
        self.conv0 = nn.Conv3d(1, _HEAD_WIDTH, 3, padding=1)
        self.conv1, self.conv2 = (
            nn.ModuleList(
                nn.Conv3d(_HEAD_WIDTH, _HEAD_WIDTH, 3, padding=rate, dilation=rate, bias=False) for rate in _DILATIONS
            )
            for _ in range(2)
        )
        self.bn1, self.bn2 = (nn.ModuleList(nn.BatchNorm3d(_HEAD_WIDTH) for _ in _DILATIONS) for _ in range(2))
        self.conv_classes = nn.Conv3d(_HEAD_WIDTH, len(VOXEL_CLASSES), 3, padding=1)

    def forward(self, plan: Tensor) -> Tensor:
        features = self.conv0(plan[:, None]).relu()
        branches = zip(self.conv1, self.bn1, self.conv2, self.bn2, strict=True)
        context = sum(bn2(conv2(bn1(conv1(features)).relu())) for conv1, bn1, conv2, bn2 in branches)
        logits: Tensor = self.conv_classes((features + context).relu())
        return logits


class LmscNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.Encoder_block1, self.Encoder_block2 = _block(LAYERS, 32, pooled=False), _block(32, 48)
        self.Encoder_block3, self.Encoder_block4 = _block(48, 64), _block(64, 80)
        self.conv_out_scale_1_8 = _conv(80, 4)
        self.deconv1_8 = nn.ConvTranspose2d(4, 4, 6, 2, 2)
        self.deconv_1_8__1_2, self.deconv_1_8__1_1 = nn.ConvTranspose2d(4, 4, 4, 4), nn.ConvTranspose2d(4, 4, 8, 8)
        self.conv1_4, self.conv_out_scale_1_4 = _conv(4 + 64, 64), _conv(64, 8)
        self.deconv1_4, self.deconv_1_4__1_1 = nn.ConvTranspose2d(8, 8, 6, 2, 2), nn.ConvTranspose2d(8, 8, 4, 4)
        self.conv1_2, self.conv_out_scale_1_2 = _conv(8 + 48 + 4, 48), _conv(48, 16)
        self.deconv1_2 = nn.ConvTranspose2d(16, 16, 6, 2, 2)
        self.conv1_1 = _conv(16 + 32 + 8 + 4, LAYERS)
        self.seg_head_1_8, self.seg_head_1_4, self.seg_head_1_2, self.seg_head_1_1 = (_Head() for _ in SCALES)

    def forward(self, occupancy: Tensor, scales: Collection[int] = (1,)) -> list[Tensor]:
        """Take [batch, z, x, y] occupancy. Return [batch, 20, z, x, y] logits for each scale asked for, finest first.

        Layers that only finer scales need are skipped.
        """
        full = self.Encoder_block1(occupancy)
        half = self.Encoder_block2(full)
        quarter = self.Encoder_block3(half)
        plans = {8: self.conv_out_scale_1_8(self.Encoder_block4(quarter))}
        if min(scales) <= 4:
            plans[4] = self.conv_out_scale_1_4(self.conv1_4(torch.cat([self.deconv1_8(plans[8]), quarter], 1)).relu())
        if min(scales) <= 2:
            joined = torch.cat([self.deconv1_4(plans[4]), half, self.deconv_1_8__1_2(plans[8])], 1)
            plans[2] = self.conv_out_scale_1_2(self.conv1_2(joined).relu())
        if min(scales) == 1:
            joined = torch.cat(
                [self.deconv1_2(plans[2]), full, self.deconv_1_4__1_1(plans[4]), self.deconv_1_8__1_1(plans[8])], 1
            )
            plans[1] = self.conv1_1(joined).relu()
        return [getattr(self, f"seg_head_1_{scale}")(plans[scale]) for scale in sorted(scales)]


def load_checkpoint(path: Path) -> LmscNet:
    """Load one of the authors' `.pth` files. Anything in it but tensors and plain values is refused, not run."""
    network = LmscNet()
    try:
        checkpoint = torch.load(path, "cpu", weights_only=True)
        network.load_state_dict(
            {name.removeprefix("module."): value for name, value in checkpoint.get("model", checkpoint).items()}
        )
    except Exception as error:  # Damage surfaces as any error of the unpickler
        raise RoadsceneError(
            f"{path} is damaged, or is not an LMSCNet checkpoint of plain tensors ({type(error).__name__})"
        ) from error
    return network.eval()
