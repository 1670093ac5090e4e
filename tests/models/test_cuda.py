import pytest
import torch

import cnvtool

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def test_a_gpu_gives_the_cpus_subtypes(scans):
    cpu, gpu = (list(cnvtool.classify_many(scans, device=device)) for device in ("cpu", "cuda"))
    assert [(each.status, each.subtype) for each in gpu] == [(each.status, each.subtype) for each in cpu]
    assert [each.cnv_probability for each in gpu] == pytest.approx([each.cnv_probability for each in cpu], abs=0.01)
    assert gpu[0].probabilities == pytest.approx(cpu[0].probabilities, abs=0.01)


def test_a_gpu_gives_the_cpus_outline_and_signs(eye):
    cpu, gpu = (cnvtool.assess_activity(eye.outer, eye.choriocapillaris, device=device) for device in ("cpu", "cuda"))
    assert (gpu.status, gpu.activity) == (cpu.status, cpu.activity) == ("ok", "active")
    for sign, criterion in cpu.criteria.items():
        assert gpu.criteria[sign].probability == pytest.approx(criterion.probability, abs=0.02)
