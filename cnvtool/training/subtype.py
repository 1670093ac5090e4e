"""Training ERDF-Net: in two stages from ImageNet, or by fine-tuning a model."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from cnvtool.arrays import Floats
from cnvtool.errors import UsageError
from cnvtool.evaluation.statistics import proportion
from cnvtool.manifests.rows import BScanRow
from cnvtool.models.loading import load_model
from cnvtool.models.onnx_backend import open_graph
from cnvtool.networks.building import build_network
from cnvtool.networks.erdf import ErdfNet
from cnvtool.networks.outputs import CNV, TYPES
from cnvtool.subtype.analysis import calibrate, run_mirrored
from cnvtool.training.bscan_labels import label_row, load_scan
from cnvtool.training.bscan_samples import BScanSampler, make_sample
from cnvtool.training.calibration import choose_type_threshold, fit_binary, fit_scaling
from cnvtool.training.data import Division, describe_rows, divide, for_each_row
from cnvtool.training.distillation import Lessons, train_teacher
from cnvtool.training.erdf_loss import ErdfLoss
from cnvtool.training.export import TrainedPart, export_network, write_model
from cnvtool.training.loop import Objective, Sample, fit, pull_back
from cnvtool.training.options import Erasing, TrainOptions
from cnvtool.training.subtype_plan import Plan, choose_plan
from cnvtool.training.workspace import Workspace, open_workspace
from cnvtool.vocabulary import Subtype, Task

LEAST_NO_CNV = 20  # scans without CNV; with fewer, fine-tuning keeps the detection that it started with
LEAST_TYPED = 0.25  # of the readers; a scan that fewer could type may show no lesion, and calibrates nothing


def _train_stages(
    network: ErdfNet, objective: Objective[ErdfNet], plan: Plan, options: TrainOptions, space: Workspace
) -> None:
    total = plan.recipe.epochs
    erased_share = 0 if options.erasing == Erasing.NONE else plan.erased_share
    loss = ErdfLoss(options, erased_share=erased_share, guide_is_plain=options.two_stage)
    recipe = plan.recipe
    if options.two_stage:
        first = max(1, round(total * plan.stage_1_share))
        fit(
            network,
            replace(objective, loss=ErdfLoss(options, plain=True)),
            replace(recipe, epochs=first),
            space,
            "stage-1",
        )
        loss = replace(loss, guide=deepcopy(network).eval())
        recipe = replace(recipe, epochs=max(1, total - first), learning_rate=recipe.learning_rate * plan.stage_2_rate)
        recipe = replace(recipe, average_over=3 * recipe.average_over)
    fit(network, replace(objective, loss=loss), recipe, space, "stage-2")


def _fine_tune(
    network: ErdfNet,
    objective: Objective[ErdfNet],
    plan: Plan,
    options: TrainOptions,
    space: Workspace,
    *,
    keep_detection: bool,
) -> None:
    start = deepcopy(network).to(space.device).eval()
    loss = ErdfLoss(
        options,
        guide=start,
        guide_is_plain=False,
        erased_share=plan.erased_share,
        keep_detection=keep_detection,
        tissue_weight=plan.tissue_weight,
    )
    objective = replace(objective, loss=loss)
    network.early.requires_grad_(False)  # a third of the time goes to these layers, which have the least to learn
    if not plan.erased_share:  # then nothing is left for these two to make up for
        nn.ModuleList(filter(None, (network.reconstruction, network.fusion))).requires_grad_(False)
    if options.distil:  # a new teacher's features have other principal components
        for parameter in network.hints.parameters():
            nn.init.zeros_(parameter)
    fit(network, objective, plan.recipe, space, "fine-tuning")
    pull_back(network, start, objective, space)


def _reader_shares(row: BScanRow) -> Floats:
    """An agreed subtype counts as certain. The rest add up to the share of their readers who could type them."""
    if row.subtype:
        return np.array([subtype == row.subtype for subtype in Subtype], float)
    labels = label_row(row)
    return labels.target[TYPES] * labels.weight[TYPES]


def _calibrate(
    rows: Sequence[BScanRow], logits: Floats, calibration: dict[str, Any], *, keep_detection: bool
) -> dict[str, Any]:
    shares = np.array([_reader_shares(row) for row in rows])
    typed, negative = shares.sum(axis=1) >= LEAST_TYPED, np.array([not row.has_cnv for row in rows])
    scale, bias = fit_scaling(logits[typed, TYPES], shares[typed], balance=0.5)
    calibration = calibration | {"type_scale": scale, "type_bias": bias}
    if not keep_detection:
        scale, shift = fit_binary(logits[typed | negative, CNV], typed[typed | negative])
        calibration |= {"cnv_scale": scale, "cnv_bias": shift}
    agreed = [index for index, row in enumerate(rows) if row.subtype]
    types = calibrate(logits[agreed], calibration)[0]
    correct = types.argmax(axis=1) == shares[agreed].argmax(axis=1)
    return {
        "calibration": calibration,
        "thresholds": {"type": choose_type_threshold(types.max(axis=1), correct)},
        "figures": {"accuracy": asdict(proportion(correct, [rows[index] for index in agreed]))},
    }


def divide_bscans(rows: Sequence[BScanRow], options: TrainOptions) -> Division[BScanRow]:
    return divide(rows, lambda row: (row.has_cnv, row.subtype), options)


def train_subtype(rows: Sequence[BScanRow], out: Path, options: TrainOptions) -> None:
    """Write a calibrated model folder. The gate that refuses other pictures is kept from the base model."""
    rows = [row for row in rows if row.has_cnv is not None]
    if len({row.subtype for row in rows} - {None}) < 2:
        raise UsageError("Training needs scans of at least two subtypes in the column 'subtype'.")
    base = load_model(options.base, Task.SUBTYPE, backend="onnx")
    data = divide_bscans(rows, options)
    plan = choose_plan(options, base.card, data.training)
    keep_detection = bool(options.start_from) and sum(not row.has_cnv for row in data.training) < LEAST_NO_CNV

    def whole(row: BScanRow) -> Sample:
        """Held-out scans judge the answers alone, and not the maps."""
        scan = load_scan(row, base)
        return make_sample(scan.image, scan.labels, plan.band) | {"has_tissues": 0 * scan.labels.has_tissues}

    with open_workspace(out, options, data.identity) as space:
        space.say(f"Training on {len(data.training)} B-scans, with {len(data.held_out)} of other patients held out.")
        scans = for_each_row(lambda row: load_scan(row, base).narrowed(tissue_stride=3), data.training, space.threads)
        sampler = BScanSampler(scans, plan.band, simulated_share=plan.simulated_share, balance=plan.balance)
        held_out = for_each_row(whole, data.held_out, space.threads)
        objective = Objective(sampler, ErdfLoss(options), held_out)
        if options.start_from:
            network = build_network(plan.architecture, base.stored.read("classifier.safetensors"))
        else:
            network = build_network(plan.architecture, pretrained=options.pretrained)
        if options.distil:
            teacher = train_teacher(sampler, held_out, plan, space, pretrained=options.pretrained)
            objective = replace(objective, draw=Lessons.prepare(teacher, sampler, plan.recipe, space))
        if options.start_from:
            _fine_tune(network, objective, plan, options, space, keep_detection=keep_detection)
        else:
            _train_stages(network, objective, plan, options, space)
        if space.rank > 0:
            return
        exported = export_network(network, plan.architecture, [(1, plan.band.rows, plan.band.columns)])
        graph = open_graph(exported.onnx)
        logits = np.array([run_mirrored(graph, sample["image"][0])[0] for sample in held_out], float)
        part = TrainedPart(
            name="classifier",
            architecture=plan.architecture,
            exported=exported,
            recipe=plan.recipe,
            data=describe_rows(rows, "B-scans"),
            fingerprints=data.fingerprints,
            preprocessing=asdict(plan.band),
            **_calibrate(data.held_out, logits, base.card.calibration, keep_detection=keep_detection),
        )
        write_model(part, base.stored, space, options)
