"""Training samples for ERDF-Net: real and simulated B-scans with soft targets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import resize
from cnvtool.manifests.rows import BScanRow, Reading
from cnvtool.networks.outputs import ABOVE_RPE, CNV, OUTPUTS, TISSUES, TYPES, UNDER_RPE, UNTYPABLE
from cnvtool.simulation.bscan import KINDS, insert_lesion
from cnvtool.simulation.bscan_device import reframe, restyle
from cnvtool.simulation.fields import Rng, chance, clouds, pick, wiggle
from cnvtool.simulation.retina import draw_retina, trace_retina
from cnvtool.subtype.band import BandSettings, clear_wedges, extract_band
from cnvtool.training.loop import Sample
from cnvtool.vocabulary import Subtype

TISSUE_STRIDE = 8
TRUST = {1: 0.72, 2: 0.9, 3: 0.98, None: 0.98}  # the share of a reading that goes to its own label
# Where the rest goes: a pure type is mistaken for mixed more often than for the other pure type.
CONFUSION = np.array([[0, 0.4, 0.6], [0.35, 0, 0.65], [0.45, 0.55, 0]])
SIMULATED_KINDS = dict(zip(KINDS, (0.17, 0.17, 0.28, 0.08, 0.3), strict=True))
FLAT_RPE_DIAGNOSES = (None, "normal", "dme")
NO_CNV_SHARE = 0.26  # of the real scans in a batch


@dataclass(frozen=True)
class Labels:
    target: Floats  # one per name in OUTPUTS
    weight: Floats  # 0 where unknown


def label(readings: Sequence[Reading], *, has_cnv: bool) -> Labels:
    target, weight = np.zeros((2, len(OUTPUTS)), np.float32)
    target[CNV], weight[CNV] = has_cnv, 1
    typed = [(list(Subtype).index(each.subtype), TRUST[each.confidence]) for each in readings if each.subtype]
    if typed:
        shares = np.mean([np.eye(3)[index] * trust + CONFUSION[index] * (1 - trust) for index, trust in typed], 0)
        target[TYPES], target[UNDER_RPE], target[ABOVE_RPE] = shares, 1 - shares[1], 1 - shares[0]
        weight[TYPES] = weight[UNDER_RPE] = weight[ABOVE_RPE] = len(typed) / len(readings)
    if readings:
        target[UNTYPABLE], weight[UNTYPABLE] = 1 - len(typed) / len(readings), 1
        # A scan that nobody can type often shows only drusen, although its eye has CNV.
        weight[CNV] = 1 if typed else 0.2
    elif not has_cnv:
        weight[UNDER_RPE] = weight[ABOVE_RPE] = 0.3
    return Labels(target, weight)


def label_row(row: BScanRow) -> Labels:
    readings = row.readings
    if row.subtype and any(reading.subtype != row.subtype for reading in readings):
        readings = ()  # an adjudicated label overrules the readers
    if row.subtype and not readings:
        readings = (Reading(row.subtype, None),)
    return label(readings if row.has_cnv else (), has_cnv=bool(row.has_cnv))


def _wobble(rng: Rng, pixels: Floats, tissues: Grey | None) -> tuple[Floats, Grey | None]:
    """Flattening undoes every shift, and the tone every gamma, so the band gets its own."""
    rows, columns = pixels.shape
    down, across = np.mgrid[:rows, :columns].astype(np.float32)
    across += rng.uniform(0, 9) * wiggle(rng, columns, 70) + rng.normal(0, 0.12) * (down - rows / 2)
    down += rng.normal(0, 7) + rng.uniform(0, 4) * wiggle(rng, columns, 110)
    down += rng.uniform(0, 2.5) * clouds(rng, pixels.shape, 70, 50)

    def move(picture: Floats) -> Floats:
        return cv2.remap(picture, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)

    return cv2.pow(move(pixels), float(np.exp(rng.normal(0, 0.12)))), None if tissues is None else move(tissues)


def make_sample(
    image: Grey, labels: Labels, settings: BandSettings, tissues: Grey | None = None, rng: Rng | None = None
) -> Sample:
    """With `rng`, a flattened band is distorted at random."""
    band = extract_band(image, settings)
    pixels, tissues = band.pixels, None if tissues is None else band.cut(tissues)
    if rng and settings.flatten:
        pixels, tissues = _wobble(rng, pixels, tissues)
    grid = (settings.rows // TISSUE_STRIDE, settings.columns // TISSUE_STRIDE)
    maps = np.zeros((*grid, len(TISSUES))) if tissues is None else resize(tissues, grid) / 255
    return {
        "image": pixels[None],
        "target": labels.target,
        "weight": labels.weight,
        "tissues": maps.transpose(2, 0, 1),
        "has_tissues": np.array(tissues is not None),
    }


def _shift_and_flip(rng: Rng, image: Grey) -> Grey:
    """The paper's augmentation: translation, cropping and flipping."""
    top, bottom, left, right = (rng.uniform(0, 0.1, 4) * np.repeat(image.shape, 2)).astype(int)
    cropped = image[top : image.shape[0] - bottom, left : image.shape[1] - right]
    return cv2.flip(cropped, 1) if chance(rng, 0.5) else cropped


