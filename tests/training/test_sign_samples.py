from dataclasses import replace

import numpy as np
import pytest
import torch

from cnvtool.activity.preprocess import SignSettings
from cnvtool.training.loop import collate
from cnvtool.training.sign_samples import (
    BORDERLINE_WEIGHT,
    INPUTS,
    STEADINESS,
    TWINS,
    LabelledLesion,
    SignSampler,
    reexport,
    signs_loss,
)
from cnvtool.vocabulary import Sign


@pytest.fixture(scope="module")
def lesion(eye):
    shown = {"shape": 0.3, "branching": 0.3, "halo": 0.3}
    return LabelledLesion.prepare(eye.outer, None, eye.lesion, {"shape": True}, shown, SignSettings())


def test_a_borderline_sign_is_taught_by_its_share_and_a_label_overrules_it(lesion):
    assert lesion.sample()["target"][:2] == pytest.approx([1, 0.3])
    assert lesion.sample()["weight"] == pytest.approx([1, BORDERLINE_WEIGHT, 0, 0, 0])


@pytest.mark.parametrize("shape", [(304, 304), (200, 640)])
def test_a_reexport_keeps_the_frame_and_loses_fine_detail(shape):
    rng = np.random.default_rng(0)
    slab = rng.integers(0, 100, shape, np.uint8)
    slab[:, : shape[1] // 2] += 150
    copy = reexport(rng, slab)
    assert copy.shape == shape and np.mean((copy > 125) == (slab > 125)) > 0.99
    assert copy[:, :100].std() < 0.8 * slab[:, :100].std()


def test_a_twin_comes_from_the_reexport_where_there_is_one(lesion):
    def drawn(lesion, *, twins):
        return SignSampler([lesion], balance=0, twins=twins)(np.random.default_rng(0))

    black = drawn(replace(lesion, twin=[0 * part for part in lesion.inputs]), twins=True)
    assert black["lesion"].any() and not black["twin_lesion"].any()
    assert drawn(lesion, twins=True)["twin_lesion"].any() and not drawn(lesion, twins=False).keys() & TWINS


def test_twins_that_disagree_cost_more_even_without_a_label():
    def network(lesion, *_):
        return (lesion.expand(-1, len(Sign)),)

    def loss(first, second):
        sample = dict.fromkeys(INPUTS, np.full(1, first)) | dict.fromkeys(TWINS, np.full(1, second))
        sample |= dict.fromkeys(("target", "weight"), np.zeros(len(Sign)))
        return signs_loss(network, collate([sample] * 3, torch.device("cpu"))).item()

    assert [loss(3, 3), loss(3, 1)] == pytest.approx([0, STEADINESS * 4 * len(Sign)])
