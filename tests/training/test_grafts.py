from pathlib import Path

import numpy as np
import pytest

from cnvtool.manifests.rows import BScanRow
from cnvtool.networks.outputs import TYPES
from cnvtool.simulation.bscan import simulate_bscan
from cnvtool.subtype.band import BandSettings
from cnvtool.training.bscan_labels import LabelledScan, label_row
from cnvtool.training.bscan_samples import BScanSampler
from cnvtool.training.grafts import Grafter, graft
from cnvtool.vocabulary import COMPONENTS

UNDER, ABOVE = 0, 1


def outlined(kind, seed, masks=COMPONENTS):
    scan = simulate_bscan(np.random.default_rng(seed), kind)
    row = BScanRow(number=seed, image=Path(), has_cnv=True, subtype=scan.subtype, masks=dict.fromkeys(masks, Path()))
    tissues = np.dstack([scan.under_rpe, scan.above_rpe, 0 * scan.rpe]).astype(np.uint8) * 255
    return LabelledScan(row, scan.image, label_row(row), tissues)


@pytest.fixture(scope="module")
def scans():
    return [outlined(kind, seed) for kind in ("type1", "type2") for seed in range(20)]


@pytest.mark.parametrize("channel", [UNDER, ABOVE])
@pytest.mark.parametrize("seed", range(5))
def test_a_graft_makes_a_mixed_lesion_with_the_mass_on_top(scans, channel, seed):
    donors = Grafter(scans).donors
    host = donors[1 - channel][seed]
    grown = graft(np.random.default_rng(seed), host, donors[channel][seed], channel)
    under, above = (grown.tissues[..., each] > 127 for each in (UNDER, ABOVE))
    both = under.any(axis=0) & above.any(axis=0)
    assert both.sum() > 5 and (above.argmax(axis=0) < under.argmax(axis=0))[both].all()
    assert grown.labels.target[TYPES].argmax() == 2 and grown.labels.target[TYPES].sum() == pytest.approx(1)
    assert host.labels.target[TYPES].argmax() == 1 - channel and not host.tissues[..., channel].any()
    choroid = np.flatnonzero(host.tissues.any(axis=(1, 2)))[-1] + 20
    assert np.array_equal(grown.image[choroid:], host.image[choroid:])


def test_more_of_the_same_component_keeps_the_type(scans):
    grown = graft(np.random.default_rng(0), *Grafter(scans).donors[UNDER][:2], UNDER)
    assert grown.labels.target[TYPES][0] > 0.95 and not grown.tissues[..., ABOVE].any()


def test_grafting_needs_enough_scans_with_both_outlines(scans):
    half_known = [outlined("type2", seed, masks=["above_rpe"]) for seed in range(20)]
    assert Grafter(scans) and not Grafter(scans[:25]) and not Grafter(scans[:20] + half_known)


@pytest.mark.parametrize(("simulated_share", "grafts"), [(1e-9, True), (0, False)])
def test_only_a_recipe_that_simulates_also_grafts(scans, simulated_share, grafts):
    sampler = BScanSampler(scans, BandSettings(), simulated_share=simulated_share, balance=0)
    drawn = [sampler(np.random.default_rng(seed)) for seed in range(20)]
    assert all(sample["tissues"].any() for sample in drawn)
    assert any(sample["target"][TYPES].argmax() == 2 for sample in drawn) == grafts
