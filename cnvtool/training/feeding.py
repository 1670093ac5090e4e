"""Making samples into batches, fast enough to keep a GPU busy."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from cnvtool.arrays import Floats
from cnvtool.parallel import Item, Result

Sample: TypeAlias = dict[str, Floats]
Batch: TypeAlias = dict[str, Tensor]

NICENESS = 5  # the process that drives the GPU comes first


def forked_map(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """Like `map`, in copies of this process, which share its data but not its interpreter lock."""
    loader: DataLoader[Any] = DataLoader(
        items,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=function,  # type: ignore[arg-type]
        num_workers=workers,
        multiprocessing_context="fork",
        worker_init_fn=_give_way,
        generator=torch.Generator(),  # else starting it would move the random state of the training
        pin_memory=torch.cuda.is_initialized(),
    )
    yield from loader


def _give_way(_: int) -> None:
    os.nice(NICENESS)


def pack(samples: Sequence[Sample], device: torch.device) -> Batch:
    """Stacked, on the way to `device`. One block of half precision is the quickest to send to a GPU."""
    stacked = {key: torch.from_numpy(np.stack([sample[key] for sample in samples])) for key in samples[0]}
    if device.type != "cuda":
        return stacked
    sizes = [each.numel() for each in stacked.values()]
    parts = torch.empty(sum(sizes), dtype=torch.float16).split(sizes)
    return {key: part.view(each.shape).copy_(each) for (key, each), part in zip(stacked.items(), parts, strict=True)}


def unpack(batch: Batch, device: torch.device) -> Batch:
    if device.type != "cuda":
        return {key: value.to(device, torch.float32) for key, value in batch.items()}
    return {key: value.to(device, non_blocking=True).float() for key, value in batch.items()}


def collate(samples: Sequence[Sample], device: torch.device) -> Batch:
    return unpack(pack(samples, device), device)
