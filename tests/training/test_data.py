from cnvtool.manifests.rows import Row
from cnvtool.training import data
from cnvtool.training.data import divide
from cnvtool.training.options import TrainOptions


def test_a_further_round_holds_out_the_same_patients_whatever_its_seed(scans):
    rows = [Row(number=n, image=path, patient=path.stem) for n, path in enumerate(sorted(scans.iterdir()))]
    first, *others = (divide(rows, lambda _: 0, TrainOptions(seed=seed, hold_out=3)).held_out for seed in range(5))
    assert len(first) == 2 and others == [first] * 4


def test_simulated_images_are_held_out_only_for_want_of_real_ones(scans, monkeypatch):
    files, options = sorted(scans.iterdir()), TrainOptions(hold_out=2)
    rows = [Row(number=n, image=path, patient=path.stem, simulated=n > 1) for n, path in enumerate(files)]
    assert any(row.simulated for row in divide(rows, lambda _: 0, options).held_out)
    monkeypatch.setattr(data, "ENOUGH_REAL", 2)
    division = divide(rows, lambda _: 0, options)
    assert division.held_out == divide(rows[:2], lambda _: 0, options).held_out
    assert len(division.training) == len(rows) - 1
