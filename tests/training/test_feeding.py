import os
import sys

import numpy as np
import pytest
import torch

from cnvtool.training.feeding import forked_map, pack


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_forked_work_keeps_its_order_and_leaves_the_random_state_alone():
    state = torch.get_rng_state()
    numbers, workers = zip(*forked_map(lambda number: (number**2, os.getpid()), range(9), 2), strict=True)
    assert numbers == tuple(number**2 for number in range(9)) and len(set(workers) - {os.getpid()}) == 2
    assert torch.equal(state, torch.get_rng_state())


def test_a_batch_bound_for_a_gpu_is_one_block_with_the_same_values():
    rng = np.random.default_rng(0)
    samples = [{"image": rng.random((1, 4, 6)), "known": np.array(index > 0)} for index in range(3)]
    packed, plain = (pack(samples, torch.device(device)) for device in ("cuda", "cpu"))
    assert len({value.untyped_storage().data_ptr() for value in packed.values()}) == 1
    torch.testing.assert_close(packed, plain, check_dtype=False, atol=1e-3, rtol=0)
