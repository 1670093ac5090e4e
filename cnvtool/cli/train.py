import os
from pathlib import Path
from typing import Annotated

from typer import Option

from cnvtool.cli import options
from cnvtool.cli.messages import say
from cnvtool.errors import UsageError, require_torch_extra
from cnvtool.training.options import Erasing, TrainOptions
from cnvtool.training.parts import Part


def train(
    part: Part,
    manifest: options.LabelledManifest,
    out: Annotated[Path, Option(metavar="DIR", help="The new model's folder. Run again to resume.")],
    start_from: options.StartFrom = None,
    rest_from: Annotated[
        str | None, Option(metavar="MODEL", help="Copy the other networks from this model, without fine-tuning it.")
    ] = None,
    preset: options.PresetOption = TrainOptions.preset,
    epochs: options.Epochs = None,
    split: options.Split = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    threads: options.Threads = None,
    hold_out: Annotated[int, Option(min=2, metavar="N", help="Hold out one patient in N, to stop and calibrate.")] = 5,
    about: Annotated[
        Path | None, Option(metavar="FILE", help="JSON with the card's trained_on, training_data and limits.")
    ] = None,
    backbone: options.Backbone = None,
    pretrained: options.Pretrained = True,
    distil: options.Distil = False,
    fifm: options.Fifm = True,
    aofu: options.Aofu = True,
    two_stage: options.TwoStage = True,
    erasing: options.ErasingOption = Erasing.SALIENT,
    salient_threshold: options.SalientThreshold = TrainOptions.salient_threshold,
    erase_ratio: options.EraseRatio = TrainOptions.erase_ratio,
    region_masks: options.RegionMasks = True,
) -> None:
    """Train or fine-tune a part of a model on labelled scans."""
    chosen = TrainOptions.among(locals())
    if start_from and rest_from:
        raise UsageError("Give either --from or --rest-from, not both.")
    require_torch_extra("Training")
    from cnvtool.cli.labelled import read_labelled, require_patients
    from cnvtool.training.data import training_rows
    from cnvtool.training.export import read_about

    read_about(about)
    labelled = read_labelled(manifest, part.task, split)
    rows = labelled.rows if split else training_rows(labelled.rows, threads)
    require_patients(rows, manifest)
    part.train(rows, out, chosen)
    if os.environ.get("RANK", "0") == "0":
        say(f"The model is ready: use it with --model {out}, and measure it with cnvtool evaluate.")
