"""The one training loop: schedule, weight averaging, early stopping, checkpoints and several processes."""

import math
import sys
import zlib
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Generic, TypeAlias, TypeVar

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, distributed, nn

from cnvtool.arrays import Floats
from cnvtool.errors import CnvtoolError
from cnvtool.parallel import ordered_map
from cnvtool.simulation.fields import Rng
from cnvtool.training.checkpoints import History, load_checkpoint, save_checkpoint
from cnvtool.training.precision import fast_type, mixed_precision
from cnvtool.training.workspace import Workspace

Sample: TypeAlias = dict[str, Floats]
Batch: TypeAlias = dict[str, Tensor]
Net = TypeVar("Net", bound=nn.Module)

PLENTY = 2000  # images
WARM_UP_SHARE = 0.04
SHORTEST_WARM_UP = 20  # steps; Adam's first ones move every weight at the full rate, however small its gradient
GRADIENT_NORM_LIMIT = 5.0
HELD_OUT_BATCH = 16
START_SHARES = (0, 0.25, 0.5)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int
    samples: int  # per epoch
    batch_size: int
    learning_rate: float
    optimiser: str = "adamw"  # or sgd
    weight_decay: float = 0.05
    average_over: float = 0.0  # the share of all steps that the running mean of the weights looks back on
    patience: int | None = None  # epochs without gain before stopping at the best one; None keeps the last
    frozen_statistics: bool = False  # keep batch normalisation as it is, for small data sets

    def for_fine_tuning(self, *, epochs: int, patience: int | None) -> "Recipe":
        """Gentle on a few hundred images; thousands can bear a faster rate and their own statistics."""
        few = self.samples < PLENTY
        rate = self.learning_rate * (0.12 if few else 0.4)
        size = 16 if few else self.batch_size
        return replace(
            self, epochs=epochs, patience=patience, learning_rate=rate, batch_size=size, frozen_statistics=few
        )


@dataclass(frozen=True)
class Objective(Generic[Net]):
    draw: Callable[[Rng], Sample]
    loss: Callable[[Net, Batch], Tensor]
    held_out: Sequence[Sample]


def collate(samples: Sequence[Sample], device: torch.device) -> Batch:
    stacked = {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}
    return {key: torch.from_numpy(value).to(device, torch.float32) for key, value in stacked.items()}


