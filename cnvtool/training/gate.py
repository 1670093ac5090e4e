"""Training the gate that tells B-scans from other pictures. The others are all simulated."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional

from cnvtool.activity.preprocess import Window
from cnvtool.arrays import Floats, Grey
from cnvtool.evaluation.statistics import proportion
from cnvtool.imaging import blur, resize, to_grey
from cnvtool.manifests.rows import BScanRow
from cnvtool.models.onnx_backend import open_graph
from cnvtool.models.registry import find_model
from cnvtool.networks.building import build_network
from cnvtool.networks.gate import Gate
from cnvtool.scans.formats import read_pixels
from cnvtool.scans.overlays import to_plain_grey
from cnvtool.simulation.bscan import KINDS, simulate_bscan
from cnvtool.simulation.bscan_device import reframe, restyle
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, mix, pick
from cnvtool.simulation.marks import add_marks
from cnvtool.simulation.octa import simulate_eye
from cnvtool.simulation.other_pictures import SHAPE, montage, other_picture
from cnvtool.simulation.retina import shift_rows
from cnvtool.simulation.slab_backgrounds import inner_retina
from cnvtool.subtype.band import clear_wedges
from cnvtool.subtype.locate import GATE_SIDE, gate_input
from cnvtool.training.data import describe_rows, divide, for_each_row
from cnvtool.training.export import TrainedPart, export_network, write_model
from cnvtool.training.loop import Batch, Objective, Recipe, Sample, fit
from cnvtool.training.options import TrainOptions
from cnvtool.training.workspace import open_workspace
from cnvtool.vocabulary import Task

ARCHITECTURE = {"kind": "gate", "backbone": "mobilenetv4"}


def _sample(image: Grey, *, is_bscan: bool) -> Sample:
    return {"image": gate_input(image), "target": np.array([is_bscan])}


def _loss(network: Gate, batch: Batch) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        network(batch["image"])[0].float(), batch["target"] * 0.99 + 0.005
    )


def _with_cup(rng: Rng, scan: Grey) -> Grey:
    """A steep pit with a shadow beside it, as where a scan crosses the optic disc."""
    rows, columns = scan.shape
    across = (np.arange(columns) / columns - rng.uniform(0.2, 0.8)) / rng.uniform(0.05, 0.2)
    surface = rng.uniform(0, 0.35) * np.exp(-(across**4)) - rng.uniform(0, 0.2) * np.exp(-4 * (across - 1.3) ** 2)
    down = np.arange(rows)[:, None] - rows * surface
    moved = shift_rows(scan, down).astype(np.float32) * (down >= 0)
    streaked = np.maximum(moved, np.roll(blur(moved, 0.5, rows / 16), rows // 9, axis=0) * rng.uniform(1, 2))
    shadow = 1 - rng.random() * np.exp(-((rng.uniform(2, 8) * (across - rng.normal(0, 1))) ** 2))
    return to_grey(mix(moved, streaked, np.exp(-(across**4))) * shadow / 255)


def _shade(rng: Rng, image: Grey, *, depth: float, grain: float) -> Floats:
    """The share of the light that reaches each pixel: all of it in a few patches, and less between them."""
    return np.exp(np.minimum(depth * clouds(rng, image.shape, grain) - 1, 0))


class GateSampler:
    def __init__(self, scans: Sequence[Grey], rng: Rng) -> None:
        count = min(len(scans), 2500)
        drawn = [simulate_bscan(rng, pick(rng, KINDS)).image for _ in range(count // 10)]
        self.scans = [*scans, *(resize(image, SHAPE) for image in drawn)]
        eyes = [simulate_eye(rng, size=SHAPE[0]) for _ in range(count // 5 + 1)]
        self.others = [slab for eye in eyes for slab in (eye.outer, eye.choriocapillaris)]
        self.others += [
            resize(Window.around(eye.lesion, 1.3).cut(eye.outer * eye.lesion, 128), SHAPE) for eye in eyes[::3]
        ]
        self.others += [to_grey(inner_retina(rng, SHAPE[0])) for _ in range(count // 20)]
        self.others += [other_picture(rng) for _ in range(2 * count)]

    def _bscan(self, rng: Rng) -> Grey:
        image = pick(rng, self.scans)
        if chance(rng, 0.12):
            image = _with_cup(rng, image)
        if chance(rng, 0.85):
            for _ in range(pick(rng, (1, 1, 1, 2))):
                image = reframe(rng, [image], SHAPE[1])[0]
            if chance(rng, 0.45):  # a viewer zoomed in on the retina, or a picture cropped to it
                centre = int(cv2.blur(image, (1, 21)).mean(axis=1).argmax())
                above, below = (int(len(image) * log_uniform(rng, 0.08, 0.5)) for _ in range(2))
                width = int(SHAPE[1] * rng.uniform(0.5, 1))
                left = rng.integers(SHAPE[1] - width + 1)
                image = resize(image[max(centre - above, 0) : centre + below, left : left + width], SHAPE)
            elif chance(rng, 0.08):  # the mirror ghost of a Fourier-domain scan
                image = cv2.max(image, np.roll(image[::-1], rng.integers(60, 120), axis=0) // 2)
            image = restyle(rng, image)
        return add_marks(rng, image)

    def _other(self, rng: Rng) -> Grey:
        if chance(rng, 0.75):
            image = np.rot90(pick(rng, self.others), pick(rng, (0, 0, 0, 1, 2, 3)))[:, :: pick(rng, (1, -1))]
            top, left, bottom, right = rng.integers(1, 60, 4)
            image = np.ascontiguousarray(image[top:-bottom, left:-right])
            if chance(rng, 0.2):  # vignetted
                image = to_grey(image / 255 * _shade(rng, image, depth=1.3, grain=160))
            if chance(rng, 0.08):  # next to no signal, so that a logo is the brightest thing in it
                shade = _shade(rng, image, depth=1, grain=200)
                image = add_marks(rng, to_grey(image / 255 * shade * log_uniform(rng, 0.1, 0.8)))
            return restyle(rng, image) if chance(rng, 0.4) else image
        scan = self._bscan(rng)
        upside_down = np.roll(pick(rng, self.scans)[::-1], rng.integers(-50, 50), axis=0)
        if chance(rng, 0.45):
            return np.ascontiguousarray(pick(rng, (upside_down, scan.T, np.rot90(scan, 3), 255 - scan, 255 - scan)))
        if chance(rng, 0.4):
            return montage(rng, lambda: pick(rng, self.scans))
        parts = [scan, resize(np.maximum(pick(rng, self.others), 40), (SHAPE[0], int(rng.integers(100, 256))))][
            :: pick(rng, (1, -1))
        ]
        return np.hstack(parts) if chance(rng, 0.6) else np.vstack([part if part is scan else part.T for part in parts])

    def __call__(self, rng: Rng) -> Sample:
        is_bscan = chance(rng, 0.55)
        return _sample(self._bscan(rng) if is_bscan else self._other(rng), is_bscan=is_bscan)


def train_gate(rows: Sequence[BScanRow], out: Path, options: TrainOptions) -> None:
    """Replace the gate of a subtype model. Every row counts as a B-scan, whatever its label."""
    base = find_model(options.base, Task.SUBTYPE)
    data = divide(rows, lambda row: row.has_cnv, options)
    recipe = Recipe(epochs=28, samples=2 * len(data.training), batch_size=32, learning_rate=2e-3, average_over=0.05)
    if options.start_from:
        recipe = recipe.for_fine_tuning(epochs=6, patience=None)
    recipe = replace(recipe, epochs=options.epochs or recipe.epochs)

    def load(row: BScanRow) -> Grey:
        return resize(clear_wedges(to_plain_grey(read_pixels(row.image))), SHAPE)

    with open_workspace(out, options, data.identity) as space:
        rng = np.random.default_rng(options.seed)
        sampler = GateSampler(for_each_row(load, data.training, space.threads), rng)
        real = [_sample(image, is_bscan=True) for image in for_each_row(load, data.held_out, space.threads)]
        held_out = real + [_sample(other_picture(rng), is_bscan=False) for _ in real]
        if options.start_from:
            network = build_network(ARCHITECTURE, base.read("gate.safetensors"))
        else:
            network = build_network(ARCHITECTURE, pretrained=options.pretrained)
        fit(network, Objective(sampler, _loss, held_out), recipe, space, "gate")
        if space.rank > 0:
            return
        exported = export_network(network, ARCHITECTURE, [(1, GATE_SIDE, GATE_SIDE)])
        [logits] = open_graph(exported.onnx)(np.stack([sample["image"] for sample in real]))
        part = TrainedPart(
            name="gate",
            architecture=ARCHITECTURE,
            exported=exported,
            recipe=recipe,
            data=describe_rows(rows, "B-scans"),
            fingerprints=data.fingerprints,
            figures={"bscans_accepted": asdict(proportion(logits[:, 0] > 0, data.held_out))},
        )
        write_model(part, base, space, options)
