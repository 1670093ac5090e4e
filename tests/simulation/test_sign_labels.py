import cv2
import numpy as np
import pytest
import samples

from cnvtool.imaging import blur, to_grey
from cnvtool.simulation.appearance import Drawing, measure_appearance
from cnvtool.simulation.sign_labels import FORMULAS, read_vessel_signs
from cnvtool.vocabulary import Sign

SIDE, RADIUS, SPOKES = 200, 60, 12
CENTRE = (SIDE // 2, SIDE // 2)


def drawing(*, rings):
    """Spokes, closed by an arcade at the rim and by further rings inside."""
    spokes, arcade = np.zeros((2, SIDE, SIDE), np.float32)
    for tip in RADIUS * np.exp(2j * np.pi * np.arange(SPOKES) / SPOKES):
        cv2.line(spokes, CENTRE, (CENTRE[0] + round(tip.real), CENTRE[1] + round(tip.imag)), 1, 2)
    for index in range(rings):
        cv2.circle(spokes if index else arcade, CENTRE, RADIUS - 15 * index, 1, 2)
    flow = np.maximum(spokes, arcade)
    return Drawing(flow, arcade, samples.disc(SIDE, RADIUS + 2), flow > 0, meshes_across=7)


def looks(drawn, signal=0.7, noise=0.02):
    grain = noise * np.random.default_rng(0).standard_normal((SIDE, SIDE))
    return measure_appearance(to_grey(0.2 + signal * blur(drawn.flow, 0.7) + grain), drawn)


def labels(appearance, degree):
    return {sign: each.label for sign, each in read_vessel_signs(appearance, dict.fromkeys(Sign, degree)).items()}


@pytest.mark.parametrize("rings", [0, 1, 3])
def test_loops_and_closure_of_a_wheel(rings):
    found = looks(drawing(rings=rings))
    assert np.expm1([found.loops_drawn, found.loops_seen]) == pytest.approx(SPOKES * rings)
    assert found.closure == pytest.approx(min(rings, 1), abs=0.02) and found.fidelity > 0.95
    assert found.enclosed == pytest.approx(1 if rings else found.density, abs=0.05) and found.density < 0.4


def test_a_label_needs_the_picture_and_the_degree_to_agree():
    wheel, tree = looks(drawing(rings=3)), looks(drawing(rings=0))
    for sign in (Sign.ANASTOMOSES, Sign.ARCADE):
        assert [labels(each, degree)[sign] for each in (wheel, tree) for degree in (1, 0)] == [True, None, None, False]


def test_brightness_does_not_move_a_sign():
    dim, bright = (looks(drawing(rings=3), signal) for signal in (0.35, 0.8))
    for formula in FORMULAS.values():
        assert formula(dim) == pytest.approx(formula(bright), abs=0.02)


def test_vessels_lost_in_noise_teach_doubt():
    readings = read_vessel_signs(looks(drawing(rings=3), signal=0.05, noise=0.15), dict.fromkeys(Sign, 1))
    assert {(each.label, each.shown) for each in readings.values()} == {(None, 0.5)}
