import numpy as np
import pytest
import torch

from cnvtool.manifests.rows import Reading
from cnvtool.networks.outputs import CNV, HINT_WIDTH, HINTS, TYPES
from cnvtool.networks.teacher import Answer, Teacher
from cnvtool.subtype.band import BandSettings
from cnvtool.training import distillation
from cnvtool.training.bscan_labels import label
from cnvtool.training.bscan_samples import make_sample
from cnvtool.training.distillation import TEACHER_MAP_SHARE, TEACHER_SHARE, prepare_lessons, with_blends
from cnvtool.training.workspace import Workspace
from cnvtool.vocabulary import Subtype


class SureOfMixed:
    def __init__(self, cnv_logit):
        self.logits = torch.tensor([-20.0, -20, 20, cnv_logit, 0, 0, 0])

    def __call__(self, images):
        torch.manual_seed(0)
        maps = [torch.randn(len(images), 96, side, side) for side in (4, 2)]
        return Answer(self.logits.expand(len(images), -1), torch.full((len(images), 3, 8, 8), 20.0), maps)


@pytest.fixture
def lessons(bscan, tmp_path, monkeypatch):
    def prepare(teacher, labels):
        monkeypatch.setattr(distillation, "BLENDS_PER_BAND", 0)
        sample = make_sample(bscan, labels, BandSettings())
        return sample, prepare_lessons(teacher, lambda _: sample, 32, Workspace(tmp_path, torch.device("cpu")))

    return prepare


def first_of(lessons):
    return {name: column[0].numpy() for name, column in lessons.take(1).items()}


def test_a_lesson_mixes_the_label_with_the_teachers_answer(lessons):
    sample, taught = lessons(SureOfMixed(20), label([Reading(Subtype.TYPE1, 3)], has_cnv=True))
    lesson = first_of(taught)
    mixed = TEACHER_SHARE * np.array([0, 0, 1]) + (1 - TEACHER_SHARE) * sample["target"][TYPES]
    assert lesson["target"][TYPES] == pytest.approx(mixed, abs=1e-5)
    assert lesson["tissues"] == pytest.approx(TEACHER_MAP_SHARE, abs=1e-3) and not sample["tissues"].any()
    hints = taught.columns[HINTS[0]].double().numpy()
    assert hints.shape[1] == HINT_WIDTH and np.mean(hints**2) == pytest.approx(1, abs=0.01)


def test_no_type_is_taught_where_the_teacher_sees_no_cnv(lessons):
    lesson = first_of(lessons(SureOfMixed(-20), label([], has_cnv=False))[1])
    assert lesson["weight"][TYPES] == pytest.approx(0, abs=1e-6)
    assert (lesson["target"][CNV], lesson["weight"][CNV]) == pytest.approx((0, 1), abs=1e-6)


def test_only_an_unmirrored_band_is_held_to_the_teachers_features(lessons, monkeypatch):
    monkeypatch.setattr(distillation, "SCALES", (1,))
    sample, taught = lessons(SureOfMixed(20), label([], has_cnv=True))
    drawn = taught.take(24)
    same = [np.corrcoef(image.numpy().ravel(), sample["image"].ravel())[0, 1] > 0.999 for image in drawn["image"]]
    assert same == drawn["has_hints"].tolist() and set(same) == {True, False}


def test_a_shrunk_band_is_softer_and_keeps_the_answer(lessons, monkeypatch):
    monkeypatch.setattr(distillation, "SCALES", (0.6,))
    sample, taught = lessons(SureOfMixed(20), label([], has_cnv=True))
    lesson = first_of(taught)
    assert lesson["image"].shape == sample["image"].shape
    assert np.array_equal(lesson["target"], taught.columns["target"][0])
    assert np.abs(np.diff(lesson["image"])).mean() < 0.8 * np.abs(np.diff(sample["image"])).mean()


def test_a_blend_of_two_bands_keeps_neither_label_but_the_maps_that_both_have():
    levels = torch.tensor([0.0, 1]).view(2, 1, 1, 1)
    batch = {
        "image": levels.expand(2, 1, 8, 320),
        "tissues": levels.expand(2, 3, 1, 40),
        "weight": torch.ones(2, 7),
        "has_tissues": torch.tensor([[1.0, 1, 0], [1, 1, 1]]),
    }
    torch.manual_seed(0)
    longer = with_blends(batch, 1)
    assert all(torch.equal(longer[name][:2], column) for name, column in batch.items())
    blended = {name: column[2].numpy() for name, column in longer.items()}
    assert (blended["image"][0, 0, 0], blended["image"][0, 0, -1]) == (0, 1)
    assert blended["tissues"].mean() == pytest.approx(blended["image"].mean(), abs=0.01)
    assert not blended["weight"].any() and blended["has_tissues"].tolist() == [1, 1, 0]


@torch.no_grad()
def test_the_full_teacher_answers_with_its_members_mean_and_spares_dinos_first_blocks():
    teacher, images = Teacher(light=False).eval(), torch.rand(1, 1, 224, 320)
    answer, (first, second) = teacher(images), teacher.answers(images)
    torch.testing.assert_close(answer.logits, (first.logits + second.logits) / 2)
    assert [level.shape[2:] for level in (answer.tissues, *answer.pyramid)] == [(28, 40), (14, 20), (7, 10)]
    shares = [teacher.rate_share(name) for name, _ in teacher.named_parameters() if name.endswith("qkv.weight")]
    assert shares == sorted(set(shares)) and len(shares) == 12 and shares[-1] < 1
    assert {teacher.rate_share(name) for name, _ in teacher.named_parameters() if ".dino." not in name} == {1}
