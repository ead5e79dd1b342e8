"""The training loop: schedule, mixed precision, several processes, checkpoints and logs."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter

from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import Scores
from roadscene.files import whole_file
from roadscene.kernels import usable_cores
from roadscene.models.layers import choose_device, load_own_state, mixed_precision, own_state
from roadscene.training.lesson import Lesson
from roadscene.training.settings import TrainSettings

log = logging.getLogger("roadscene")
LAST, BEST = "checkpoints/last.pt", "checkpoints/best.pt"
_WARM_UP = 0.04
_LOG_STEPS = 20


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_score: float | None = None
    best_scores: Scores = field(default_factory=dict)

    def share(self, settings: TrainSettings) -> float:
        return max(self.step / settings.steps, self.seconds / 60 / settings.minutes if settings.minutes else 0)


def rank() -> int:
    return int(os.environ.get("RANK", 0))


@contextmanager
def process_group(device_name: str) -> Iterator[torch.device]:
    """Join the other processes if torchrun started this one, and yield this process's device."""
    device = choose_device(device_name)
    if "RANK" not in os.environ:
        yield device
        return
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


class _Batches(Dataset[Sequence[Tensor]]):
    def __init__(self, lesson: Lesson, settings: TrainSettings) -> None:
        self._lesson, self._settings = lesson, settings

    def __getitem__(self, step: int) -> Sequence[Tensor]:
        random = np.random.default_rng([self._settings.seed, rank(), step])
        return self._lesson.batch(random, self._settings.batch_size, step / self._settings.steps)


def fit(
    lesson: Lesson, settings: TrainSettings, out: Path, device: torch.device, report: Callable[[float], None]
) -> Progress:
    """Go on from the last checkpoint in `out`, if any. The network ends with its best validated weights."""
    on_gpu = device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    network = lesson.network.to(device)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    peak_rate = settings.learning_rate or lesson.learning_rate
    groups = [
        {"params": [p for p in parameters if (p.ndim > 1) == decays], "weight_decay": 0.03 * decays}
        for decays in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, peak_rate, fused=on_gpu)
    progress = _restore(out / LAST, network, optimizer)
    shared = nn.parallel.DistributedDataParallel(network) if distributed.is_initialized() else network
    board = SummaryWriter(str(out / "tensorboard"), purge_step=progress.step + 1) if rank() == 0 else None
    workers = min(usable_cores() - 2, 12) if on_gpu and lesson.loads_in_workers else 0
    batches = DataLoader(
        _Batches(lesson, settings),
        batch_size=None,
        sampler=range(progress.step, settings.steps),
        num_workers=max(workers, 0),
        pin_memory=workers > 0,
        worker_init_fn=_one_thread,
    )

    started = time.monotonic() - progress.seconds
    for batch in batches:
        if (share := progress.share(settings)) >= 1:
            break
        for group in optimizer.param_groups:
            group["lr"] = (
                peak_rate * min((share + 1 / settings.steps) / _WARM_UP, 1) * (1 + math.cos(math.pi * share)) / 2
            )
        torch.manual_seed(int(np.random.SeedSequence([settings.seed, rank(), progress.step]).generate_state(1)[0]))
        with mixed_precision(device):
            loss = lesson.loss(shared.train(), [part.to(device, non_blocking=True) for part in batch])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 5.0)
        optimizer.step()
        progress.step, progress.seconds = progress.step + 1, _agreed(time.monotonic() - started, device)
        saving = progress.step % settings.checkpoint_steps == 0 or progress.share(settings) >= 1
        if saving or progress.step % _LOG_STEPS == 0:
            if not loss.isfinite():
                raise RoadsceneError(f"training diverged by step {progress.step}; lower --learning-rate")
            if board:
                board.add_scalar("loss", loss.item(), progress.step)
        if saving and board:
            _checkpoint(lesson, optimizer, progress, out, board)
            log.info(
                "Step %d, %.0f s: loss %.3f, best score %s",
                progress.step,
                progress.seconds,
                loss.item(),
                progress.best_score,
            )
        report(min(progress.share(settings), 1))

    if board:
        board.close()
        if progress.best_score is not None:
            _restore(out / BEST, network, optimizer)
    return progress


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)


def _agreed(seconds: float, device: torch.device) -> float:
    """All processes must stop at the same step, so they all use the first one's clock."""
    if not distributed.is_initialized():
        return seconds
    distributed.broadcast(clock := torch.tensor(seconds, device=device), 0)
    return clock.item()


def _checkpoint(
    lesson: Lesson, optimizer: torch.optim.Optimizer, progress: Progress, out: Path, board: SummaryWriter
) -> None:
    names = [LAST]
    lesson.network.eval()
    with torch.no_grad():
        validation = lesson.validate()
    if validation:
        board.add_scalar("validation/score", validation.score, progress.step)
        board.add_image("validation", validation.picture, progress.step, dataformats="HWC")
        if progress.best_score is None or validation.score > progress.best_score:
            progress.best_score, progress.best_scores, names = validation.score, validation.scores, [BEST, LAST]
    state = {"network": own_state(lesson.network), "optimizer": optimizer.state_dict(), "progress": asdict(progress)}
    for name in names:
        with whole_file(out / name) as partial, partial.open("wb") as file:
            torch.save({"format_version": 1, **state}, file)
    board.flush()


def _restore(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    if not path.is_file():
        return Progress()
    state = torch.load(path, "cpu", weights_only=True)
    load_own_state(network, state["network"])
    optimizer.load_state_dict(state["optimizer"])
    return Progress(**state["progress"])
