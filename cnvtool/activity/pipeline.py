"""From the files or arrays of one eye to its result."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cnvtool.activity.analysis import SWAPPED, analyse_slabs
from cnvtool.arrays import Grey
from cnvtool.imaging import resize
from cnvtool.jobs import Job, Label, region_of, shown
from cnvtool.models.loading import Model
from cnvtool.results import ActivityResult, SlabViews
from cnvtool.scans.pairing import conflict, peek
from cnvtool.scans.scale import Scale, scale_in_file
from cnvtool.scans.scan import Header, Layer, ScanError, UngradableError, WrongScanError
from cnvtool.scans.slabs import Slab, load_slab

SAME_FIELD_TOLERANCE = 0.04  # in aspect ratio and in millimetres
NOT_OUTER = {
    Layer.CHORIOCAPILLARIS: "This is a choriocapillaris slab without an outer-retina slab to pair it with.",
    Layer.OTHER_SLAB: "This is labelled as another slab: give the outer-retina flow slab.",
    Layer.MASK: "Its name says that this is a mask: pass an outline with --mask or as corrected_mask.",
}


def _own_scale(slab: Slab) -> Scale | None:
    return scale_in_file(slab.path, slab.header.spacing_mm, slab.box.shape, cropped=slab.cropped)


def _partner_image(job: Job, outer: Slab) -> Grey | None:
    if job.choriocapillaris is None:
        return None
    try:
        deep = load_slab(job.choriocapillaris)
    except ScanError as error:
        kind = UngradableError if isinstance(error, UngradableError) else ScanError
        raise kind(f"The choriocapillaris slab cannot be used. {error}") from error
    sizes = [[slab.image.shape[0] / slab.image.shape[1]] for slab in (outer, deep)]
    if (one := _own_scale(outer)) and (other := _own_scale(deep)):
        sizes = [list(one.field_mm(outer.box.shape)), list(other.field_mm(deep.box.shape))]
    mismatch = conflict(outer.header, deep.header)
    if not np.allclose(sizes[0], sizes[1], rtol=SAME_FIELD_TOLERANCE):
        mismatch = "they show fields of different shape or size"
    if np.array_equal(outer.image, deep.image):
        mismatch = "they are the same picture"
    if deep.header.layer in (Layer.OUTER, Layer.OTHER_SLAB):
        mismatch = "the second is labelled as another slab than the choriocapillaris"
    if mismatch:
        raise UngradableError(f"The two slabs cannot belong together: {mismatch}.")
    job.check_eye(deep.header)
    return resize(deep.image, outer.image.shape)


def _assess(job: Job, model: Model) -> dict[str, Any]:
    outer = load_slab(job.source)
    deep = _partner_image(job, outer)
    scale = _own_scale(outer)
    if job.fov_mm:
        width = Scale.of_field(job.fov_mm, outer.box.shape, job.fov_source)
        scale = replace(
            width, spacing_mm=(width.spacing_mm[0] * len(outer.image) / outer.box.shape[0], width.spacing_mm[1])
        )
    mm_per_pixel = scale.spacing_mm[1] if scale else None
    supplied = None if job.mask is None else outer.read_mask(job.mask)
    with model.slots:
        finding = analyse_slabs(outer.image, deep, model, mask=supplied, mm_per_pixel=mm_per_pixel)
    fields = vars(finding) | {
        "region": region_of(outer.box),
        "scale_source": scale and scale.source,
        "pixel_spacing_mm": scale and scale.spacing_mm,
        "outline_source": "supplied" if job.mask is not None else "model" if finding.masks else None,
        "views": SlabViews(outer.image, deep, finding.masks, mm_per_pixel, outer.shape),
    }
    if finding.masks:
        restored = {name: outer.restore(mask) for name, mask in vars(finding.masks).items() if mask is not None}
        fields["masks"] = replace(finding.masks, **restored)
    return fields


def assess_job(job: Job, model: Model, label: Label = str) -> list[ActivityResult]:
    """A list of one, like `classify_job`'s. A slab that cannot be analysed gives a result too."""
    header, partner = (
        peek(each) if isinstance(each, Path) else Header() for each in (job.source, job.choriocapillaris)
    )
    try:
        if job.candidates:
            listed = "; ".join(map(label, job.candidates))
            raise ScanError(f"The pair is ambiguous: rename the files or use a manifest. Candidates: {listed}")
        if (
            header.layer is Layer.CHORIOCAPILLARIS
            and job.choriocapillaris is not None
            and partner.layer is not header.layer
        ):
            raise UngradableError(SWAPPED)
        if header.layer in NOT_OUTER:
            raise WrongScanError(NOT_OUTER[header.layer])
        job.check_eye(header)
        answer = _assess(job, model)
    except ScanError as error:
        # Cirrus stores some slabs as photographs, so those are tried; the rest are fundus images.
        fundus = header.layer is Layer.PHOTOGRAPH and isinstance(error, UngradableError)
        answer = job.failure(WrongScanError(str(error)) if fundus else error)
    header = replace(header, laterality=header.laterality or partner.laterality)
    return [
        ActivityResult(
            **job.identify(header, model, label), choriocapillaris=shown(job.choriocapillaris, label), **answer
        )
    ]
