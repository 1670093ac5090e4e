import numpy as np
import pytest

from cnvtool.simulation.bscan import KINDS, insert_lesion, simulate_bscan
from cnvtool.simulation.octa import simulate_eye
from cnvtool.simulation.retina import draw_retina, trace_retina
from cnvtool.vocabulary import Sign


@pytest.mark.parametrize("kind", KINDS)
def test_masks_match_the_kind_and_lie_on_the_right_side_of_the_rpe(kind):
    scan = simulate_bscan(np.random.default_rng(1), kind)
    assert (scan.under_rpe.any(), scan.above_rpe.any()) == (kind in ("type1", "mixed"), kind in ("type2", "mixed"))
    beneath = np.cumsum(scan.rpe, axis=0) > 0
    assert not (scan.under_rpe & ~beneath).any() and not (scan.above_rpe & beneath & ~scan.rpe).any()


def test_bruchs_membrane_is_traced_and_a_detachment_lifts_the_rpe_off_it():
    rng = np.random.default_rng(2)
    retina = draw_retina(rng)
    traced = trace_retina(retina.image)
    assert np.abs(traced.bruch - retina.bruch).mean() < 3
    scan = insert_lesion(rng, traced, "type1")
    assert scan.image[scan.rpe].mean() > 1.3 * scan.image[scan.under_rpe].mean()


@pytest.mark.parametrize("sign", Sign)
def test_each_degree_controls_its_sign(sign):
    for degree in (0, 1):
        eyes = [simulate_eye(np.random.default_rng(seed), lesions=1, degrees={sign: degree}) for seed in range(60)]
        labels = [eye.signs[sign] for eye in eyes if sign in eye.signs]
        assert len(labels) >= 10 and np.mean(np.array(labels) == degree) >= 0.7


def test_eyes_vary_and_their_masks_fit():
    eyes = [simulate_eye(np.random.default_rng(seed)) for seed in range(80)]
    assert {eye.pattern for eye in eyes} == {None, "medusa", "sea-fan", "tangled", "filamentous", "dead-tree"}
    assert {eye.fov_mm for eye in eyes} == {3, 6}
    for eye in eyes:
        assert eye.outer.shape == eye.choriocapillaris.shape == eye.lesion.shape
        assert eye.lesion.any() == bool(eye.pattern) and (eye.vessels & ~eye.lesion).sum() <= 0.01 * eye.lesion.sum()


@pytest.mark.parametrize("kind", ["bscan", "octa"])
def test_a_seed_fixes_the_files_and_nothing_is_overwritten(cli, tmp_path, kind):
    for threads in "12":
        assert cli("simulate", kind, "--count", 3, "--threads", threads, "--out", tmp_path / threads).code == 0
    one, other = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "12")
    assert one == other and one["manifest.csv"].count(b"simulated") == 3
    assert cli("simulate", kind, "--out", tmp_path / "1").code == 2
