"""From a manifest's readings and masks to the soft targets of one B-scan."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import resize
from cnvtool.manifests.rows import BScanRow, Reading
from cnvtool.models.loading import Model
from cnvtool.networks.outputs import ABOVE_RPE, CNV, OUTPUTS, TISSUES, TYPES, UNDER_RPE, UNTYPABLE
from cnvtool.scans.formats import read_pixels
from cnvtool.scans.overlays import to_plain_grey
from cnvtool.scans.panels import Box
from cnvtool.scans.scan import ScanError, UngradableError
from cnvtool.scans.slabs import read_mask
from cnvtool.subtype.locate import locate_bscan
from cnvtool.vocabulary import COMPONENTS, Subtype

TRUST = {1: 0.72, 2: 0.9, 3: 0.98, None: 0.98}  # the share of a reading that goes to its own label
# Where the rest goes: a pure type is mistaken for mixed more often than for the other pure type.
CONFUSION = np.array([[0, 0.4, 0.6], [0.35, 0, 0.65], [0.45, 0.55, 0]])
SHARES_WEIGHT = 1.5  # in readings
DOUBTED_MASK = 0.25  # the target inside an outline whose component no reader saw; 1 where all did
WIDEST_STORED = 512  # columns


@dataclass(frozen=True)
class Labels:
    target: Floats  # one per name in OUTPUTS
    weight: Floats  # 0 where unknown
    has_tissues: Floats  # one per name in TISSUES: 1 where its map is known


def _opinion(reading: Reading) -> Floats:
    if reading.subtype is None:
        return np.zeros(len(Subtype))
    index, trust = list(Subtype).index(reading.subtype), TRUST[reading.confidence]
    return np.eye(len(Subtype))[index] * trust + CONFUSION[index] * (1 - trust)


def label(
    readings: Sequence[Reading], *, has_cnv: bool, shares: Sequence[float] = (), outlined: Sequence[str] = ()
) -> Labels:
    target, weight = np.zeros((2, len(OUTPUTS)), np.float32)
    target[CNV], weight[CNV] = has_cnv, 1
    opinions = [(_opinion(each), 1.0) for each in readings] + ([(np.array(shares), SHARES_WEIGHT)] if shares else [])
    if opinions:
        types = sum(opinion * count for opinion, count in opinions) / sum(count for _, count in opinions)
        typed = min(float(np.sum(types)), 1)
        target[TYPES] = types / max(np.sum(types), 1e-9)
        target[UNDER_RPE], target[ABOVE_RPE] = 1 - target[1], 1 - target[0]
        weight[TYPES] = weight[UNDER_RPE] = weight[ABOVE_RPE] = typed
        target[UNTYPABLE], weight[UNTYPABLE] = 1 - typed, 1
        # A scan that nobody can type often shows only drusen, although its eye has CNV.
        weight[CNV] = np.interp(typed, (0.2, 0.5), (0.2, 1))
    elif not has_cnv:
        weight[UNDER_RPE] = weight[ABOVE_RPE] = 0.3
    known = [name in outlined or (name in COMPONENTS and not has_cnv) for name in TISSUES]
    return Labels(target, weight, np.array(known, np.float32))


def label_row(row: BScanRow) -> Labels:
    if not row.has_cnv:
        return label((), has_cnv=False)
    readings, shares = row.readings, row.shares
    if row.subtype and {reading.subtype for reading in readings} != {row.subtype}:
        readings = (Reading(row.subtype, None),)  # an adjudicated label overrules the readers
        shares = shares if shares and list(Subtype)[np.argmax(shares)] == row.subtype else ()
    return label(readings, has_cnv=True, shares=shares, outlined=list(row.masks))


@dataclass(frozen=True)
class LabelledScan:
    row: BScanRow
    image: Grey
    labels: Labels
    tissues: Grey | None  # a channel for each of TISSUES; it may be coarser than the image

    def narrowed(self, tissue_stride: int = 1) -> "LabelledScan":
        """Small enough to keep thousands in memory."""
        shape = (len(self.image), min(self.image.shape[1], WIDEST_STORED))
        coarse = tuple(side // tissue_stride for side in shape)
        tissues = None if self.tissues is None else resize(self.tissues, coarse)
        return LabelledScan(self.row, resize(self.image, shape), self.labels, tissues)


def load_scan(row: BScanRow, model: Model) -> LabelledScan:
    """The scan as the analysis would find it; all of the picture where the analysis would refuse it."""
    pixels, labels = read_pixels(row.image), label_row(row)
    try:
        located = locate_bscan(pixels, model)
        image, box = located.image, located.box
    except UngradableError:
        image, box = to_plain_grey(pixels), Box.whole(pixels)
    if not (row.masks and row.has_cnv):
        return LabelledScan(row, image, labels, None)
    tissues = np.zeros((*image.shape, len(TISSUES)), np.uint8)
    for name, path in row.masks.items():
        output = OUTPUTS.index(name)
        seen = labels.target[output] * labels.weight[output] if labels.weight[UNTYPABLE] else 1
        level = round(255 * (DOUBTED_MASK + (1 - DOUBTED_MASK) * seen))
        try:
            tissues[..., TISSUES.index(name)] = box.cut(read_mask(path, pixels.shape[:2])) * level
        except ScanError as error:
            raise ScanError(f"{name}_mask: {error}") from error
    return LabelledScan(row, image, labels, tissues)
