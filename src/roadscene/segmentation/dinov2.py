"""The `accurate` network: DINOv2 from the hub, adapted by low-rank updates, under a small convolutional head."""

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils import parametrize

from roadscene.models.layers import conv, doubled, download_error

BACKBONE = "facebook/dinov2-small"
PATCH = 14
_RANK = 24
_TAPPED_LAYERS = (3, 6, 9, 12)


class _LowRankUpdate(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(_RANK, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, _RANK))

    def forward(self, weight: Tensor) -> Tensor:
        return torch.addmm(weight, self.up, self.down, alpha=0.25)


class Dinov2Segmenter(nn.Module):
    """[batch, 3, height, width] to logits at four times the patches' resolution. Sides are multiples of PATCH."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        transformers.logging.disable_progress_bar()
        try:
            backbone = transformers.Dinov2Model.from_pretrained(BACKBONE, use_safetensors=True, dtype=torch.float32)
        except Exception as error:
            raise download_error(BACKBONE, error) from error
        # The updates are stored by position, and the backbone is no submodule, because its names change between
        # releases of transformers.
        linears = [layer for layer in backbone.requires_grad_(False).modules() if isinstance(layer, nn.Linear)]
        self.updates = nn.ModuleList(_LowRankUpdate(layer) for layer in linears)
        for layer, update in zip(linears, self.updates, strict=True):
            parametrize.register_parametrization(layer, "weight", update)
        self._backbone = (backbone,)
        self.coarse = nn.Sequential(conv(4 * backbone.config.hidden_size, 192, 1), nn.Dropout2d(0.1), conv(192, 96))
        self.middle = conv(96, 64)
        self.edges = nn.Sequential(conv(3, 24, stride=2), conv(24, 48, stride=2), conv(48, 64))
        self.fine = nn.Sequential(conv(64, 64), nn.Conv2d(64, classes, 1))

    def forward(self, images: Tensor) -> Tensor:
        backbone = self._backbone[0]
        if backbone.device != images.device:
            backbone.to(images.device)
        rows, columns = images.shape[2] // PATCH, images.shape[3] // PATCH
        hidden = backbone(images, output_hidden_states=True).hidden_states
        tokens = torch.cat([backbone.layernorm(hidden[layer][:, 1:]) for layer in _TAPPED_LAYERS], 2)
        features = doubled(self.middle(doubled(self.coarse(tokens.unflatten(1, (rows, columns)).permute(0, 3, 1, 2)))))
        edges = self.edges(nn.functional.interpolate(images, (16 * rows, 16 * columns), mode="bilinear"))
        logits: Tensor = self.fine(features + edges)
        return logits
