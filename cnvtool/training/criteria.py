"""Training the five classifiers of the signs."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from cnvtool.activity.outline import read_slab
from cnvtool.activity.preprocess import SignSettings, SlabSettings
from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.errors import UsageError
from cnvtool.evaluation.statistics import Bootstrap, dice
from cnvtool.imaging import resize
from cnvtool.manifests.rows import SlabRow
from cnvtool.models.loading import Model, load_model
from cnvtool.models.onnx_backend import open_graph
from cnvtool.networks.building import build_network
from cnvtool.scans.slabs import load_slab
from cnvtool.simulation.fields import Rng
from cnvtool.simulation.octa import simulate_eye
from cnvtool.training.calibration import fit_binary
from cnvtool.training.data import describe_rows, divide, for_each_row
from cnvtool.training.export import TrainedPart, export_network, write_model
from cnvtool.training.loop import Objective, Recipe, fit
from cnvtool.training.options import Preset, TrainOptions
from cnvtool.training.sign_samples import INPUTS, LabelledLesion, SignSampler, reexport, signs_loss, stored_inputs
from cnvtool.training.workspace import open_workspace
from cnvtool.vocabulary import Sign, Task

TONE = 0.27
FEWEST_EXAMPLES = 3  # of a sign present, and absent; below that, simulated lesions teach it
USABLE_OUTLINE = 0.55  # Dice with the true one
SAME_OUTLINE = 0.8  # Dice between those of a slab and its twin


def _outline(outer: Grey, model: Model) -> Mask:
    reading = read_slab(outer, model.networks["segmenter"], SlabSettings(**model.card.preprocessing["segmenter"]), [0])
    thresholds = model.card.thresholds
    return reading.outline(outer.shape, thresholds["pixel"]) & (reading.pixels.max() > thresholds["faint_pixel"])


def _prepare(row: SlabRow, model: Model, settings: SignSettings, *, twin: bool) -> LabelledLesion | None:
    """The classifiers learn on the segmenter's outline, as they will be used, unless the truth shows it wrong."""
    slab = load_slab(row.image, simulated=row.simulated)
    lesion = _outline(slab.image, model)
    if row.mask and dice(lesion, truth := slab.read_mask(row.mask)) < USABLE_OUTLINE:
        lesion = truth
    if not lesion.any():
        return None
    deep = None
    if row.choriocapillaris:
        deep = resize(load_slab(row.choriocapillaris, simulated=row.simulated).image, slab.image.shape)
    prepared = LabelledLesion.prepare(slab.image, deep, lesion, row.signs, row.shown, settings)
    if not twin:
        return prepared
    copy = reexport(np.random.default_rng(row.number), slab.image)
    found = _outline(copy, model)
    lesion = found if dice(found, lesion) >= SAME_OUTLINE else lesion
    return replace(prepared, twin=stored_inputs(copy, deep, lesion, settings))


def _stand_ins(rng: Rng, lesions: Sequence[LabelledLesion], settings: SignSettings) -> list[LabelledLesion]:
    truth = np.array([lesion.truth for lesion in lesions])
    scarce = np.minimum((truth == 0).sum(axis=0), (truth == 1).sum(axis=0)) < FEWEST_EXAMPLES
    lacking = [sign for sign, lacks in zip(Sign, scarce, strict=True) if lacks]
    eyes = (simulate_eye(rng, lesions=1) for _ in range(min(len(lesions), 2000) if lacking else 0))
    return [
        LabelledLesion.prepare(eye.outer, eye.choriocapillaris, eye.lesion, signs, {}, settings)
        for eye in eyes
        if (signs := {sign: eye.signs[sign] for sign in lacking if sign in eye.signs})
    ]


