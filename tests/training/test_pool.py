import numpy as np
import pytest
import torch

from cnvtool.training import pool
from cnvtool.training.pool import Pool
from cnvtool.training.workspace import Workspace


def numbered(start, stop):
    numbers = torch.arange(start, stop).float()
    return {"number": numbers, "image": (numbers / 10).view(-1, 1, 1, 1).expand(-1, 1, 2, 2)}


def test_a_pool_keeps_each_picture_in_bytes_with_its_own_label():
    kept = Pool.gather([numbered(0, 8), numbered(8, 16)], 13, {"image": 1.5}, dict)
    torch.manual_seed(0)
    batch = kept.take(300)
    assert kept.columns["image"].dtype == torch.uint8 and set(batch["number"].tolist()) == set(range(13))
    assert batch["image"].mean((1, 2, 3)) == pytest.approx(batch["number"] / 10, abs=1.5 / 255)


@pytest.mark.parametrize(("room", "expected"), [(5.5, 5), (100, 8)])
def test_a_pool_ends_where_the_memory_or_the_samples_do(monkeypatch, room, expected):
    monkeypatch.setattr(pool, "_room", lambda _: room)
    assert Pool.gather([numbered(0, 8)], 20, {}, dict).columns["number"].tolist() == list(range(expected))


def test_a_drawn_pool_follows_the_seed_and_varies_what_it_hands_out(tmp_path):
    def drawn(seed):
        space = Workspace(tmp_path, torch.device("cpu"), seed)
        return Pool.drawn(lambda rng: {"x": np.array(rng.random())}, 70, {}, lambda batch: {"x": -batch["x"]}, space)

    first, again, other = (drawn(seed).columns["x"].tolist() for seed in (1, 1, 2))
    assert first == again != other and len(set(first)) == 70
    assert (drawn(1).take(9)["x"] < 0).all()
