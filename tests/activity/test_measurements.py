import cv2
import numpy as np
import pytest
import skimage.morphology
from samples import disc

from cnvtool.activity import measurements
from cnvtool.activity.regions import Halo, Regions, rim_of, seg_pa
from cnvtool.activity.skeleton import thin

SIDE = 201
FIELD = np.ones((SIDE, SIDE), bool)


def lines(*ends, width=1):
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    for start, end in ends:
        cv2.line(canvas, start, end, 1, width)
    return canvas > 0


def measured(vessels, lesion=FIELD, **options):
    return measurements.measure_vessels(vessels, thin(vessels), lesion, 0.01, **options)


def counts(vessels):
    return [measured(vessels)[name] for name in ("junctions", "end_points", "loops")]


def test_thinning_equals_scikit_images(eye):
    for mask in (eye.vessels, eye.lesion, eye.outer > 90):
        assert np.array_equal(thin(mask), skimage.morphology.thin(mask))


def test_area_diameter_and_solidity():
    found = measurements.measure_lesion(disc(SIDE, 50), 0.01)
    assert found["lesion_area_mm2"] == pytest.approx(np.pi * 0.5**2, rel=0.005)
    assert found["greatest_diameter_mm"] == pytest.approx(1, rel=0.02)
    assert found["solidity"] == pytest.approx(1, abs=0.02)
    corner = FIELD.copy()
    corner[100:, 100:] = False
    assert measurements.measure_lesion(corner, None)["solidity"] == pytest.approx(6 / 7, abs=0.01)
    assert measurements.measure_lesion(corner, None)["lesion_area_mm2"] is None


@pytest.mark.parametrize("degrees", [0, 22, 45, 70, 90])
def test_a_straight_vessel_at_any_angle(degrees):
    end = (20 + round(160 * np.cos(np.radians(degrees))), 20 + round(160 * np.sin(np.radians(degrees))))
    found = measured(lines(((20, 20), end)))
    assert found["skeleton_length_mm"] == pytest.approx(1.6, rel=0.02)
    assert found["tortuosity"] == pytest.approx(1, abs=0.01)
    assert found["fractal_dimension"] == pytest.approx(1, abs=0.12)


def test_area_density_and_calibre_of_a_bar():
    bar = np.zeros_like(FIELD)
    bar[98:103, 10:190] = True
    found = measured(bar)
    assert (found["vessel_area_px"], found["vessel_area_mm2"]) == (900, pytest.approx(0.09))
    assert found["vessel_density_percent"] == pytest.approx(100 * 900 / SIDE**2)
    assert found["mean_calibre_px"] == pytest.approx(5, rel=0.04)
    assert measured(bar, zoom=2)["mean_calibre_px"] == pytest.approx(2.5, rel=0.04)


def test_a_semicircle_has_tortuosity_half_pi():
    arc = cv2.ellipse(np.zeros((SIDE, SIDE), np.uint8), (100, 100), (80, 80), 0, 0, 180, 1) > 0
    assert measured(arc)["tortuosity"] == pytest.approx(np.pi / 2, rel=0.02)


def test_junctions_end_points_and_loops():
    assert counts(lines(((100, 20), (100, 180)), ((20, 100), (180, 100)), width=3)) == [1, 4, 0]
    assert counts(lines(((100, 100), (100, 180)), ((100, 100), (40, 30)), ((100, 100), (160, 30)))) == [1, 3, 0]
    hatch = [ends for at in (60, 100, 140) for ends in (((at, 20), (at, 180)), ((20, at), (180, at)))]
    assert counts(lines(*hatch, width=3)) == [9, 12, 4]
    assert measured(lines(*hatch))["skeleton_length_px"] == pytest.approx(6 * 160, rel=0.02)
    ring = disc(SIDE, 62) & ~disc(SIDE, 58)
    assert counts(ring) == [0, 0, 1]
    assert measured(ring)["skeleton_length_px"] == pytest.approx(2 * np.pi * 60, rel=0.02)


def test_fractal_dimension_of_known_sets():
    rows, columns = np.indices((256, 256))
    assert measurements.fractal_dimension(rows & columns == 0) == pytest.approx(np.log2(3))
    assert measurements.fractal_dimension(rows >= 0) == pytest.approx(2)


def test_lacunarity_of_even_and_of_random_sets():
    assert measurements.lacunarity(FIELD, FIELD) == 1
    # Independent pixels of density p give 1 + (1 - p) / (p n) in boxes of n pixels.
    expected = np.mean([1 + 0.8 / (0.2 * size**2) for size in (2, 4, 8, 16)])
    assert measurements.lacunarity(np.random.default_rng(0).random(FIELD.shape) < 0.2, FIELD) == pytest.approx(
        expected, rel=0.02
    )


def test_seg_pa_keeps_the_gaps_at_the_rim_and_closure_tells_a_wheel_from_a_star():
    lesion = disc(SIDE, 80)
    star = lines(((20, 100), (180, 100)), ((100, 20), (100, 180)), width=3) & lesion
    gaps = seg_pa(star, lesion)
    assert np.array_equal(gaps | star & rim_of(lesion), rim_of(lesion))
    assert not (gaps & (star | disc(SIDE, 54) | ~lesion)).any()
    assert measured(star, lesion)["rim_closure_percent"] == 0
    assert measured(star | lesion & ~disc(SIDE, 77), lesion)["rim_closure_percent"] == 100


def test_vessels_are_found_whatever_the_brightness():
    truth = lines(((40, 60), (160, 140)), ((40, 140), (160, 60)), width=5)
    for level in (60, 220):
        regions = Regions.find((truth * level + 10).astype(np.uint8), disc(SIDE, 90))
        assert np.mean(regions.window.place(regions.vessels, truth.shape) != truth) < 0.005


def test_seg_dh_grows_through_a_dark_ring_but_not_to_a_separate_patch():
    lesion, ring, patch = disc(SIDE, 40), disc(SIDE, 55), disc(SIDE, 6, (100, 172))
    deep = np.where(ring | patch, 40, 160).astype(np.uint8)
    halo = Halo.find(deep, lesion)
    mask = halo.window.place(halo.mask, lesion.shape)
    assert not (mask & patch).any()
    area = measurements.measure_halo(deep, mask, lesion, 0.01)["halo_area_mm2"]
    assert area == pytest.approx(np.pi * (0.55**2 - 0.4**2), rel=0.1)
    assert not Halo.find(np.full_like(deep, 160), lesion).mask.any()


def test_flow_deficit_by_ring():
    deep = np.where(disc(SIDE, 40), 10, 160).astype(np.uint8)
    deep[:100][disc(SIDE, 50)[:100]] = 10
    found = measurements.measure_halo(deep, None, disc(SIDE, 30), 0.02)
    assert [found[f"flow_deficit_ring{ring}_percent"] for ring in (1, 2, 3)] == pytest.approx([100, 50, 0], abs=4)