def _calibrate(rows: Sequence[SlabRow], lesions: Sequence[LabelledLesion], logits: Floats) -> dict[str, Any]:
    """Borderline signs count towards the calibration, on the side they lean to, but not towards the figures."""
    bootstrap, calibration, figures = Bootstrap(rows), {}, {}
    for index, sign in enumerate(Sign):
        truth, target = np.array([(lesion.truth[index], lesion.target[index]) for lesion in lesions]).T
        known = np.abs(target - 0.5) > 0
        scale, bias = fit_binary(logits[known, index], target[known] > 0.5)
        bias = 0.0 if all(row.simulated for row in rows) else bias  # the simulator has drawn the line already
        calibration[sign.value] = [scale, bias]
        right = (logits[:, index] * scale + bias > 0) == truth
        figures[f"{sign}_accuracy"] = asdict(bootstrap.share(right, np.isfinite(truth)))
    return {"calibration": calibration, "figures": figures}


def train_criteria(rows: Sequence[SlabRow], out: Path, options: TrainOptions) -> None:
    """Replace the five classifiers of an activity model. A row may label any of the signs."""
    rows = [row for row in rows if row.signs or row.shown]
    if not any(row.signs for row in rows):
        raise UsageError(f"Training the classifiers needs labels in one of the columns {', '.join(Sign)}.")
    base = load_model(options.base, Task.ACTIVITY, backend="onnx")
    data = divide(rows, lambda row: sum(row.signs.values()), options)
    paper = options.preset == Preset.PAPER
    architecture = (
        {"kind": "signs-vgg16"} if paper else {"kind": "signs", "backbone": options.backbone or "mobilenetv4"}
    )
    settings = SignSettings(side=224, halo_side=224) if paper else SignSettings(side=160, tone=TONE)
    recipe = Recipe(epochs=10, samples=len(data.training), batch_size=32, learning_rate=1.5e-3, average_over=0.08)
    if paper:
        recipe = replace(
            recipe, epochs=50, batch_size=16, learning_rate=1e-4, weight_decay=0, average_over=0, patience=8
        )
    fine_tuning = options.start_from and not paper and not options.backbone
    if fine_tuning:
        architecture, settings = (base.card.architecture["signs"], SignSettings(**base.card.preprocessing["signs"]))
        recipe = recipe.for_fine_tuning(epochs=40, patience=10)
    settings = replace(settings, region_masks=options.region_masks and settings.region_masks)
    recipe = replace(recipe, epochs=options.epochs or recipe.epochs)

    def outlined(part: Sequence[SlabRow], *, twins: bool) -> tuple[list[SlabRow], list[LabelledLesion]]:
        prepared = for_each_row(lambda row: _prepare(row, base, settings, twin=twins), part, options.threads)
        if not any(prepared):
            raise UsageError("Too few lesions could be outlined: give their outlines in the column 'mask'.")
        return [row for row, lesion in zip(part, prepared, strict=True) if lesion], list(filter(None, prepared))

    with open_workspace(out, options, data.identity) as space:
        _, lesions = outlined(data.training, twins=not paper)
        held_rows, held_out = outlined(data.held_out, twins=False)
        space.say(
            f"Training on {len(lesions)} lesions, with {len(held_out)} of other patients held out; "
            f"{len(rows) - len(lesions) - len(held_out)} had no outline."
        )
        lesions += _stand_ins(np.random.default_rng(options.seed), lesions, settings)
        if fine_tuning:
            network = build_network(architecture, base.stored.read("signs.safetensors"))
        else:
            network = build_network(architecture, pretrained=options.pretrained)
        samples = [lesion.sample() for lesion in held_out]
        # Weighting would move the line that the simulator's borderline signs are there to draw.
        balance = 0 if all(row.simulated for row in rows) else 1
        sampler = SignSampler(lesions, balance=balance, twins=not paper)
        fit(network, Objective(sampler, signs_loss, samples), recipe, space, "signs")
        if space.rank > 0:
            return
        exported = export_network(network, architecture, [samples[0][name].shape for name in INPUTS])
        graph = open_graph(exported.onnx)
        logits = np.array([graph(*(sample[name][None] for name in INPUTS))[0][0] for sample in samples], float)
        part = TrainedPart(
            name="signs",
            architecture=architecture,
            exported=exported,
            recipe=recipe,
            data=describe_rows(rows, "lesions"),
            fingerprints=data.fingerprints,
            preprocessing=asdict(settings),
            **_calibrate(held_rows, held_out, logits),
        )
        write_model(part, base.stored, space, options)
