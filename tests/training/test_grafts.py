from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from grafts import draw_grafts, graft
from outlines import grafted_rows, lenders, outlined_rows, write_table

import cnvtool
from cnvtool.manifests.reading import read_bscan_manifest
from cnvtool.manifests.rows import BScanRow
from cnvtool.simulation.bscan import simulate_bscan
from cnvtool.training.bscan_labels import LabelledScan, label_row
from cnvtool.vocabulary import COMPONENTS


def outlined(kind, seed):
    scan, masks = simulate_bscan(np.random.default_rng(seed), kind), dict.fromkeys(COMPONENTS, Path())
    row = BScanRow(number=seed, image=Path(), has_cnv=True, subtype=scan.subtype, masks=masks)
    tissues = np.dstack([scan.under_rpe, scan.above_rpe, 0 * scan.rpe]).astype(np.uint8) * 255
    return LabelledScan(row, scan.image, label_row(row), tissues)


@pytest.mark.parametrize("channel", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_a_graft_has_the_mass_on_top_and_leaves_the_choroid(channel, seed):
    pure = outlined("type1", seed), outlined("type2", seed)
    host = pure[1 - channel]
    image, tissues = graft(np.random.default_rng(seed), host, pure[channel], channel)
    under, above = (tissues[..., each] > 127 for each in (0, 1))
    both = under.any(axis=0) & above.any(axis=0)
    assert both.sum() > 5 and (above.argmax(axis=0) < under.argmax(axis=0))[both].all()
    assert not host.tissues[..., channel].any()
    choroid = np.flatnonzero(host.tissues.any(axis=(1, 2)))[-1] + 20
    assert np.array_equal(image[choroid:], host.image[choroid:])


def test_a_seed_draws_the_same_grafts_again():
    scans = [outlined(kind, seed) for kind in ("type1", "type2") for seed in range(4)]
    first, again, other = ([image for image, _ in islice(draw_grafts(scans, seed), 3)] for seed in (5, 5, 6))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_kept_readings_still_describe_the_grafts(real_data, tmp_path):
    real = write_table(tmp_path / "real.csv", list(outlined_rows(real_data / "bscans", tmp_path)))
    grafts = list(islice(grafted_rows(lenders(read_bscan_manifest(real).select("train").rows), tmp_path), 60))
    found = [cnvtool.classify_subtype(tmp_path / row["image"]).probabilities["type1"] for row in grafts]
    assert np.corrcoef(found, [row["type1_share"] for row in grafts])[0, 1] > 0.7
