"""Samples that are made once and kept on the device, where making one costs far more than learning from it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from cnvtool.simulation.fields import Rng
from cnvtool.training.feeding import Batch, Sample, pack, unpack
from cnvtool.training.workspace import Workspace

Draw: TypeAlias = Callable[[Rng], Sample]
Vary: TypeAlias = Callable[[Batch], Batch]

CHUNK = 64  # samples drawn together
GPU_SHARE = 0.6  # of its free memory, at most


def _compact(column: Tensor, peak: float | None) -> Tensor:
    if peak:
        return (column * (255 / peak)).round().clamp(0, 255).byte()
    return column.half() if column.ndim == 4 else column


def _room(batch: Batch) -> float:
    """For how many samples like these."""
    first, *_ = batch.values()
    if not first.is_cuda:
        return math.inf
    torch.cuda.empty_cache()
    return GPU_SHARE * torch.cuda.mem_get_info()[0] / sum(column[0].nbytes for column in batch.values())


@dataclass(frozen=True)
class Pool:
    columns: Batch
    peaks: Mapping[str, float]  # the highest value of each column that is kept in bytes
    vary: Vary  # makes each showing differ

    @classmethod
    def gather(cls, batches: Iterable[Batch], count: int, peaks: Mapping[str, float], vary: Vary) -> "Pool":
        """The first `count` samples, or as many as fit."""
        columns: Batch = {}
        filled = 0
        for batch in batches:
            kept = {name: _compact(column, peaks.get(name)) for name, column in batch.items()}
            if not columns:
                count = int(min(count, _room(kept)))
                columns = {name: column.new_empty((count, *column.shape[1:])) for name, column in kept.items()}
            end = min(filled + len(next(iter(kept.values()))), count)
            for name, column in kept.items():
                columns[name][filled:end] = column[: end - filled]
            if (filled := end) == count:
                break
        return cls({name: column[:filled] for name, column in columns.items()}, peaks, vary)

    @classmethod
    def drawn(cls, draw: Draw, count: int, peaks: Mapping[str, float], vary: Vary, space: Workspace) -> "Pool":
        space.say(f"Drawing {count:,} samples.")
        seeds = [(space.seed, index) for index in range(math.ceil(count / CHUNK))]
        return cls.gather(draw_batches(draw, CHUNK, seeds, space), count, peaks, vary)

    def take(self, size: int) -> Batch:
        first, *_ = self.columns.values()
        chosen = torch.randint(len(first), (size,), device=first.device)
        batch = {name: column[chosen].float() for name, column in self.columns.items()}
        return self.vary(batch | {name: batch[name] * (peak / 255) for name, peak in self.peaks.items()})


def draw_batches(source: Draw | Pool, size: int, seeds: Sequence[Sequence[int]], space: Workspace) -> Iterator[Batch]:
    """One for each seed. A pool follows torch's own seed instead."""
    if isinstance(source, Pool):
        return (source.take(size) for _ in seeds)

    def draw(seed: Sequence[int]) -> Batch:
        rng = np.random.default_rng(seed)
        return pack([source(rng) for _ in range(size)], space.device)

    return (unpack(batch, space.device) for batch in space.draw(draw, seeds))
