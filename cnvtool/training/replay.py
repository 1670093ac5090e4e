"""Running a training step as one CUDA graph, since launching a small network's kernels takes longer than they run."""

from collections.abc import Callable

import torch
from torch import Tensor

from cnvtool.training.feeding import Batch

REHEARSALS = 3  # torch chooses and loads its kernels in these, which it cannot do while recording


def replayed(step: Callable[[Batch], Tensor]) -> Callable[[Batch], Tensor]:
    """`step` is recorded at its first call. It must keep its shapes, and take every decision on the GPU."""
    graph = torch.cuda.CUDAGraph()
    inputs: Batch = {}
    outputs: list[Tensor] = []

    def record(batch: Batch) -> None:
        inputs.update({name: column.clone() for name, column in batch.items()})
        aside = torch.cuda.Stream()
        aside.wait_stream(torch.cuda.current_stream())
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            with torch.cuda.stream(aside):
                for _ in range(REHEARSALS):
                    step(inputs)
            with torch.cuda.graph(graph, stream=aside, capture_error_mode="thread_local"):
                outputs.append(step(inputs))

    def run(batch: Batch) -> Tensor:
        if not outputs:
            record(batch)
        for name, column in batch.items():
            inputs[name].copy_(column)
        graph.replay()
        return outputs[0]

    return run
