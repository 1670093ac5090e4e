"""The network, input and recipe of an ERDF-Net run, from its options and its data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cnvtool.errors import UsageError
from cnvtool.manifests.rows import BScanRow
from cnvtool.models.card import ModelCard
from cnvtool.subtype.band import BandSettings
from cnvtool.training.erdf_loss import TISSUE_WEIGHT
from cnvtool.training.loop import PLENTY, Recipe
from cnvtool.training.options import Preset, TrainOptions

TONE = 0.31  # about that of a typical Spectralis export
PAPER_SAMPLES, PAPER_AUGMENTATION = 6000, 16  # three classes of 2,000, which was 16 times the paper's data
ENOUGH_OUTLINED = 200  # real scans with masks; with so many, fine-tuning leans on them instead of simulation


@dataclass(frozen=True)
class Plan:
    architecture: dict[str, Any]
    band: BandSettings
    recipe: Recipe
    simulated_share: float = 0.3
    balance: float = 0.5
    erased_share: float = 0.25  # inference erases nothing, so most training samples should not either
    stage_1_share: float = 0.75  # of the epochs
    stage_2_rate: float = 0.2  # of stage 1's learning rate
    tissue_weight: float = TISSUE_WEIGHT


def _for_fine_tuning(plan: Plan, rows: Sequence[BScanRow]) -> Plan:
    if sum(bool(row.masks) and not row.simulated for row in rows) >= ENOUGH_OUTLINED:
        plan = replace(plan, simulated_share=0.1, tissue_weight=60)
    if plan.recipe.samples < PLENTY:
        return replace(plan, recipe=plan.recipe.for_fine_tuning(epochs=25, patience=6))
    return replace(plan, recipe=replace(plan.recipe, epochs=20, average_over=0.15))


def _default_plan(options: TrainOptions, base: ModelCard, rows: Sequence[BScanRow]) -> Plan:
    samples = round(len(rows) / (1 - Plan.simulated_share))
    recipe = Recipe(epochs=50, samples=samples, batch_size=32, learning_rate=1e-3, average_over=0.08)
    if options.start_from:
        if options.preset == Preset.PAPER or options.backbone or not (options.fifm and options.aofu):
            raise UsageError("Fine-tuning keeps the model's network: leave out --from to choose another one.")
        if options.distil and not base.architecture["classifier"].get("hints"):
            raise UsageError("Only a distilled model can be distilled further: give --rest-from instead of --from.")
        plan = Plan(base.architecture["classifier"], BandSettings(**base.preprocessing["classifier"]), recipe)
        return _for_fine_tuning(replace(plan, erased_share=0) if options.distil else plan, rows)
    chosen = {"kind": "erdf-net", "fifm": options.fifm, "aofu": options.aofu} | (
        {"hints": True} if options.distil else {}
    )
    backbone = options.backbone or ("resnet50" if options.preset == Preset.PAPER else "mobilenetv4")
    if options.preset == Preset.DEFAULT:
        return Plan(chosen | {"backbone": backbone}, BandSettings(tone=TONE), recipe)
    recipe = Recipe(
        epochs=60,
        samples=min(PAPER_SAMPLES, PAPER_AUGMENTATION * len(rows)),
        batch_size=16,
        learning_rate=1e-3,
        optimiser="sgd",
        weight_decay=5e-4,
        patience=5,
    )
    architecture = chosen | {"backbone": backbone, "width": 64, "fusion_kernel": 3, "hidden": 512}
    band = BandSettings(rows=224, columns=224, flatten=False)
    return Plan(architecture, band, recipe, simulated_share=0, balance=1, erased_share=1, stage_2_rate=1)


def choose_plan(options: TrainOptions, base: ModelCard, rows: Sequence[BScanRow]) -> Plan:
    plan = _default_plan(options, base, rows)
    plan = replace(plan, recipe=replace(plan.recipe, epochs=options.epochs or plan.recipe.epochs))
    if options.distil:
        plan = replace(plan, stage_1_share=0.9, stage_2_rate=0.1)  # a longer stage 2 does worse on held-out scans
    return plan
