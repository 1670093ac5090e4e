import pytest
import samples
import torch

import cnvtool
from cnvtool.models.registry import find_model
from cnvtool.training.replay import replayed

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


@pytest.mark.parametrize(
    ("kind", "options", "network"),
    [
        ("bscan", "subtype --from erdf-net --distil", "classifier"),
        ("octa", "segmentation --from cnv-net", "segmenter"),
        ("octa", "criteria --from cnv-net", "signs"),
    ],
)
def test_a_model_trained_on_a_gpu_works_on_a_cpu(cli, tmp_path, eye, kind, options, network):
    part, _, start, *flags = options.split()
    assert cli("simulate", kind, "--count", 20, "--out", tmp_path / "data").code == 0
    quick = ("--preset", "gpu", "--device", "cuda", "--epochs", 1, "--no-imagenet", "--threads", 2)
    assert cli("train", part, tmp_path / "data", "--from", start, *flags, *quick, "--out", tmp_path / "m").code == 0
    assert find_model(tmp_path / "m").card.files[f"{network}.onnx"] != find_model(start).card.files[f"{network}.onnx"]
    analyse, image = (
        (cnvtool.assess_activity, eye.outer) if kind == "octa" else (cnvtool.classify_subtype, samples.bscan("type1"))
    )
    assert analyse(image, model=tmp_path / "m", device="cpu").status in ("ok", "uncertain")


def test_a_replayed_step_gives_each_batch_its_own_gradients():
    weight = torch.ones(3, device="cuda", requires_grad=True)

    def step(batch):
        weight.grad = None
        loss = (weight * batch["x"]).sum()
        loss.backward()
        return loss.detach()

    run = replayed(step)
    for value in (2.0, 5.0):
        assert run({"x": torch.full((3,), value, device="cuda")}).item() == 3 * value
        assert weight.grad.tolist() == [value] * 3