def _optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(trained, recipe.learning_rate, momentum=0.9, weight_decay=recipe.weight_decay)
    groups = [
        {"params": [p for p in trained if p.squeeze().ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [p for p in trained if p.squeeze().ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, recipe.learning_rate, fused=True)


def _average_over_processes(tensors: list[Tensor]) -> None:
    flat = torch.cat([tensor.flatten() for tensor in tensors]) / distributed.get_world_size()
    distributed.all_reduce(flat)
    for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(part.view(tensor.shape))


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


class _Trainer(Generic[Net]):
    def __init__(self, network: Net, objective: Objective[Net], recipe: Recipe, space: Workspace, stage: str):
        self.network = network.to(space.device).to(memory_format=torch.channels_last)
        self.objective, self.recipe, self.space = objective, recipe, space
        self.seed = (space.seed, zlib.crc32(stage.encode()), space.rank)
        self.averaged = deepcopy(network).eval() if recipe.average_over else network
        self.best = deepcopy(network) if recipe.patience else self.averaged
        self.optimiser = _optimiser(network, recipe)
        self.scaler = torch.GradScaler(enabled=fast_type(space.device) == torch.float16)
        self.epoch_steps = math.ceil(recipe.samples / recipe.batch_size)
        self.steps = recipe.epochs * self.epoch_steps
        self.followed = _floats(self.averaged), _floats(network)

    def _draw(self, step: int) -> list[Sample]:
        # Seeding each step by its number makes a resumed run repeat an unbroken one.
        rng = np.random.default_rng((*self.seed, step))
        return [self.objective.draw(rng) for _ in range(max(2, self.recipe.batch_size // self.space.processes))]

    def _step(self, step: int, samples: list[Sample]) -> float:
        warm = min(1, (step + 1) / max(WARM_UP_SHARE * self.steps, SHORTEST_WARM_UP))
        for group in self.optimiser.param_groups:
            group["lr"] = self.recipe.learning_rate * warm * (1 + math.cos(math.pi * step / self.steps)) / 2
        with mixed_precision(self.space.device):
            loss = self.objective.loss(self.network, collate(samples, self.space.device))
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        if self.space.processes > 1:
            _average_over_processes([p.grad for p in self.network.parameters() if p.grad is not None])
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_NORM_LIMIT)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        if self.averaged is not self.network:
            memory = max(1.0, min(self.recipe.average_over * self.steps, step / 4))
            torch._foreach_lerp_(*self.followed, 1 / memory)
        return loss.item()

    def train_epoch(self, epoch: int, advance: Callable[[], None]) -> float:
        torch.manual_seed(int(np.random.default_rng((*self.seed, epoch, 1)).integers(2**31)))
        self.network.train()
        for module in self.network.modules():
            if isinstance(module, nn.BatchNorm2d) and (
                self.recipe.frozen_statistics or not module.weight.requires_grad
            ):
                module.eval()
        steps = range(epoch * self.epoch_steps, (epoch + 1) * self.epoch_steps)
        total = 0.0
        for step, samples in zip(steps, ordered_map(self._draw, steps, self.space.drawing_threads), strict=True):
            total += self._step(step, samples)
            advance()
        if self.space.processes > 1:
            _average_over_processes(self.followed[0] + self.followed[1])
        return total / len(steps)


@torch.no_grad()
def _held_out_loss(network: Net, objective: Objective[Net], space: Workspace) -> float:
    network.eval()
    total = torch.zeros(1, device=space.device)
    for start in range(0, len(objective.held_out), HELD_OUT_BATCH):
        chunk = objective.held_out[start : start + HELD_OUT_BATCH]
        total += objective.loss(network, collate(chunk, space.device)) * len(chunk)
    if space.processes > 1:
        _average_over_processes([total])  # so that all processes decide alike
    return total.item() / len(objective.held_out)


def pull_back(network: Net, start: Net, objective: Objective[Net], space: Workspace) -> None:
    """Average fine-tuned weights with those that they started from, in the proportion that held-out data favours.

    The two err on different images, and their mean does nearly as well as running both.
    """

    def mixed(share: float) -> Net:
        between = deepcopy(network)
        torch._foreach_lerp_(_floats(between), _floats(start), share)
        return between

    share = min(START_SHARES, key=lambda share: _held_out_loss(mixed(share), objective, space))
    space.say(f"Keeping {share:.0%} of the starting weights.")
    network.load_state_dict(mixed(share).state_dict())


def fit(network: Net, objective: Objective[Net], recipe: Recipe, space: Workspace, stage: str) -> History:
    """Train `network` in place, resuming from the workspace's checkpoint of `stage`."""
    trainer = _Trainer(network, objective, recipe, space, stage)
    parts: dict[str, nn.Module] = {"network": network, "averaged": trainer.averaged, "best": trainer.best}
    path = space.checkpoints / f"{stage}.safetensors"
    history = load_checkpoint(path, parts, trainer.optimiser)
    if history.training:
        space.say(f"{stage}: resuming after epoch {len(history.training)}")
    hidden = space.rank > 0 or not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=hidden) as progress:
        bar = progress.add_task(stage, total=trainer.steps, completed=len(history.training) * trainer.epoch_steps)
        for epoch in range(len(history.training), recipe.epochs):
            if recipe.patience and history.epochs_since_best >= recipe.patience:
                break
            history.training.append(trainer.train_epoch(epoch, lambda: progress.advance(bar)))
            history.held_out.append(_held_out_loss(trainer.averaged, objective, space))
            if not math.isfinite(history.held_out[-1]):
                raise CnvtoolError(f"Training diverged in {stage}: try again with another --seed.")
            if recipe.patience and history.epochs_since_best == 0:
                trainer.best.load_state_dict(trainer.averaged.state_dict())
            if space.rank == 0:
                save_checkpoint(path, parts, trainer.optimiser, history)
            space.say(
                f"{stage}: epoch {epoch + 1} of {recipe.epochs}, "
                f"loss {history.training[-1]:.3f}, held out {history.held_out[-1]:.3f}"
            )
    network.load_state_dict(trainer.best.state_dict())
    network.eval()
    space.histories[stage] = history
    return history
