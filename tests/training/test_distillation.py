import numpy as np
import pytest
import torch

from cnvtool.manifests.rows import Reading
from cnvtool.networks.erdf import Prediction
from cnvtool.networks.outputs import CNV, HINT_WIDTH, HINTS, TYPES
from cnvtool.subtype.band import BandSettings
from cnvtool.training import distillation
from cnvtool.training.bscan_labels import label
from cnvtool.training.bscan_samples import make_sample
from cnvtool.training.distillation import TEACHER_MAP_SHARE, TEACHER_SHARE, Lessons, blend
from cnvtool.training.loop import Recipe
from cnvtool.training.workspace import Workspace
from cnvtool.vocabulary import Subtype


class SureOfMixed:
    def __init__(self, cnv_logit):
        self.logits = torch.tensor([-20.0, -20, 20, cnv_logit, 0, 0, 0])

    def predict(self, images):
        torch.manual_seed(0)
        maps = [torch.randn(len(images), 96, side, side) for side in (4, 2)]
        return Prediction(self.logits.expand(len(images), -1), maps[-1], maps)

    def segment(self, pyramid):
        return torch.full((len(pyramid[0]), 3, 8, 8), 20.0)


@pytest.fixture
def lessons(bscan, tmp_path, monkeypatch):
    def prepare(teacher, labels):
        monkeypatch.setattr(distillation, "BLENDED_SHARE", 0)
        sample = make_sample(bscan, labels, BandSettings())
        recipe = Recipe(epochs=1, samples=160, batch_size=8, learning_rate=1)
        return sample, Lessons.prepare(teacher, lambda _: sample, recipe, Workspace(tmp_path, torch.device("cpu")))

    return prepare


def test_a_lesson_mixes_the_label_with_the_teachers_answer(lessons):
    sample, taught = lessons(SureOfMixed(20), label([Reading(Subtype.TYPE1, 3)], has_cnv=True))
    lesson = taught(np.random.default_rng(0))
    mixed = TEACHER_SHARE * np.array([0, 0, 1]) + (1 - TEACHER_SHARE) * sample["target"][TYPES]
    assert lesson["target"][TYPES] == pytest.approx(mixed, abs=1e-5)
    assert lesson["tissues"] == pytest.approx(TEACHER_MAP_SHARE, abs=1e-3) and not sample["tissues"].any()
    hints = np.stack([each[HINTS[0]] for each in taught.kept]).astype(float)
    assert hints.shape[1] == HINT_WIDTH and np.mean(hints**2) == pytest.approx(1, abs=0.01)


def test_no_type_is_taught_where_the_teacher_sees_no_cnv(lessons):
    lesson = lessons(SureOfMixed(-20), label([], has_cnv=False))[1](np.random.default_rng(0))
    assert lesson["weight"][TYPES] == pytest.approx(0, abs=1e-6)
    assert (lesson["target"][CNV], lesson["weight"][CNV]) == pytest.approx((0, 1), abs=1e-6)


def test_only_an_unmirrored_band_is_held_to_the_teachers_features(lessons, monkeypatch):
    monkeypatch.setattr(distillation, "SHRUNK_SHARE", 0)
    sample, taught = lessons(SureOfMixed(20), label([], has_cnv=True))
    drawn = [taught(np.random.default_rng(seed)) for seed in range(12)]
    same = [np.corrcoef(each["image"].ravel(), sample["image"].ravel())[0, 1] > 0.999 for each in drawn]
    assert same == [each["has_hints"] for each in drawn] and set(same) == {True, False}


def test_a_shrunk_band_is_softer_and_keeps_the_answer(lessons, monkeypatch):
    monkeypatch.setattr(distillation, "SHRUNK_SHARE", 1)
    sample, taught = lessons(SureOfMixed(20), label([], has_cnv=True))
    lesson = taught(np.random.default_rng(0))
    assert lesson["image"].shape == sample["image"].shape and np.array_equal(lesson["target"], taught.kept[0]["target"])
    assert np.abs(np.diff(lesson["image"])).mean() < 0.8 * np.abs(np.diff(sample["image"])).mean()


def test_a_blend_of_two_bands_keeps_neither_label_but_the_maps_that_both_have():
    first, second = (
        {
            "image": np.full((1, 8, 320), level),
            "tissues": np.full((3, 1, 40), level),
            "weight": np.ones(7),
            "has_tissues": np.array([1, 1, level]),
        }
        for level in (0.0, 1.0)
    )
    blended = blend(np.random.default_rng(0), first, second)
    assert (blended["image"][0, 0, 0], blended["image"][0, 0, -1]) == (0, 1)
    assert blended["tissues"].mean() == pytest.approx(blended["image"].mean(), abs=0.01)
    assert not blended["weight"].any() and blended["has_tissues"].tolist() == [1, 1, 0]
