"""Torch on any device. On a GPU, calls from many threads are gathered into half-precision batches."""

import queue
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import torch

from cnvtool.arrays import Floats
from cnvtool.models.registry import StoredModel
from cnvtool.models.runtime import Runtime
from cnvtool.networks.building import build_network

if TYPE_CHECKING:
    from cnvtool.models.loading import Network

LARGEST_BATCH = 128  # images; the paper's VGG16 still fits in 4 GB


def wrap_module(module: torch.nn.Module, device: torch.device) -> "Network":
    module = module.to(device).eval()
    on_cuda = device.type == "cuda"

    def send(array: Floats) -> torch.Tensor:
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        return (tensor.pin_memory() if on_cuda else tensor).to(device, non_blocking=on_cuda)

    def run(*inputs: Floats) -> list[Floats]:
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=on_cuda):
            return [output.float().cpu().numpy() for output in module(*map(send, inputs))]

    return run


class Batcher:
    """Runs whatever has been asked for while the previous batch ran, so decoding overlaps with the GPU."""

    def __init__(self, network: "Network") -> None:
        self._network = network
        self._waiting: queue.SimpleQueue[tuple[tuple[Floats, ...], Future[list[Floats]]]] = queue.SimpleQueue()
        self._runner = ThreadPoolExecutor(1)  # torch sets up its GPU kernels anew in each thread that runs them

    def _run_waiting(self) -> None:
        if self._waiting.empty():  # an earlier batch took this call along
            return
        calls = [self._waiting.get()]
        while not self._waiting.empty() and sum(len(inputs[0]) for inputs, _ in calls) < LARGEST_BATCH:
            calls.append(self._waiting.get())
        ends = np.cumsum([len(inputs[0]) for inputs, _ in calls])[:-1]
        try:
            outputs = self._network(*map(np.concatenate, zip(*(inputs for inputs, _ in calls), strict=True)))
            for (_, future), *parts in zip(calls, *(np.split(output, ends) for output in outputs), strict=True):
                future.set_result(parts)
        except BaseException as error:  # every caller in the batch must hear of it
            for _, future in calls:
                future.set_exception(error)

    def __call__(self, *inputs: Floats) -> list[Floats]:
        future: Future[list[Floats]] = Future()
        self._waiting.put((inputs, future))
        self._runner.submit(self._run_waiting)
        return future.result()


def open_network(stored: StoredModel, name: str, runtime: Runtime) -> "Network":
    module = build_network(stored.card.architecture[name], stored.read(f"{name}.safetensors"))
    network = wrap_module(module, torch.device(runtime.device))
    return network if runtime.device == "cpu" else Batcher(network)
