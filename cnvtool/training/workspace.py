"""The folder, device and processes of one training run."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import torch
from torch import distributed

from cnvtool.errors import UsageError
from cnvtool.locking import exclusive_folder, require_empty
from cnvtool.models.card import CARD_FILE
from cnvtool.models.runtime import choose_runtime
from cnvtool.training.checkpoints import History
from cnvtool.training.options import TrainOptions


@dataclass(frozen=True)
class Workspace:
    out: Path
    device: torch.device
    seed: int = 0
    threads: int = 1
    rank: int = 0
    processes: int = 1
    histories: dict[str, History] = field(default_factory=dict)

    def say(self, message: str) -> None:
        if self.rank == 0:
            print(message, file=sys.stderr, flush=True)

    @property
    def drawing_threads(self) -> int:
        """For making samples, which on a CPU would take cores from the network."""
        return 1 if self.device.type == "cpu" else self.threads

    @property
    def checkpoints(self) -> Path:
        return self.out / "checkpoints"


def _claim(space: Workspace, options: TrainOptions, data: object) -> None:
    """Accept an empty folder, or one that holds an unfinished run of this very training."""
    settings = asdict(options) | dict.fromkeys(("device", "threads", "about"))
    identity = hashlib.sha256(json.dumps([settings, data], default=str).encode()).hexdigest()
    marker = space.checkpoints / f"{identity}.run"
    if (space.out / CARD_FILE).exists():
        raise UsageError(f"{space.out} holds a finished model already: choose another --out.")
    if not marker.exists() and any(space.checkpoints.glob("*")):
        raise UsageError(f"{space.out} holds a run with other data or settings: choose another --out.")
    if not marker.exists():
        require_empty(space.out, space.checkpoints.name)
    space.checkpoints.mkdir(exist_ok=True)
    marker.touch()


@contextmanager
def open_workspace(out: Path, options: TrainOptions, data: object) -> Iterator[Workspace]:
    """Join the processes that torchrun started, if any. `data` identifies what is trained on."""
    runtime = choose_runtime(device=options.device, backend="torch", threads=options.threads)
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    threads = options.threads or max(1, runtime.threads // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    device = torch.device(runtime.device)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", device.index or 0)))
        torch.cuda.set_device(device)
    torch.set_num_threads(threads)
    cv2.setNumThreads(0)
    torch.manual_seed(options.seed)
    space = Workspace(out, device, options.seed, threads, rank, processes)
    with ExitStack() as stack:
        if rank == 0:
            stack.enter_context(exclusive_folder(out))
            _claim(space, options, data)
        if processes > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            stack.callback(distributed.destroy_process_group)
        yield space
        if rank == 0:
            shutil.rmtree(space.checkpoints)
