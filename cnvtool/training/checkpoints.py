"""The state of a training stage on disk, without pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn


@dataclass
class History:
    """Losses per epoch."""

    training: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        return len(self.held_out) - 1 - self.held_out.index(min(self.held_out)) if self.held_out else 0


def save_checkpoint(
    path: Path, parts: dict[str, nn.Module], optimiser: torch.optim.Optimizer, history: History
) -> None:
    groups = {name: part.state_dict() for name, part in parts.items()} | optimiser.state_dict()["state"]
    tensors = {
        f"{group}/{key}": tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for group, state in groups.items()
        for key, tensor in state.items()
    }
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"history": json.dumps(asdict(history))})
    partial.replace(path)


def load_checkpoint(path: Path, parts: dict[str, nn.Module], optimiser: torch.optim.Optimizer) -> History:
    """Restore what `save_checkpoint` wrote; without a checkpoint nothing changes."""
    if not path.exists():
        return History()
    groups: dict[str, dict[str, torch.Tensor]] = {}
    with safe_open(path, "pt") as stored:
        history = History(**json.loads(stored.metadata()["history"]))
        for name in stored.keys():  # noqa: SIM118 (not a dict)
            group, key = name.split("/")
            groups.setdefault(group, {})[key] = stored.get_tensor(name)
    for name, part in parts.items():
        part.load_state_dict(groups.pop(name))
    # A fused optimiser walks memory in order, so its moments need their parameter's layout.
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    moments = {
        int(index): {
            key: torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
            for key, value in state.items()
        }
        for index, state in groups.items()
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return history
