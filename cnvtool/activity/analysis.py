"""CNV-Net on one eye: the outline, the five signs, the verdict and the measurements."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cnvtool.activity import measurements
from cnvtool.activity.finding import ActivityFinding, Criterion, LesionMasks
from cnvtool.activity.outline import ALL_VIEWS, Reading, read_slab
from cnvtool.activity.preprocess import SignSettings, SlabSettings
from cnvtool.activity.regions import Halo, Regions, sign_inputs
from cnvtool.activity.rule import three_of_five
from cnvtool.activity.skeleton import thin
from cnvtool.arrays import Grey, Mask
from cnvtool.imaging import equivalent_radius, sigmoid, turn
from cnvtool.models.loading import Model
from cnvtool.scans.scan import UngradableError
from cnvtool.vocabulary import NO_CNV_REASON, Picture, Sign, Status

WRONG_PICTURES = {
    Picture.INNER: "This looks like an inner-retina slab, or one swamped by projected vessels: "
    "give the outer-retina slab, with projection removal on.",
    Picture.CHORIOCAPILLARIS: "This looks like a choriocapillaris slab: give the outer-retina slab first.",
    Picture.OTHER: "This does not look like a single en-face OCT angiography slab.",
}
SWAPPED = "The two slabs look swapped: give the outer retina first and the choriocapillaris second."
DOUBTFUL = "The lesion is faint or doubtful: check the outline, and pass a corrected one with --mask."
UNPLACED = "A faint lesion cannot be ruled out, though none could be outlined: review the slab."
SURE = 0.9  # how sure the model must be before it overrules what the user says of a picture
SWAP_MARGIN = 0.25  # in probability
LEAST_HALO_VIEW = 0.5  # of the lesion's surroundings must lie inside the image


def _is_outer_slab(reading: Reading, thresholds: Mapping[str, float]) -> bool:
    """A likely lesion is itself a sign of the right slab; without one, the slab must be plain to recognise."""
    picture = reading.picture
    needed = np.interp(reading.lesion, (thresholds["no_cnv"], 0.5), (thresholds["plainly_outer"], thresholds["outer"]))
    if picture[Picture.OUTER] >= needed:
        return True
    # Heavy projection looks like the inner retina. Only something to outline earns it the benefit of the doubt.
    swamped = picture[Picture.CHORIOCAPILLARIS] + picture[Picture.OTHER] < picture[Picture.INNER] < thresholds["inner"]
    return swamped and bool(reading.pixels.max() > thresholds["faint_pixel"])


def _look_swapped(first: Reading, second: Reading, thresholds: Mapping[str, float]) -> bool:
    """The second looks more like an outer slab, or looks like one and shows a lesion much better."""
    clearer = (
        second.lesion - first.lesion > SWAP_MARGIN and second.picture[Picture.OUTER] >= thresholds["plainly_outer"]
    )
    more_outer = second.outer_over_deep - first.outer_over_deep > SWAP_MARGIN
    return (more_outer or (clearer and second.lesion > 0.5)) and first.picture[Picture.INNER] < 0.5


def _check_pictures(first: Reading, second: Reading | None, thresholds: Mapping[str, float], *, supplied: bool) -> None:
    if second and _look_swapped(first, second, thresholds):
        raise UngradableError(SWAPPED)
    wrong = max(WRONG_PICTURES, key=first.picture.__getitem__)
    # Somebody who has outlined a lesion knows better than the model which slab this is.
    if not _is_outer_slab(first, thresholds) and (not supplied or wrong == Picture.OTHER):
        raise UngradableError(WRONG_PICTURES[wrong])
    if second and second.picture[Picture.INNER] + second.picture[Picture.OTHER] > SURE:
        raise UngradableError("The second picture is no choriocapillaris slab: replace it, or leave it out.")


def _find_lesion(
    reading: Reading, shape: tuple[int, ...], thresholds: Mapping[str, float]
) -> tuple[ActivityFinding, Mask]:
    probability, outer = round(reading.lesion, 4), reading.picture[Picture.OUTER]
    if probability < thresholds["no_cnv"] and outer >= thresholds["plainly_outer"]:
        return ActivityFinding(Status.NO_CNV, NO_CNV_REASON, probability), np.zeros(shape, bool)
    if reading.pixels.max() <= thresholds["faint_pixel"]:
        return ActivityFinding(Status.UNCERTAIN, UNPLACED, probability), np.zeros(shape, bool)
    lesion = reading.outline(shape, thresholds["pixel"])
    if probability >= thresholds["cnv"] and outer >= thresholds["outer"]:
        return ActivityFinding(Status.OK, None, probability), lesion
    return ActivityFinding(Status.UNCERTAIN, DOUBTFUL, probability), lesion


def _judge_signs(outer: Grey, halo: Halo | None, lesion: Mask, model: Model) -> dict[Sign, Criterion]:
    card = model.card
    diameter = 2 * equivalent_radius(lesion)
    if diameter < max(
        card.thresholds["smallest_diameter_px"], card.thresholds["smallest_diameter_share"] * len(lesion)
    ):
        return dict.fromkeys(Sign, Criterion())
    inputs = sign_inputs(outer, lesion, halo, SignSettings(**card.preprocessing["signs"]))
    [logits] = model.networks["signs"](*(np.stack([turn(part, view) for view in ALL_VIEWS]) for part in inputs))
    criteria = {}
    for sign, logit in zip(Sign, logits.mean(axis=0), strict=True):
        scale, bias = card.calibration[sign]
        probability = round(float(sigmoid(float(logit) * scale + bias)), 4)
        toss_up = abs(probability - 0.5) < card.thresholds["toss_up"]
        criteria[sign] = Criterion(None if toss_up else probability > 0.5, probability)
    if halo is None or halo.visible_share < LEAST_HALO_VIEW:
        criteria[Sign.HALO] = Criterion()
    return criteria


def _grade(
    finding: ActivityFinding, outer: Grey, deep: Grey | None, lesion: Mask, mm_per_pixel: float | None, model: Model
) -> ActivityFinding:
    regions = Regions.find(outer, lesion)
    halo = None if deep is None else Halo.find(deep, lesion)
    criteria = _judge_signs(outer, halo, lesion, model)
    score, activity = three_of_five(criterion.present for criterion in criteria.values())
    skeleton = thin(regions.vessels)
    masks = LesionMasks(
        lesion=lesion,
        vessels=regions.window.place(regions.vessels, lesion.shape) & lesion,
        skeleton=thin(regions.window.place(skeleton, lesion.shape, share=0.2)),
        arcade=regions.window.place(regions.arcade, lesion.shape) & lesion,
        halo=halo.window.place(halo.mask, lesion.shape) & ~lesion if halo else None,
    )
    zoom = len(regions.image) / regions.window.size
    measured = (
        measurements.measure_lesion(lesion, mm_per_pixel)
        | measurements.measure_vessels(regions.vessels, skeleton, regions.lesion, mm_per_pixel, zoom)
        | measurements.measure_halo(deep, masks.halo, lesion, mm_per_pixel)
    )
    margin = max(1, len(lesion) // 128)
    return replace(
        finding,
        criteria=criteria,
        score=score,
        activity=activity,
        measurements=measurements.rounded(measured),
        touches_edge=bool(lesion[margin:-margin, margin:-margin].sum() < lesion.sum()),
        masks=masks,
    )


def analyse_slabs(
    outer: Grey, deep: Grey | None, model: Model, *, mask: Mask | None = None, mm_per_pixel: float | None = None
) -> ActivityFinding:
    """`deep` is the choriocapillaris slab at the size of `outer`; `mask` replaces the model's outline."""
    network, thresholds = model.networks["segmenter"], model.card.thresholds
    settings = SlabSettings(**model.card.preprocessing["segmenter"])
    reading = read_slab(outer, network, settings)
    partner = None if deep is None else read_slab(deep, network, settings, views=[0])
    _check_pictures(reading, partner, thresholds, supplied=mask is not None)
    if mask is None:
        finding, mask = _find_lesion(reading, outer.shape, thresholds)
    elif mask.any():
        finding = ActivityFinding(Status.OK)
    else:
        finding = ActivityFinding(Status.NO_CNV, f"The supplied outline is empty. {NO_CNV_REASON}")
    return _grade(finding, outer, deep, mask, mm_per_pixel, model) if mask.any() else finding
