import numpy as np
from samples import bscan

import cnvtool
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


def test_the_activation_map_lies_on_the_lesion():
    hits = []
    for seed in range(8):
        scan = simulate_bscan(np.random.default_rng(seed), "type1")
        heat = cnvtool.classify_subtype(scan.image).views[0].activation.render(scan.image.shape)
        hits.append(heat[scan.under_rpe].mean() > 2 * heat.mean())
    assert sum(hits) >= 7
