"""Training SEG-CNV."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from cnvtool.activity.outline import read_slab
from cnvtool.activity.preprocess import SlabSettings
from cnvtool.errors import UsageError
from cnvtool.evaluation.statistics import Bootstrap, dice
from cnvtool.imaging import to_grey
from cnvtool.manifests.rows import SlabRow
from cnvtool.models.onnx_backend import open_graph
from cnvtool.models.registry import find_model
from cnvtool.networks.building import build_network
from cnvtool.scans.slabs import load_slab
from cnvtool.simulation.fields import Rng
from cnvtool.simulation.octa import simulate_eye
from cnvtool.simulation.slab_backgrounds import inner_retina
from cnvtool.training.data import describe_rows, divide, for_each_row
from cnvtool.training.export import TrainedPart, export_network, write_model
from cnvtool.training.loop import Objective, Recipe, fit
from cnvtool.training.options import Preset, TrainOptions
from cnvtool.training.slab_samples import STORED_SIDE, LabelledSlab, SlabSampler, make_sample, segmenter_loss
from cnvtool.training.workspace import open_workspace
from cnvtool.vocabulary import Picture, Task

TONE = 0.22  # about that of a typical export
MOST_PARTNERS = 4000  # choriocapillaris slabs kept in memory as wrong pictures
FEWEST_SAMPLES = 160  # per epoch, however few the images


def _load(row: SlabRow) -> LabelledSlab:
    slab = load_slab(row.image, simulated=row.simulated)
    return LabelledSlab.stored(slab.image, row.picture, slab.read_mask(row.mask) if row.mask else None)


def _load_partner(row: SlabRow) -> LabelledSlab:
    slab = load_slab(row.choriocapillaris or row.image, simulated=row.simulated)
    return LabelledSlab.stored(slab.image, Picture.CHORIOCAPILLARIS)


def _what_clinics_lack(rng: Rng, count: int) -> list[LabelledSlab]:
    """Simulated healthy eyes, wrong slabs and lesions, so that `no_cnv` and refusals survive training."""
    slabs = []
    for _ in range(count // 4):
        healthy, diseased = simulate_eye(rng, lesions=0), simulate_eye(rng, lesions=1)
        slabs += [
            LabelledSlab.stored(healthy.outer, Picture.OUTER),
            LabelledSlab.stored(diseased.outer, Picture.OUTER, diseased.lesion),
            LabelledSlab.stored(diseased.choriocapillaris, Picture.CHORIOCAPILLARIS),
            LabelledSlab.stored(to_grey(inner_retina(rng, STORED_SIDE)), Picture.INNER),
        ]
    return slabs


def train_segmentation(rows: Sequence[SlabRow], out: Path, options: TrainOptions) -> None:
    """Replace the segmenter of an activity model."""
    rows = [row for row in rows if row.mask or row.has_cnv is False or row.picture != Picture.OUTER]
    if not any(row.mask for row in rows):
        raise UsageError("Training the segmenter needs outlines in the column 'mask'.")
    base = find_model(options.base, Task.ACTIVITY)
    data = divide(rows, lambda row: (row.picture, row.mask is None), options)
    paper = options.preset == Preset.PAPER
    backbone = None if paper else options.backbone or "mobilenetv4"
    architecture = {"kind": "seg-cnv", "backbone": backbone, "toned": not paper}
    settings = SlabSettings(side=128) if paper else SlabSettings(tone=TONE)
    samples = max(len(data.training), FEWEST_SAMPLES)
    recipe = Recipe(epochs=10, samples=samples, batch_size=16, learning_rate=2e-3, average_over=0.05)
    if paper:
        recipe = replace(recipe, epochs=100, learning_rate=1e-3, weight_decay=0, average_over=0, patience=10)
    fine_tuning = options.start_from and not paper and not options.backbone
    if fine_tuning:
        architecture, settings = (
            base.card.architecture["segmenter"],
            SlabSettings(**base.card.preprocessing["segmenter"]),
        )
        recipe = recipe.for_fine_tuning(epochs=25, patience=6)
    recipe = replace(recipe, epochs=options.epochs or recipe.epochs)

    with open_workspace(out, options, data.identity) as space:
        space.say(f"Training on {len(data.training)} slabs, with {len(data.held_out)} of other patients held out.")
        slabs, held_out = (for_each_row(_load, part, space.threads) for part in (data.training, data.held_out))
        paired = [row for row in data.training if row.choriocapillaris][:MOST_PARTNERS]
        if not any(slab.picture == Picture.INNER for slab in slabs):
            slabs += _what_clinics_lack(np.random.default_rng(options.seed), min(max(len(slabs) // 2, 16), 1000))
        objective = Objective(
            SlabSampler(slabs, for_each_row(_load_partner, paired, space.threads), settings),
            partial(segmenter_loss, pixel_weight=0 if paper else 3),
            [make_sample(slab, settings) for slab in held_out],
        )
        if fine_tuning:
            network = build_network(architecture, base.read("segmenter.safetensors"))
        else:
            network = build_network(architecture, pretrained=options.pretrained)
        fit(network, objective, recipe, space, "segmenter")
        if space.rank > 0:
            return
        exported = export_network(network, architecture, [objective.held_out[0]["image"].shape])
        graph, level = open_graph(exported.onnx), base.card.thresholds["pixel"]
        overlaps = [
            np.nan
            if slab.mask is None
            else dice(read_slab(slab.image, graph, settings, [0]).outline(slab.mask.shape, level), slab.mask > 127)
            for slab in held_out
        ]
        part = TrainedPart(
            name="segmenter",
            architecture=architecture,
            exported=exported,
            recipe=recipe,
            data=describe_rows(rows, "slabs"),
            fingerprints=data.fingerprints,
            preprocessing=asdict(settings),
            figures={"dice": asdict(Bootstrap(data.held_out).mean(np.array(overlaps), np.isfinite(overlaps)))},
        )
        write_model(part, base, space, options)
