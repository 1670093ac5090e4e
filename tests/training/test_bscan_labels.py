import numpy as np
import pytest
import samples

from cnvtool.errors import UsageError
from cnvtool.manifests.reading import read_bscan_manifest
from cnvtool.models.loading import load_model
from cnvtool.networks.outputs import TYPES, UNTYPABLE
from cnvtool.scans.scan import ScanError
from cnvtool.simulation.bscan import simulate_bscan
from cnvtool.training.bscan_labels import DOUBTED_MASK, label_row, load_scan
from cnvtool.training.subtype import _reader_shares
from cnvtool.vocabulary import Task

MIXED = simulate_bscan(np.random.default_rng(3), "mixed")


@pytest.fixture
def row(tmp_path):
    samples.save(tmp_path / "scan.png", np.pad(MIXED.image, 40, constant_values=255))
    samples.save(tmp_path / "under.png", np.pad(MIXED.under_rpe, 40))
    samples.save(tmp_path / "above.png", np.pad(MIXED.above_rpe, 40))
    samples.save(tmp_path / "small.png", MIXED.above_rpe)

    def read(**cells):
        cells = {"image": "scan.png", "diagnosis": "cnv"} | cells
        (tmp_path / "m.csv").write_text(f"{';'.join(cells)}\n{';'.join(cells.values())}")
        return read_bscan_manifest(tmp_path / "m.csv").rows[0]

    return read


def loaded(row):
    return load_scan(row, load_model(None, Task.SUBTYPE))


def test_shares_are_the_soft_label_and_the_rest_could_not_type_it(row):
    labels = label_row(row(type1_share="60%", mixed_share="0,2"))
    assert labels.target[TYPES] == pytest.approx([0.75, 0, 0.25])
    assert labels.target[UNTYPABLE] == pytest.approx(0.2)


def test_shares_above_the_whole_are_refused(row):
    with pytest.raises(UsageError, match="row 2: the shares of its subtypes add up to more than 1"):
        row(type1_share="0.7", type2_share="0.7")


@pytest.mark.parametrize("readings", [{}, {"reading_a": "1", "reading_b": "2"}])
def test_shares_do_not_outvote_the_subtype(row, readings):
    labels = label_row(row(subtype="2", type1_share="1", **readings))
    assert labels.target[TYPES].argmax() == 1


def test_masks_are_cut_like_their_scan(row):
    scan = loaded(row(subtype="mixed", under_rpe_mask="under.png", above_rpe_mask="above.png"))
    assert scan.image.shape == scan.tissues.shape[:2] and len(scan.image) < len(MIXED.image) + 10
    for channel, mask in enumerate((MIXED.under_rpe, MIXED.above_rpe)):
        assert np.array_equal(scan.image[scan.tissues[..., channel] > 240], MIXED.image[mask])


def test_an_outline_that_no_reader_counted_is_faint_and_a_missing_one_unknown(row):
    scan = loaded(row(subtype="1", above_rpe_mask="above.png"))
    assert scan.tissues[..., 1].max() / 255 == pytest.approx(DOUBTED_MASK, abs=0.03)
    assert scan.labels.has_tissues.tolist() == [0, 1, 0]


def test_a_scan_without_cnv_has_neither_component(row):
    scan = loaded(row(diagnosis="drusen", under_rpe_mask="under.png"))
    assert scan.tissues is None and scan.labels.has_tissues.tolist() == [1, 1, 0]


def test_a_mask_of_another_size_is_refused_by_name(row):
    with pytest.raises(ScanError, match=r"above_rpe_mask.*draw it at the image's size"):
        loaded(row(subtype="2", above_rpe_mask="small.png"))


def test_calibration_reads_the_same_soft_labels_unless_a_subtype_is_agreed(row):
    assert _reader_shares(row(type1_share="0.6", mixed_share="0.2")) == pytest.approx([0.6, 0, 0.2])
    assert _reader_shares(row(subtype="1", type1_share="0.6", mixed_share="0.2")).tolist() == [1, 0, 0]
    assert not _reader_shares(row(diagnosis="drusen")).any()
