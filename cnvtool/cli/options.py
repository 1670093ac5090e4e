"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cnvtool.training.options import Erasing, Preset


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


FormatOption = Annotated[Format, Option("--format", help="What goes to standard output.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Also write results, pictures and a report to this folder.")]
ModelName = Annotated[str | None, Option(metavar="NAME_OR_DIR", help="A model other than the shipped one.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda|cuda:N|mps", help="auto takes a GPU where torch finds one.")]
Backend = Annotated[str, Option(metavar="auto|onnx|torch", help="auto takes ONNX Runtime on the CPU.")]
Threads = Annotated[int | None, Option(metavar="N", help="Cores to use; by default all that are available.")]
FilesFrom = Annotated[str | None, Option(metavar="FILE|-", help="Take the inputs from a list, one a line.")]
ManifestFile = Annotated[Path | None, Option(metavar="FILE", help="Take the inputs from a CSV or xlsx manifest.")]
Split = Annotated[str | None, Option(metavar="NAME", help="Only the manifest's rows of this split.")]
Shard = Annotated[str | None, Option(metavar="I/N", help="Only the Ith of N parts of the batch, counted from 1.")]
Pseudonymise = Annotated[bool, Option("--pseudonymise", help="Replace paths and patients by pseudonyms.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]

LabelledManifest = Annotated[Path, Argument(help="A CSV or xlsx file of labels, or for subtypes one folder per class.")]
StartFrom = Annotated[str | None, Option("--from", metavar="MODEL", help="Fine-tune this model, not ImageNet weights.")]
PresetOption = Annotated[Preset, Option(help="paper is each paper's own network and recipe.")]
Epochs = Annotated[int | None, Option(min=1, metavar="N", help="Passes over the data, in all stages together.")]
Backbone = Annotated[
    str | None, Option(metavar="NAME", help="mobilenetv4, mobilenetv3, efficientnet, resnet18, resnet50 or vgg16.")
]
Pretrained = Annotated[bool, Option("--imagenet/--no-imagenet", help="Start from ImageNet weights, not random ones.")]
Distil = Annotated[bool, Option("--distil", help="ERDF-Net also learns from a larger network, trained first.")]
Fifm = Annotated[bool, Option(help="Ablation: ERDF-Net's erasing and reconstruction.")]
Aofu = Annotated[bool, Option(help="Ablation: ERDF-Net's fusion and attention.")]
TwoStage = Annotated[bool, Option("--two-stage/--one-stage", help="Ablation: train the backbone alone first.")]
ErasingOption = Annotated[Erasing, Option(help="Ablation: what is erased during training.")]
SalientThreshold = Annotated[float, Option(min=0, max=1, help="Ablation: the threshold T of the salient area.")]
EraseRatio = Annotated[float, Option(min=0, max=1, help="Ablation: the share of salient pixels erased.")]
RegionMasks = Annotated[bool, Option(help="Ablation: give the classifiers the SEG-PA and SEG-DH masks.")]
