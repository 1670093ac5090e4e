import numpy as np
import pytest

from cnvtool.activity.outline import outline_lesion, read_slab
from cnvtool.activity.preprocess import SlabSettings
from cnvtool.evaluation.statistics import dice
from cnvtool.imaging import turn
from cnvtool.models.loading import load_model
from cnvtool.simulation.octa import simulate_eye
from cnvtool.vocabulary import Task


def outline(slab, zoom):
    model = load_model(None, Task.ACTIVITY)
    segmenter = model.networks["segmenter"], SlabSettings(**model.card.preprocessing["segmenter"] | {"zoom": zoom})
    return outline_lesion(slab, read_slab(slab, *segmenter), *segmenter, model.card.thresholds["pixel"])


def test_a_closer_look_outlines_small_lesions_better():
    eyes = [simulate_eye(np.random.default_rng(seed), lesions=1, extent=0.06) for seed in range(16)]
    far, near = (np.mean([dice(outline(eye.outer, zoom), eye.lesion) for eye in eyes]) for zoom in (1, 1.8))
    assert near > far


@pytest.mark.parametrize("view", [1, 4, 7])
def test_the_closer_look_turns_with_an_oblong_slab(eye, view):
    slab = eye.outer[11:, 50:]
    assert dice(turn(outline(slab, 1.8), view), outline(np.ascontiguousarray(turn(slab, view)), 1.8)) > 0.995
