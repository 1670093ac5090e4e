"""New lesions from outlined ones: a component of one scan grows into the lesion of another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, resize
from cnvtool.networks.outputs import TISSUES, UNDER_RPE
from cnvtool.simulation.fields import Rng, chance, mix, pick, ramp, wiggle
from cnvtool.simulation.retina import shift_rows
from cnvtool.subtype.band import clear_wedges
from cnvtool.training.bscan_labels import LabelledScan
from cnvtool.vocabulary import COMPONENTS

RPE_SHARE = 0.016  # of a scan's height
SURE = 0.8  # how many readers must have seen a component for it to be lent
NARROWEST = 24  # columns
ALIKE_SHARE = 0.2  # of the grafts go where their component is already, so that a seam does not mean "mixed"


def _edges(mask: Mask) -> tuple[slice, Floats, Floats]:
    """The widest unbroken run of columns, with its first row and the row after its last in each."""
    ends = np.flatnonzero(np.diff(mask.any(axis=0), prepend=False, append=False)).reshape(-1, 2)
    columns = slice(*max(ends, key=np.ptp, default=(0, 0)))
    return columns, mask[:, columns].argmax(axis=0), len(mask) - mask[::-1, columns].argmax(axis=0)


def _outline(scan: LabelledScan, channels: list[int]) -> Mask:
    assert scan.tissues is not None
    return scan.tissues[..., channels].max(axis=2) > 127


def _can_lend(scan: LabelledScan, channel: int) -> bool:
    seen = scan.labels.target[UNDER_RPE + channel] * scan.labels.weight[UNDER_RPE + channel]
    if seen <= SURE or len(scan.row.masks) < len(COMPONENTS):
        return False
    _, top, bottom = _edges(_outline(scan, [channel]))
    return bool(len(top) >= NARROWEST and np.max(bottom - top) > 3 * RPE_SHARE * len(scan.image))


def _brightness(image: Grey) -> float:
    return float(np.percentile(image[::4, ::4], 98)) + 1


def graft(rng: Rng, host: LabelledScan, donor: LabelledScan, channel: int) -> tuple[Grey, Grey]:
    """A detachment goes in beneath the host's lesion and a mass on top of it; what lies above is lifted."""
    assert host.tissues is not None
    rows, width = host.image.shape
    under, rpe_rows = TISSUES[channel] == "under_rpe", RPE_SHARE * rows
    lent, top, bottom = _edges(_outline(donor, [channel]))
    site, roof, floor = _edges(_outline(host, [0, 1]))
    count = int(np.clip(len(top) * rng.uniform(0.8, 1.25), (0.7 if under else 0.3) * len(roof), len(roof)))
    start, step = int(rng.integers(len(roof) - count + 1)), pick(rng, (1, -1))
    place = slice(site.start + start, site.start + start + count)

    def laid(values: Floats) -> Floats:
        """The donor's columns in the host's."""
        fitted = resize(values[:, ::step].astype(np.float32), (len(values), count))
        return np.pad(fitted, ((0, 0), (place.start, width - place.stop)), "edge")

    zoom = rng.uniform(0.55, 1) * rows / len(donor.image)
    inwards = np.minimum(np.arange(width) - place.start, place.stop - 1 - np.arange(width))
    thickness = np.maximum(laid((bottom - top)[None])[0] * zoom - under * rpe_rows, 0)
    tallest = min(rng.uniform(0.035, 0.1) * rows, 0.7 * count)
    thickness *= min(1, tallest / max(thickness.max(), 1)) * np.sqrt(ramp(inwards, 0, count / 5))
    thickness = blur(thickness[None], 2)[0]
    seam = np.interp(np.arange(width), np.arange(site.start, site.stop), floor if under else roof)
    seam += under * rpe_rows * ~_outline(host, [channel]).any(axis=0)  # a mass ends above the RPE
    smooth = blur(seam[None].astype(np.float32), 3)[0]
    seam = smooth if under else np.minimum(smooth, seam)  # no sliver of RPE may end up on top of a mass

    height = seam - np.arange(rows, dtype=np.float32)[:, None]
    draped = np.maximum(blur(thickness[None], 14)[0] * rng.uniform(0.8, 1.1), thickness - rows / 25)
    lift = mix(thickness, draped, ramp(height - thickness, rows / 30, rows / 7))
    lift = np.minimum(lift, np.maximum(height - 1, 0))
    image, tissues = (shift_rows(each, seam - height + lift) for each in (host.image, host.tissues))
    tissue = shift_rows(laid(donor.image[:, lent]), laid(bottom[None])[0] - 1 - height / zoom)
    tissue *= rng.uniform(0.8, 1.05) * _brightness(host.image) / _brightness(donor.image)
    ragged = thickness + wiggle(rng, width, 5)
    inside = ramp(height, -1.5, 1.5) * ramp(height, ragged + 2, ragged - 2) * ramp(thickness, 0.5, 3)
    tissues[inside > 0.5] = 255 * (np.arange(len(TISSUES)) == channel)

    grown = np.minimum(mix(image.astype(np.float32), tissue, inside), 255).astype(np.uint8)
    return grown, tissues


def draw_grafts(scans: Sequence[LabelledScan], seed: int) -> Iterator[tuple[Grey, Grey]]:
    """Without end. Readings belong to what this draws, so any change to it needs new ones."""
    rng, scans = np.random.default_rng(seed), [replace(scan, image=clear_wedges(scan.image)) for scan in scans]
    donors = [[scan for scan in scans if _can_lend(scan, channel)] for channel in range(len(COMPONENTS))]
    while True:
        channel = pick(rng, (0, 1))
        hosts = donors[channel if chance(rng, ALIKE_SHARE) else 1 - channel]
        yield graft(rng, pick(rng, hosts), pick(rng, donors[channel]), channel)
