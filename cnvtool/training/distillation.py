"""Distillation: a teacher reads many distorted bands once, and ERDF-Net learns its answers and its features."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cnvtool.arrays import Floats
from cnvtool.imaging import resize
from cnvtool.networks.layers import resize_like
from cnvtool.networks.outputs import CNV, HINT_WIDTH, HINTS, TYPES
from cnvtool.networks.teacher import Teacher
from cnvtool.parallel import ordered_map
from cnvtool.simulation.fields import Rng, chance, mix, pick, ramp
from cnvtool.training.erdf_loss import label_loss
from cnvtool.training.loop import Batch, Objective, Recipe, Sample, collate, fit
from cnvtool.training.precision import mixed_precision
from cnvtool.training.subtype_plan import Plan
from cnvtool.training.workspace import Workspace

TEACHER_EPOCHS = 1 / 8  # of the student's
MOST_TEACHER_EPOCHS = 7  # its held-out loss has levelled off by then
REPEATS = 5  # how often the student sees each lesson
MOST_LESSONS = 64_000  # they are kept in memory, at 100 kB each
BLENDED_SHARE = 0.25  # of the lessons
SHRUNK_SHARE = 0.35  # of the showings; the answer stays that of the sharp band, so the export's size matters less
TEACHER_SHARE = 0.85  # of a target that also has a label
TEACHER_MAP_SHARE = 0.5  # likewise of a map; outlines are rough, and the teacher evens them out
LEVELS = 170  # a band runs from 0 to 1.5, and is kept in bytes
CHUNK = 16


def train_teacher(
    draw: Callable[[Rng], Sample], held_out: Sequence[Sample], student: Plan, space: Workspace, *, pretrained: bool
) -> Teacher:
    def loss(teacher: Teacher, batch: Batch) -> Tensor:
        prediction = teacher.predict(batch["image"])
        return label_loss(prediction.logits, teacher.segment(prediction.pyramid), batch, student.tissue_weight)

    teacher = Teacher(pretrained=pretrained)
    epochs = min(math.ceil(student.recipe.epochs * TEACHER_EPOCHS), MOST_TEACHER_EPOCHS)
    recipe = replace(student.recipe, epochs=epochs, learning_rate=2.5e-4)
    fit(teacher, Objective(draw, loss, held_out), recipe, replace(space, histories={}), "teacher")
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


def _lesson(sample: Sample, logits: Tensor, tissues: Tensor, hints: Sequence[Tensor]) -> Sample:
    answer = torch.cat([logits[TYPES].softmax(0), logits[CNV:].sigmoid()]).cpu().numpy()
    # The teacher learnt types only where there is CNV.
    sureness = np.where(np.arange(len(answer)) == CNV, 1, answer[CNV])
    taught, labelled = TEACHER_SHARE * sureness, (1 - TEACHER_SHARE) * sample["weight"]
    maps = resize_like(tissues[None], torch.from_numpy(sample["tissues"][None]))[0].sigmoid()
    return {
        "image": np.round(np.minimum(sample["image"] * LEVELS, 255)).astype(np.uint8),
        "target": (taught * answer + labelled * sample["target"]) / np.maximum(taught + labelled, 1e-9),
        "weight": taught + labelled,
        "tissues": mix(sample["tissues"], maps.cpu().numpy(), TEACHER_MAP_SHARE).astype(np.float16),
        "has_tissues": sample["has_tissues"],
    } | {name: hint.half().cpu().numpy() for name, hint in zip(HINTS, hints, strict=True)}


@dataclass(frozen=True)
class Lessons:
    """Draws samples that the teacher has read."""

    kept: Sequence[Sample]

    @classmethod
    @torch.no_grad()
    def prepare(cls, teacher: Teacher, draw: Callable[[Rng], Sample], student: Recipe, space: Workspace) -> "Lessons":
        def chunk(index: int) -> list[Sample]:
            rng = np.random.default_rng((space.seed, index))
            samples = [draw(rng) for _ in range(CHUNK)]
            return [blend(rng, each, pick(rng, samples)) if chance(rng, BLENDED_SHARE) else each for each in samples]

        def read(samples: list[Sample]) -> list[Tensor]:
            with mixed_precision(space.device):
                prediction = teacher.predict(collate(samples, space.device)["image"])
                tissues = teacher.segment(prediction.pyramid)
            return [prediction.logits.float(), tissues.float(), *prediction.pyramid]

        chunks = max(math.ceil(min(student.epochs * student.samples / REPEATS, MOST_LESSONS) / CHUNK), space.processes)
        space.say(f"teacher: reading {chunks * CHUNK:,} bands")
        _, _, *levels = zip(*(read(chunk(index)) for index in range(min(chunks, 16))), strict=True)
        summarisers = [_summariser(torch.cat(level)) for level in levels]
        kept: list[Sample] = []
        for samples in ordered_map(chunk, range(space.rank, chunks, space.processes), space.drawing_threads):
            logits, tissues, *pyramid = read(samples)
            hints = [summarise(level) for summarise, level in zip(summarisers, pyramid, strict=True)]
            kept += map(_lesson, samples, logits, tissues, zip(*hints, strict=True))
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
