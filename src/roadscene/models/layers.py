"""PyTorch pieces that the networks share. Only training and hub models import this."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from roadscene.arrays import Array
from roadscene.errors import RoadsceneError


def conv(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU() if relu else nn.Identity())


def separable(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, inputs, dilation=dilation, groups=inputs), conv(inputs, outputs, 1))


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + change


def doubled(features: Tensor, mode: str = "bilinear") -> Tensor:
    # Autocast would resample in single precision, and every layer after it would convert back.
    with torch.autocast(features.device.type, enabled=False):
        return nn.functional.interpolate(features, scale_factor=2.0, mode=mode)


def choose_device(device: str) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise RoadsceneError("--device cuda was given, and PyTorch finds no GPU")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware has it: GPUs, and recent CPUs, where it doubles the speed."""
    features = torch.cpu.get_capabilities()
    native = device.type == "cuda" or any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def download_error(name: str, error: Exception) -> RoadsceneError:
    reason = str(error).strip().partition("\n")[0]
    return RoadsceneError(f"cannot get {name} from Hugging Face; check its name and the network connection ({reason})")


def hub_weights(name: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download  # The `cuda` extra does without it

    try:
        return load_file(hf_hub_download(name, "model.safetensors"))
    except Exception as error:  # Its HTTP client's errors pass through
        raise download_error(name, error) from error


def own_state(network: nn.Module) -> dict[str, Tensor]:
    """Return the weights that a model folder holds: all but a frozen backbone's, which come from the hub."""
    frozen = {name for name, parameter in network.named_parameters() if not parameter.requires_grad}
    return {name: value for name, value in network.state_dict().items() if name not in frozen}


def load_own_state(network: nn.Module, source: Path | Mapping[str, Tensor]) -> None:
    try:
        state = load_file(source) if isinstance(source, Path) else source
        if state.keys() != own_state(network).keys():
            raise RuntimeError("its tensors are not this network's")
        network.load_state_dict(state, strict=False)
    except (OSError, SafetensorError, RuntimeError) as error:
        name = source if isinstance(source, Path) else "the checkpoint"
        raise RoadsceneError(f"cannot load {name}, which is missing or damaged: {error}") from error


class TorchNetwork:
    """Called as an `OnnxNetwork` is."""

    def __init__(self, network: nn.Module, threads: int, device: str) -> None:
        self._device = choose_device(device)
        self._network = network.to(self._device).eval()
        if threads:
            torch.set_num_threads(threads)

    @torch.no_grad()
    def __call__(self, batch: Array) -> list[Array]:
        outputs = self._network(torch.from_numpy(batch).to(self._device))
        return [output.contiguous().cpu().numpy() for output in (outputs if isinstance(outputs, list) else [outputs])]
