"""Choosing the GPU, without importing PyTorch where it is not wanted."""

from roadscene.errors import RoadsceneError, require_extra


def uses_cuda(device: str) -> bool:
    """Return whether the tasks are to run on the GPU, or refuse if they are and cannot."""
    if device != "cuda":
        return False
    for module in ("torch", "triton", "safetensors"):
        require_extra("cuda", module, "--device cuda")
    import torch

    from roadscene import gpu

    if gpu.DEVICE.type == "cuda" and not torch.cuda.is_available():
        raise RoadsceneError("--device cuda was given, and PyTorch finds no GPU")
    return True
