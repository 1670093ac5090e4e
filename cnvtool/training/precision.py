"""Mixed precision, where the device gains from it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class _DepthwiseInFloat32(TorchFunctionMode):
    """On a CPU, the gradient of a depthwise convolution takes up to fifty times as long in bfloat16."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.conv2d and args[1].shape[1] < args[0].shape[1]:
            with torch.autocast("cpu", enabled=False):
                return func(args[0].float(), *args[1:], **(kwargs or {})).bfloat16()
        return func(*args, **(kwargs or {}))


def fast_type(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    if (dtype := fast_type(device)) == torch.float32:
        yield
        return
    with torch.autocast(device.type, dtype), _DepthwiseInFloat32() if device.type == "cpu" else nullcontext():
        yield
