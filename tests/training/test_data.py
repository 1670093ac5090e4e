from cnvtool.manifests.rows import Row
from cnvtool.training.data import divide
from cnvtool.training.options import TrainOptions


def test_a_further_round_holds_out_the_same_patients_whatever_its_seed(scans):
    rows = [Row(number=n, image=path, patient=path.stem) for n, path in enumerate(sorted(scans.iterdir()))]
    first, *others = (divide(rows, lambda _: 0, TrainOptions(seed=seed, hold_out=3)).held_out for seed in range(5))
    assert len(first) == 2 and others == [first] * 4