def _without_fovea(rng: Rng, image: Grey) -> Grey:
    """Like a peripheral frame of a volume: one flank and its mirror image."""
    flank = image[:, :: pick(rng, (1, -1))][:, : int(image.shape[1] * rng.uniform(0.3, 0.42))]
    return np.hstack([flank, flank[:, ::-1]])


class BScanSampler:
    """Draws augmented samples, with rare classes lifted by `balance` (0 not at all, 1 to equal shares)."""

    def __init__(
        self, scans: Sequence[tuple[BScanRow, Grey]], settings: BandSettings, *, simulated_share: float, balance: float
    ) -> None:
        self.settings, self.simulated_share = settings, simulated_share
        self.images = [clear_wedges(image) if settings.flatten else image for _, image in scans]
        self.labels = [label_row(row) for row, _ in scans]
        classes = [(row.has_cnv, row.subtype if row.has_cnv else row.diagnosis) for row, _ in scans]
        counts = Counter(classes)
        odds = np.array([counts[each] ** -balance for each in classes])
        positive = np.array([row.has_cnv for row, _ in scans], bool)
        for group, share in ((positive, 1 - NO_CNV_SHARE), (~positive, NO_CNV_SHARE)):
            odds[group] *= share / odds[group].sum() if group.any() else 0
        self.cumulative = np.cumsum(odds / odds.sum())
        hosts = [
            image
            for (row, _), image in zip(scans, self.images, strict=True)
            if simulated_share and not row.has_cnv and row.diagnosis in FLAT_RPE_DIAGNOSES
        ]
        self.retinas = list(filter(None, map(trace_retina, hosts)))

    def _simulated(self, rng: Rng) -> Sample:
        real = self.retinas and chance(rng, 0.85)
        retina = pick(rng, self.retinas) if real else draw_retina(rng)
        scan = insert_lesion(rng, retina, str(rng.choice(KINDS, p=list(SIMULATED_KINDS.values()))))
        masks = np.dstack([getattr(scan, name) for name in TISSUES]).view(np.uint8) * np.uint8(255)
        image, masks = reframe(rng, [scan.image, masks], self.settings.columns)
        labels = label([Reading(scan.subtype, 3)] if scan.subtype else [], has_cnv=bool(scan.subtype))
        return make_sample(restyle(rng, image), labels, self.settings, masks, rng)

    def __call__(self, rng: Rng) -> Sample:
        if chance(rng, self.simulated_share):
            return self._simulated(rng)
        index = min(int(np.searchsorted(self.cumulative, rng.random())), len(self.images) - 1)
        image = self.images[index]
        if self.settings.flatten and not self.labels[index].target[CNV] and chance(rng, 0.15):
            image = _without_fovea(rng, image)
        if self.settings.flatten:
            image = restyle(rng, reframe(rng, [image], self.settings.columns)[0])
        else:
            image = _shift_and_flip(rng, image)
        return make_sample(image, self.labels[index], self.settings, rng=rng)
