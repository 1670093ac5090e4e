"""One B-scan through ERDF-Net, and the rule that turns its probabilities into a status."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import sigmoid, softmax
from cnvtool.models.loading import Model, Network
from cnvtool.networks.outputs import CNV, TYPES, UNTYPABLE
from cnvtool.scans.scan import UngradableError
from cnvtool.subtype.band import BandSettings, extract_band
from cnvtool.subtype.finding import ActivationMap, SubtypeFinding
from cnvtool.vocabulary import NO_CNV_REASON, Status, Subtype

FAINTEST_BAND = 0.25  # range of the rows' mean brightness; the faintest real training scan has 0.27
PLAIN_DOUBT = 0.05  # with less, an answer is so far from every threshold that a second look is not worth its time
DOUBTFUL_LESION_REASON = "Cannot tell whether there is CNV: review this scan and its neighbours."
UNCLEAR_TYPE_REASON = "CNV is likely, but its type is unclear: review the scan, or give the whole volume."


def run_mirrored(
    network: Network, band: Floats, is_plain: Callable[[Floats], bool] = lambda _: False
) -> tuple[Floats, Floats]:
    """Logits and activation maps, averaged over the band and its mirror image unless the first `is_plain`."""
    [logits], [maps] = network(band[None, None])
    if is_plain(logits):
        return logits, maps
    [other_logits], [other_maps] = network(np.ascontiguousarray(band[None, None, :, ::-1]))
    return (logits + other_logits) / 2, (maps + other_maps[..., ::-1]) / 2


def calibrate(logits: Floats, calibration: Mapping[str, Any]) -> tuple[Floats, Floats, Floats]:
    """The probabilities of the three types, of CNV, and that a reader could not type the scan."""
    types = softmax(logits[..., TYPES] * calibration["type_scale"] + calibration["type_bias"])
    cnv = sigmoid(logits[..., CNV] * calibration["cnv_scale"] + calibration["cnv_bias"])
    return types, cnv, sigmoid(logits[..., UNTYPABLE])


def decide(types: Floats, cnv: float, untypable: float, thresholds: Mapping[str, float]) -> SubtypeFinding:
    shares = {subtype: round(float(share), 4) for subtype, share in zip(Subtype, types, strict=True)}
    doubt = SubtypeFinding(Status.UNCERTAIN, UNCLEAR_TYPE_REASON, None, shares, round(float(cnv), 4))
    if cnv < thresholds["no_cnv"]:
        return replace(doubt, status=Status.NO_CNV, reason=NO_CNV_REASON)
    if cnv < thresholds["cnv"]:
        return replace(doubt, reason=DOUBTFUL_LESION_REASON)
    if types.max() < thresholds["type"] or untypable > thresholds["untypable"]:
        return doubt
    return replace(doubt, status=Status.OK, reason=None, subtype=list(Subtype)[types.argmax()])


def analyse_bscan(image: Grey, model: Model) -> tuple[SubtypeFinding, ActivationMap]:
    """`image` is a bare B-scan, as `locate_bscan` returns it."""
    settings = BandSettings(**model.card.preprocessing["classifier"])
    band = extract_band(image, settings)
    if settings.flatten and np.ptp(band.pixels.mean(axis=1)) < FAINTEST_BAND:
        raise UngradableError("No retina stands out from the noise: repeat the scan, or export it again.")

    def is_plain(logits: Floats) -> bool:
        types, cnv, untypable = calibrate(logits, model.card.calibration)
        return bool(cnv < PLAIN_DOUBT or max(1 - cnv, 1 - types.max(), untypable / 5) < PLAIN_DOUBT)

    logits, maps = run_mirrored(model.networks["classifier"], band.pixels, is_plain)
    types, cnv, untypable = calibrate(logits, model.card.calibration)
    finding = decide(types, float(cnv), float(untypable), model.card.thresholds)
    # What speaks for CNV and for this type over the others; faint where CNV is unlikely.
    evidence = np.maximum(maps[CNV] + maps[TYPES][types.argmax()] - maps[TYPES].mean(axis=0), 0)
    cells = evidence / max(evidence.max(), 1e-6) * min(1, 2 * float(cnv))
    return finding, ActivationMap(cells, band.top, band.height)
