"""Training samples for ERDF-Net: real and simulated B-scans with soft targets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import resize
from cnvtool.manifests.rows import Reading
from cnvtool.networks.outputs import CNV, TISSUES
from cnvtool.simulation.bscan import KINDS, insert_lesion
from cnvtool.simulation.bscan_device import reframe, restyle
from cnvtool.simulation.fields import Rng, chance, clouds, pick, wiggle
from cnvtool.simulation.retina import draw_retina, trace_retina
from cnvtool.subtype.band import BandSettings, clear_wedges, extract_band
from cnvtool.training.bscan_labels import LabelledScan, Labels, label
from cnvtool.training.loop import Sample

TISSUE_STRIDE = 8
SIMULATED_KINDS = dict(zip(KINDS, (0.17, 0.17, 0.28, 0.08, 0.3), strict=True))
FLAT_RPE_DIAGNOSES = (None, "normal", "dme")
NO_CNV_SHARE = 0.26  # of the real scans in a batch
SIMULATED_ODDS = 0.5  # of a manifest's simulated rows beside its real ones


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
        "has_tissues": labels.has_tissues,
    }


def _shift_and_flip(rng: Rng, pictures: list[Grey]) -> list[Grey]:
    """The paper's augmentation: translation, cropping and flipping."""
    rows, columns = pictures[0].shape
    top, bottom, left, right = (rng.uniform(0, 0.1, 4) * (rows, rows, columns, columns)).astype(int)
    cropped = [picture[top : rows - bottom, left : columns - right] for picture in pictures]
    return [cv2.flip(picture, 1) for picture in cropped] if chance(rng, 0.5) else cropped


def _without_fovea(rng: Rng, image: Grey) -> Grey:
    """Like a peripheral frame of a volume: one flank and its mirror image."""
    flank = image[:, :: pick(rng, (1, -1))][:, : int(image.shape[1] * rng.uniform(0.3, 0.42))]
    return np.hstack([flank, flank[:, ::-1]])


class BScanSampler:
    """Draws augmented samples, with rare classes lifted by `balance` (0 not at all, 1 to equal shares)."""

    def __init__(
        self, scans: Sequence[LabelledScan], settings: BandSettings, *, simulated_share: float, balance: float
    ) -> None:
        self.settings, self.simulated_share = settings, simulated_share
        self.scans = [replace(scan, image=clear_wedges(scan.image)) for scan in scans] if settings.flatten else scans
        rows = [scan.row for scan in scans]
        classes = [(row.has_cnv, row.subtype if row.has_cnv else row.diagnosis, row.simulated) for row in rows]
        counts = Counter(classes)
        odds = np.array([counts[each] ** -balance for each in classes], float)
        odds[[row.simulated for row in rows]] *= SIMULATED_ODDS
        positive = np.array([row.has_cnv for row in rows], bool)
        for group, share in ((positive, 1 - NO_CNV_SHARE), (~positive, NO_CNV_SHARE)):
            odds[group] *= share / odds[group].sum() if group.any() else 0
        self.cumulative = np.cumsum(odds / odds.sum())
        hosts = [
            scan.image
            for scan in self.scans
            if simulated_share and not scan.row.has_cnv and scan.row.diagnosis in FLAT_RPE_DIAGNOSES
        ]
        self.retinas = list(filter(None, map(trace_retina, hosts)))

    def _simulated(self, rng: Rng) -> Sample:
        real = self.retinas and chance(rng, 0.85)
        retina = pick(rng, self.retinas) if real else draw_retina(rng)
        scan = insert_lesion(rng, retina, str(rng.choice(KINDS, p=list(SIMULATED_KINDS.values()))))
        masks = np.dstack([getattr(scan, name) for name in TISSUES]).view(np.uint8) * np.uint8(255)
        image, masks = reframe(rng, [scan.image, masks], self.settings.columns)
        labels = label([Reading(scan.subtype, 3)] if scan.subtype else [], has_cnv=bool(scan.subtype), outlined=TISSUES)
        return make_sample(restyle(rng, image), labels, self.settings, masks, rng)

    def __call__(self, rng: Rng) -> Sample:
        if chance(rng, self.simulated_share):
            return self._simulated(rng)
        scan = self.scans[min(int(np.searchsorted(self.cumulative, rng.random())), len(self.scans) - 1)]
        image = scan.image
        if self.settings.flatten and not scan.labels.target[CNV] and chance(rng, 0.15):
            image = _without_fovea(rng, image)
        pictures = [image] if scan.tissues is None else [image, resize(scan.tissues, image.shape)]
        if self.settings.flatten:
            image, *tissues = reframe(rng, pictures, self.settings.columns)
            image = restyle(rng, image)
        else:
            image, *tissues = _shift_and_flip(rng, pictures)
        return make_sample(image, scan.labels, self.settings, next(iter(tissues), None), rng)
