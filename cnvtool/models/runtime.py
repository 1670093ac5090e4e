"""Choosing where a model runs."""

import ctypes
import math
import os
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from cnvtool.errors import ModelError, UsageError, require_torch_extra

_CPU_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # cgroup 2 and 1


@dataclass(frozen=True)
class Runtime:
    backend: str  # onnx or torch
    device: str
    threads: int


def usable_cpus(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use, given its affinity and its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _CPU_QUOTA_FILES:
        if (cgroup / names[0]).exists():
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            if quota.isdigit():
                count = min(count, math.ceil(int(quota) / int(period)))
    return count


@cache
def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _is_present(device: str) -> bool:
    # Importing torch takes seconds, so the driver is asked first.
    if not (sys.platform == "darwin" if device == "mps" else _has_cuda_driver()):
        return False
    import torch

    if device == "mps":
        return torch.backends.mps.is_available()
    return int(device.partition(":")[2] or 0) < torch.cuda.device_count()


def choose_runtime(*, device: str = "auto", backend: str = "auto", threads: int | None = None) -> Runtime:
    """Torch on a GPU where both are present, else ONNX Runtime on the CPU."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise UsageError(f"The device must be auto, cpu, cuda, cuda:N or mps, not '{device}'.")
    if backend not in ("auto", "onnx", "torch"):
        raise UsageError(f"The back end must be auto, onnx or torch, not '{backend}'.")
    if threads is not None and threads < 1:
        raise UsageError(f"The number of threads must be at least 1, not {threads}.")
    if backend == "torch":
        require_torch_extra("The torch back end")
    if device == "auto":
        candidates = ("cuda", "mps") if backend != "onnx" and find_spec("timm") else ()
        device = next(filter(_is_present, candidates), "cpu")
    elif device != "cpu":
        if backend == "onnx":
            raise UsageError(f"The onnx back end runs on the CPU only: leave it out to use {device}.")
        require_torch_extra(f"The device {device}")
        if not _is_present(device):
            raise ModelError(f"No {device} GPU is available on this machine: use --device cpu.")
    if backend == "auto":
        backend = "onnx" if device == "cpu" else "torch"
    return Runtime(backend, device, threads or usable_cpus())
