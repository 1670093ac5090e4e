import pytest
import torch
from torch.nn.functional import avg_pool2d

from cnvtool.training.bscan_samples import vary_bands
from cnvtool.training.sign_samples import INPUTS, TWINS, vary_lesions
from cnvtool.training.slab_samples import vary_slabs
from cnvtool.training.variation import shrunk


def blobs(rows, columns):
    torch.manual_seed(0)
    image = torch.zeros(16, 1, rows, columns)
    image[..., rows // 4 : rows // 2, columns // 8 : columns // 2] = 1
    return image


def centres(maps):
    """From 0 to 1, down and across."""
    profiles = maps.sum((1, 3)), maps.sum((1, 2))
    return torch.stack(
        [each @ (torch.arange(each.shape[1]) + 0.5) / each.shape[1] / each.sum(1) for each in profiles], 1
    )


def test_a_slab_and_its_mask_come_in_the_same_eight_views():
    image = blobs(32, 32)
    varied = vary_slabs({"image": image, "mask": avg_pool2d(image, 2)})
    assert torch.equal(varied["mask"], avg_pool2d(varied["image"], 2))
    assert len(varied["image"].unique(dim=0)) == 8


def test_a_band_and_its_coarser_maps_move_together_and_never_turn_over():
    image = blobs(224, 320)
    varied = vary_bands({"image": image, "tissues": avg_pool2d(image, 8)})
    moved = centres(varied["image"])
    assert moved.numpy() == pytest.approx(centres(varied["tissues"]).numpy(), abs=0.004)
    assert (moved[:, 0] < 0.5).all() and moved[:, 0].std() > 0.004 and (moved[:, 1] > 0.5).sum() == 8


def test_a_lesions_inputs_move_together_and_its_twins_otherwise():
    image = blobs(64, 64)
    varied = vary_lesions(dict(zip(INPUTS + TWINS, 2 * [image, image, avg_pool2d(image, 2)], strict=True)))
    lesion, arcade, halo, twin, *_ = (centres(varied[name]).numpy() for name in INPUTS + TWINS)
    assert lesion == pytest.approx(arcade, abs=0.004) and lesion == pytest.approx(halo, abs=0.004)
    assert (abs(lesion - twin).max(1) > 0.02).all()


def test_shrinking_softens_only_the_images_whose_turn_it_is():
    images = torch.rand(5, 1, 20, 20, generator=torch.Generator().manual_seed(0))
    softer = shrunk(images, (1, 0.5)).std((1, 2, 3)) < 0.7 * images.std((1, 2, 3))
    assert softer.tolist() == [False, True, False, True, False]
