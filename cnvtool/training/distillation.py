"""Distillation: a teacher reads many distorted bands once, and ERDF-Net learns its answers and its features."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cnvtool.arrays import Floats
from cnvtool.imaging import resize
from cnvtool.networks.layers import resize_like
from cnvtool.networks.outputs import CNV, HINT_WIDTH, HINTS, TYPES
from cnvtool.networks.teacher import Answer, Teacher
from cnvtool.simulation.fields import Rng, chance, mix, pick, ramp
from cnvtool.training.erdf_loss import label_loss
from cnvtool.training.feeding import Batch, Sample, pack, unpack
from cnvtool.training.loop import Objective, fit
from cnvtool.training.precision import mixed_precision
from cnvtool.training.subtype_plan import Teaching
from cnvtool.training.workspace import Workspace

BLENDS_PER_BAND = 0.5  # they cost a small part of the time that drawing a band does
SHRUNK_SHARE = 0.35  # of the showings; the answer stays that of the sharp band, so the export's size matters less
TEACHER_SHARE = 0.85  # of a target that also has a label
TEACHER_MAP_SHARE = 0.5  # likewise of a map; outlines are rough, and the teacher evens them out
LEVELS = 170  # a band runs from 0 to 1.5, and is kept in bytes
CPU_CHUNK, GPU_CHUNK = 12, 64  # bands drawn and read together
SUMMARISED = 256  # lessons from which the principal components come


def train_teacher(
    draw: Callable[[Rng], Sample],
    held_out: Sequence[Sample],
    teaching: Teaching,
    tissue_weight: float,
    space: Workspace,
    pretrained: bool,
) -> Teacher:
    def loss(teacher: Teacher, batch: Batch) -> Tensor:
        answers = teacher.answers(batch["image"]) if teacher.training else [teacher(batch["image"])]
        return torch.stack([label_loss(each.logits, each.tissues, batch, tissue_weight) for each in answers]).mean()

    teacher = Teacher(light=teaching.light, pretrained=pretrained)
    objective = Objective(draw, loss, held_out, teacher.rate_share)
    fit(teacher, objective, teaching.recipe, replace(space, histories={}), "teacher")
    return teacher


def blend(rng: Rng, first: Sample, second: Sample) -> Sample:
    """One band fades into another from side to side. The teacher has seen neither that picture nor a label for it."""
    seam, width = rng.uniform(0.3, 0.7), rng.uniform(0.03, 0.3)

    def faded(name: str) -> Floats:
        across = np.linspace(0, 1, first[name].shape[-1])
        return mix(first[name], second[name], ramp(across, seam - width, seam + width))

    known = {"weight": 0 * first["weight"], "has_tissues": first["has_tissues"] * second["has_tissues"]}
    return first | known | {name: faded(name) for name in ("image", "tissues")}


def _cells(features: Tensor) -> Tensor:
    """Channels last, and standardised in each cell."""
    return functional.layer_norm(features.float().permute(0, 2, 3, 1), features.shape[1:2])


def _summariser(features: Tensor) -> Callable[[Tensor], Tensor]:
    """Reduces maps like these to their principal components, with a mean square of 1."""
    cells = _cells(features).flatten(0, 2)
    mean, (variances, axes) = cells.mean(0), torch.linalg.eigh(cells.T.cov())
    basis = axes[:, -HINT_WIDTH:] / variances[-HINT_WIDTH:].mean().sqrt()
    return lambda maps: ((_cells(maps) - mean) @ basis).permute(0, 3, 1, 2)


def _lessons(batch: Batch, answer: Answer, hints: Sequence[Tensor]) -> list[Sample]:
    odds = torch.cat([answer.logits[:, TYPES].softmax(1), answer.logits[:, CNV:].sigmoid()], 1)
    sureness = odds[:, CNV, None].repeat(1, odds.shape[1])  # the teacher learnt types only where there is CNV
    sureness[:, CNV] = 1
    taught, labelled = TEACHER_SHARE * sureness, (1 - TEACHER_SHARE) * batch["weight"]
    maps = resize_like(answer.tissues, batch["tissues"]).sigmoid()
    columns = {
        "image": (batch["image"] * LEVELS).round().clamp(max=255).byte(),
        "target": (taught * odds + labelled * batch["target"]) / (taught + labelled).clamp(min=1e-9),
        "weight": taught + labelled,
        "tissues": batch["tissues"].lerp(maps, TEACHER_MAP_SHARE).half(),
        "has_tissues": batch["has_tissues"],
    } | {name: hint.half() for name, hint in zip(HINTS, hints, strict=True)}
    arrays = (column.contiguous().cpu().numpy() for column in columns.values())
    return [dict(zip(columns, lesson, strict=True)) for lesson in zip(*arrays, strict=True)]


@dataclass(frozen=True)
class Lessons:
    """Draws samples that the teacher has read."""

    kept: Sequence[Sample]

    @classmethod
    @torch.no_grad()
    def prepare(cls, teacher: Teacher, draw: Callable[[Rng], Sample], count: int, space: Workspace) -> "Lessons":
        bands = CPU_CHUNK if space.device.type == "cpu" else GPU_CHUNK
        blends = round(bands * BLENDS_PER_BAND)

        def chunk(index: int) -> Batch:
            rng = np.random.default_rng((space.seed, index))
            samples = [draw(rng) for _ in range(bands)]
            return pack(samples + [blend(rng, each, pick(rng, samples)) for each in samples[:blends]], space.device)

        def read(numbers: range) -> Iterator[tuple[Batch, Answer]]:
            for packed in space.draw(chunk, numbers):
                batch = unpack(packed, space.device)
                with mixed_precision(space.device):
                    answer = teacher(batch["image"])
                yield batch, answer

        chunks = range(max(math.ceil(count / (bands + blends)), space.processes))
        space.say(f"teacher: reading {len(chunks) * (bands + blends):,} bands")
        pyramids = [answer.pyramid for _, answer in read(chunks[: math.ceil(SUMMARISED / (bands + blends))])]
        summarisers = [_summariser(torch.cat(level)) for level in zip(*pyramids, strict=True)]
        kept: list[Sample] = []
        for batch, answer in read(chunks[space.rank :: space.processes]):
            hints = [summarise(level) for summarise, level in zip(summarisers, answer.pyramid, strict=True)]
            kept += _lessons(batch, answer, hints)
        return cls(kept)

    def __call__(self, rng: Rng) -> Sample:
        lesson, mirrored = pick(rng, self.kept), chance(rng, 0.3)
        image, tissues = (lesson[name][..., :: -1 if mirrored else 1] for name in ("image", "tissues"))
        image = image * np.float32(rng.uniform(0.93, 1.07) / LEVELS)
        if chance(rng, SHRUNK_SHARE):
            shape = image.shape[1:]
            coarse = tuple(round(side * rng.uniform(0.6, 1)) for side in shape)
            image = resize(resize(image[0], coarse), shape)[None]
        # A mirror image has the same answer, but other features.
        return lesson | {"image": image, "tissues": tissues, "has_hints": np.array(not mirrored)}
