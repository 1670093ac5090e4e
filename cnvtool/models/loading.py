"""A model that is ready to run, on either back end."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from cnvtool.arrays import Floats
from cnvtool.models.registry import StoredModel, find_model
from cnvtool.models.runtime import Runtime, choose_runtime
from cnvtool.vocabulary import Task

Network: TypeAlias = Callable[..., list[Floats]]  # batched arrays in, batched arrays out; thread-safe

GPU_WORKERS = 32  # callers in flight, so that the GPU gets full batches while others decode
MODELS_KEPT = 4


class Model:
    """Safe to call from `workers` threads at once, which is how it reaches its full speed."""

    def __init__(self, stored: StoredModel, runtime: Runtime) -> None:
        if runtime.backend == "onnx":
            from cnvtool.models.onnx_backend import open_network
        else:
            from cnvtool.models.torch_backend import open_network
        self.stored, self.card, self.runtime = stored, stored.card, runtime
        self.workers = runtime.threads if runtime.device == "cpu" else max(GPU_WORKERS, runtime.threads)
        self.slots = threading.Semaphore(self.workers)  # so that volumes within a batch add no load
        self.networks = {name: open_network(stored, name, runtime) for name in self.card.architecture}


_loaded: dict[tuple[str, str, Path, Runtime], Model] = {}
_loading = threading.Lock()


def load_model(
    model: str | Path | None, task: Task, *, device: str = "auto", backend: str = "auto", threads: int | None = None
) -> Model:
    """Load a model by name or folder, once per process; None is the shipped one."""
    stored = find_model(model, task)
    runtime = choose_runtime(device=device, backend=backend, threads=threads)
    key = (stored.card.sha256, stored.card.name, stored.folder, runtime)
    with _loading:
        if key not in _loaded:
            _loaded[key] = Model(stored, runtime)
            if len(_loaded) > MODELS_KEPT:
                del _loaded[next(iter(_loaded))]
        return _loaded[key]
