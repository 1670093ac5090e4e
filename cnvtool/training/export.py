"""Writing a trained network, and the parts kept from another model, as a model folder."""

import hashlib
import io
import json
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import nn

from cnvtool import __version__
from cnvtool.errors import UsageError
from cnvtool.models.card import TRAINING_IMAGES_FILE, ModelCard
from cnvtool.models.registry import StoredModel
from cnvtool.networks.building import build_network
from cnvtool.training.loop import Recipe
from cnvtool.training.options import TrainOptions
from cnvtool.training.plots import learning_curves
from cnvtool.training.workspace import Workspace

ONNX_OPSET = 17
ABOUT_FIELDS = {"trained_on": str, "training_data": list, "limits": list}


@dataclass(frozen=True)
class Exported:
    safetensors: bytes
    onnx: bytes


def export_network(network: nn.Module, architecture: dict[str, Any], shapes: Sequence[tuple[int, ...]]) -> Exported:
    """Kernels are stored in half precision, and the ONNX graph is made from those same values."""
    state = {key: tensor.cpu().contiguous() for key, tensor in network.state_dict().items()}
    weights = save({key: tensor.half() if tensor.ndim > 1 else tensor for key, tensor in state.items()})
    module = build_network(architecture, weights).eval()
    examples = tuple(torch.zeros(2, *shape) for shape in shapes)
    inputs = [f"input{index}" for index in range(len(examples))]
    outputs = [f"output{index}" for index in range(len(module(*examples)))]
    graph = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of every image size that it takes as constant
        torch.onnx.export(
            module,
            examples,
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=ONNX_OPSET,
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in inputs + outputs},
        )
    return Exported(weights, graph.getvalue())


def read_about(path: Path | None) -> dict[str, Any]:
    """The descriptions that the user gives for the card."""
    if path is None:
        return {}
    try:
        fields = json.loads(path.read_bytes())
        about = {name: fields[name] for name in ABOUT_FIELDS if name in fields}
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"{path} is not a readable JSON file ({error}).") from error
    if not about or not all(isinstance(value, ABOUT_FIELDS[name]) for name, value in about.items()):
        raise UsageError(f"{path} needs trained_on as text, or training_data or limits as a list.")
    return about


@dataclass(frozen=True, kw_only=True)
class TrainedPart:
    name: str
    architecture: dict[str, Any]
    exported: Exported
    recipe: Recipe
    data: str  # what it learnt from, in a few words
    fingerprints: Iterable[str]
    preprocessing: dict[str, Any] = field(default_factory=dict)
    calibration: dict[str, Any] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)


def write_model(part: TrainedPart, base: StoredModel, space: Workspace, options: TrainOptions) -> None:
    """`base` with one network replaced. The card comes last: without it the folder is no model yet."""
    old = base.card
    seen = sorted(base.training_images().union(part.fingerprints))
    fresh = {f"{part.name}.{kind}": content for kind, content in asdict(part.exported).items()}
    fresh[TRAINING_IMAGES_FILE] = "".join(f"{each}\n" for each in seen).encode()
    files = {name: base.read(name) for name in old.files if name not in fresh} | fresh
    for name, content in files.items():
        (space.out / name).write_bytes(content)
    (space.out / "learning-curves.svg").write_text(learning_curves(space.histories), encoding="utf-8")
    *earlier, last = space.histories.values()
    record = {
        "cnvtool": __version__,
        "data": part.data,
        "options": asdict(options)
        | {"about": None, "rest_from": None, "start_from": old.name if options.start_from else None},
        "recipe": asdict(part.recipe),
        "best_epoch": sum(len(history.held_out) for history in earlier) + last.held_out.index(min(last.held_out)) + 1,
    }
    card: ModelCard = replace(
        old,
        name=space.out.resolve().name,
        trained_on=f"{part.data} ({part.name}), on top of {old.name}: {old.trained_on}",
        architecture=old.architecture | {part.name: part.architecture},
        preprocessing=old.preprocessing | {part.name: part.preprocessing},
        calibration=old.calibration | part.calibration,
        thresholds=old.thresholds | part.thresholds,
        training_data=[*old.training_data, {"source": part.data, "licence": "not stated"}],
        training=old.training | {part.name: record},
        figures={f"{part.name}, on patients held out of training, who also set the thresholds": part.figures},
        files={name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())},
    )
    replace(card, **read_about(options.about)).write(space.out)
