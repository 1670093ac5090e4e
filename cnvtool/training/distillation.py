"""Distillation: a teacher reads many distorted bands once, and ERDF-Net learns its answers and its features."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from cnvtool.networks.layers import resize_like
from cnvtool.networks.outputs import CNV, HINT_WIDTH, HINTS, TYPES
from cnvtool.networks.teacher import Answer, Teacher
from cnvtool.training.bscan_samples import BAND_PEAKS, MAPS
from cnvtool.training.erdf_loss import label_loss
from cnvtool.training.feeding import Batch
from cnvtool.training.loop import Objective, fit
from cnvtool.training.pool import Draw, Pool, draw_batches
from cnvtool.training.precision import mixed_precision
from cnvtool.training.subtype_plan import Teaching
from cnvtool.training.variation import regraded, shrunk
from cnvtool.training.workspace import Workspace

BLENDS_PER_BAND = 0.5  # they cost a small part of the time that drawing a band does
MIRRORED_SHARE = 0.3  # of the showings
SCALES = (1, 0.6, 1, 1, 0.75, 1, 0.9, 1)  # the answer stays that of the sharp band, so the export's size matters less
TEACHER_SHARE = 0.85  # of a target that also has a label
TEACHER_MAP_SHARE = 0.5  # likewise of a map; outlines are rough, and the teacher evens them out
CPU_CHUNK, GPU_CHUNK = 12, 96  # bands drawn and read together
SUMMARISED = 256  # lessons from which the principal components come


def train_teacher(
    bands: Objective[Any], teaching: Teaching, tissue_weight: float, space: Workspace, *, pretrained: bool
) -> Teacher:
    def loss(teacher: Teacher, batch: Batch) -> Tensor:
        answers = teacher.answers(batch["image"]) if teacher.training else [teacher(batch["image"])]
        return torch.stack([label_loss(each.logits, each.tissues, batch, tissue_weight) for each in answers]).mean()

    teacher = Teacher(light=teaching.light, pretrained=pretrained)
    objective = Objective(bands.draw, loss, bands.held_out, teacher.rate_share)
    fit(teacher, objective, teaching.recipe, replace(space, histories={}), "teacher")
    return teacher


def with_blends(batch: Batch, count: int) -> Batch:
    """Adds bands in which one fades into another from side to side: pictures without a label, new to the teacher."""
    first, second = (
        {name: column[part] for name, column in batch.items()} for part in (slice(count), slice(1, count + 1))
    )
    device = batch["image"].device
    seam, width = (torch.empty(count, 1, 1, 1, device=device).uniform_(*ends) for ends in ((0.3, 0.7), (0.06, 0.6)))

    def faded(name: str) -> Tensor:
        across = torch.linspace(0, 1, batch[name].shape[-1], device=device)
        return first[name].lerp(second[name], (0.5 + (across - seam) / width).clamp(0, 1))

    known = {"weight": 0 * first["weight"], "has_tissues": first["has_tissues"] * second["has_tissues"]}
    blends = first | known | {name: faded(name) for name in MAPS}
    return {name: torch.cat([column, blends[name]]) for name, column in batch.items()}


def _cells(features: Tensor) -> Tensor:
    """Channels last, and standardised in each cell."""
    return functional.layer_norm(features.float().permute(0, 2, 3, 1), features.shape[1:2])


def _summariser(features: Tensor) -> Callable[[Tensor], Tensor]:
    """Reduces maps like these to their principal components, with a mean square of 1."""
    cells = _cells(features).flatten(0, 2)
    mean, (variances, axes) = cells.mean(0), torch.linalg.eigh(cells.T.cov())
    basis = axes[:, -HINT_WIDTH:] / variances[-HINT_WIDTH:].mean().sqrt()
    return lambda maps: ((_cells(maps) - mean) @ basis).permute(0, 3, 1, 2)


def _lessons(batch: Batch, answer: Answer, hints: Sequence[Tensor]) -> Batch:
    odds = torch.cat([answer.logits[:, TYPES].softmax(1), answer.logits[:, CNV:].sigmoid()], 1)
    sureness = odds[:, CNV, None].repeat(1, odds.shape[1])  # the teacher learnt types only where there is CNV
    sureness[:, CNV] = 1
    taught, labelled = TEACHER_SHARE * sureness, (1 - TEACHER_SHARE) * batch["weight"]
    maps = resize_like(answer.tissues, batch["tissues"]).sigmoid()
    return batch | {
        "target": (taught * odds + labelled * batch["target"]) / (taught + labelled).clamp(min=1e-9),
        "weight": taught + labelled,
        "tissues": batch["tissues"].lerp(maps, TEACHER_MAP_SHARE),
        **dict(zip(HINTS, hints, strict=True)),
    }


def _show(lessons: Batch) -> Batch:
    """A mirror image has the same answer, but other features."""
    kept = torch.rand_like(lessons["weight"][:, 0]) >= MIRRORED_SHARE
    maps = {name: torch.where(kept.view(-1, 1, 1, 1), lessons[name], lessons[name].flip(3)) for name in MAPS}
    image = regraded(shrunk(maps["image"], SCALES), gamma=0.02, gain=0.04)
    return lessons | maps | {"image": image, "has_hints": kept.float()}


@torch.no_grad()
def prepare_lessons(teacher: Teacher, source: Draw | Pool, count: int, space: Workspace) -> Pool:
    """Bands with the teacher's readings. Each process keeps its own share of them."""
    bands = CPU_CHUNK if space.device.type == "cpu" else GPU_CHUNK
    size = bands + round(bands * BLENDS_PER_BAND)

    def read(numbers: range) -> Iterator[tuple[Batch, Answer]]:
        torch.manual_seed(space.seed + numbers.start)
        for drawn in draw_batches(source, bands, [(space.seed, number) for number in numbers], space):
            batch = with_blends(drawn, size - bands)
            with mixed_precision(space.device):
                answer = teacher(batch["image"])
            yield batch, answer

    chunks = range(max(math.ceil(count / size), space.processes))
    space.say(f"teacher: reading {len(chunks) * size:,} bands")
    pyramids = [answer.pyramid for _, answer in read(chunks[: math.ceil(SUMMARISED / size)])]
    summarisers = [_summariser(torch.cat(level)) for level in zip(*pyramids, strict=True)]
    own = chunks[space.rank :: space.processes]
    lessons = (
        _lessons(
            batch, answer, [summarise(level) for summarise, level in zip(summarisers, answer.pyramid, strict=True)]
        )
        for batch, answer in read(own)
    )
    return Pool.gather(lessons, len(own) * size, BAND_PEAKS, _show)
