import numpy as np
import pytest
from samples import bscan

import cnvtool
from cnvtool.imaging import to_grey
from cnvtool.simulation.bscan import simulate_bscan
from cnvtool.subtype.band import BandSettings, extract_band


def test_a_tilted_retina_comes_out_flat():
    flat = bscan("normal")
    tilted = np.stack([np.roll(column, (index - 192) // 3) for index, column in enumerate(flat.T)], axis=1)
    one, other = (extract_band(image, BandSettings()).pixels for image in (flat, tilted))
    assert np.corrcoef(one.ravel(), other.ravel())[0, 1] > 0.9


def test_brightness_and_noise_floor_are_normalised():
    scan = bscan("normal")
    one, other = (extract_band(image, BandSettings()).pixels for image in (scan, scan // 2 + 60))
    assert np.abs(one - other).mean() < 0.03


@pytest.mark.parametrize("gamma", [0.7, 1.4])
def test_a_gamma_changes_neither_the_bands_place_nor_its_tone(gamma):
    scans = (bscan("mixed"), to_grey((bscan("mixed") / 255) ** gamma))
    one, other, *untoned = (extract_band(scan, BandSettings(tone=tone)) for tone in (0.31, None) for scan in scans)
    assert other.height == pytest.approx(one.height, rel=0.01) and np.abs(one.top - other.top).mean() < 0.003
    assert np.abs(one.pixels - other.pixels).mean() < 0.5 * np.abs(untoned[0].pixels - untoned[1].pixels).mean()


def test_the_activation_map_lies_on_the_lesion():
    hits = []
    for seed in range(8):
        scan = simulate_bscan(np.random.default_rng(seed), "type1")
        heat = cnvtool.classify_subtype(scan.image).views[0].activation.render(scan.image.shape)
        hits.append(heat[scan.under_rpe].mean() > 2 * heat.mean())
    assert sum(hits) >= 7
