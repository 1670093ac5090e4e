import pytest
import torch

from cnvtool.networks.backbones import BACKBONES
from cnvtool.networks.erasing import erase_random, erase_salient, salient_area
from cnvtool.networks.erdf import Attention, ErdfNet, Reconstruction
from cnvtool.networks.outputs import OUTPUTS
from cnvtool.training.erdf_loss import ErdfLoss
from cnvtool.training.options import TrainOptions


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def awake(**options):
    """With the parts that start as the identity moved off it."""
    network = ErdfNet(backbone="resnet18", **options).eval()
    for parameter in network.parameters():
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.1)
    return network


def test_the_salient_area_is_where_the_normalised_map_passes_the_threshold():
    slope = torch.linspace(-3, 5, 101).expand(1, 4, 10, 101)
    assert salient_area(slope, (10, 101), 0.755)[0, 0, 0].tolist() == [False] * 76 + [True] * 25


@pytest.mark.parametrize("ratio", [0.25, 0.5])
def test_only_salient_pixels_are_erased_at_the_stated_ratio(ratio):
    images, area = torch.rand(2, 1, 200, 200) + 1, torch.zeros(2, 1, 200, 200, dtype=torch.bool)
    area[..., 50:150, :100] = True
    erased = erase_salient(images, area, ratio)
    assert torch.equal(erased[~area], images[~area])
    assert ((erased == 0) | (erased == images)).all()
    assert (erased[area] == 0).float().mean().item() == pytest.approx(ratio, abs=0.015)


def test_random_erasing_takes_one_rectangle():
    holes = erase_random(torch.ones(1, 1, 64, 64))[0, 0] == 0
    assert holes.sum() == holes.any(0).sum() * holes.any(1).sum() > 0


def test_training_erases_and_inference_does_not():
    network, images = awake(), torch.rand(2, 1, 64, 64) + 0.1
    seen = []
    network.early.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    assert torch.equal(network(images)[0], network(images)[0])
    assert [len(each) for each in seen] == [2, 2]  # once per call, and not on a second, erased copy
    ones = torch.ones(2, len(OUTPUTS))
    batch = {
        "image": images,
        "target": ones,
        "weight": ones,
        "tissues": torch.zeros(2, 3, 8, 8),
        "has_tissues": ones[:, :3],
    }
    ErdfLoss(TrainOptions(), guide=awake(), erased_share=1)(network.train(), batch).backward()
    erased, raw = seen[-1].split(2)
    assert torch.equal(raw, seen[0]) and 0 < (erased != raw).float().mean() < 0.5
    assert all(parameter.grad is not None for parameter in network.parameters())


def test_subtle_features_see_the_erased_image_and_reconstruction_the_raw_one():
    network, images = awake(), torch.rand(1, 1, 64, 64)
    streams = []
    network.fusion.register_forward_pre_hook(lambda _, inputs: streams.append(inputs))
    network.predict(images), network.predict(images, images * (torch.rand_like(images) > 0.5))
    (subtle, denoised), (subtle_erased, denoised_erased) = streams
    assert not torch.allclose(subtle, subtle_erased, atol=1e-3)
    assert torch.allclose(denoised, denoised_erased, atol=1e-4)


def test_reconstruction_can_learn_to_denoise():
    block = Reconstruction(4, 16)
    optimiser = torch.optim.Adam(block.parameters(), 1e-2)
    for _ in range(120):
        clean = torch.nn.functional.interpolate(torch.randn(8, 4, 2, 2), (16, 16), mode="bilinear")
        error = (block(clean + torch.randn_like(clean), torch.zeros(8, 1, 64, 64)) - clean).square().mean()
        optimiser.zero_grad(), error.backward(), optimiser.step()
    assert error < 0.15  # the noise had variance 1


def test_attention_weights_channels_and_places():
    attention, features = Attention(32), torch.rand(1, 32, 6, 6) + 0.5
    for parameter in attention.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    weights = (attention(features) / features)[0].flatten(1)
    assert torch.linalg.matrix_rank(weights, rtol=1e-4) == 1  # a weight per channel times a weight per place
    assert weights.std(0).min() > 0 and weights.std(1).min() > 0


@pytest.mark.parametrize("backbone", BACKBONES)
def test_stage_2_starts_where_stage_1_ended_on_every_backbone(backbone):
    network, images = ErdfNet(backbone=backbone).eval(), torch.rand(1, 1, 64, 96)
    whole = network.predict(images)
    assert torch.allclose(whole.logits, network.predict(images, plain=True).logits, atol=1e-5)
    assert [level.shape[2:] for level in whole.pyramid] == [(8, 12), (4, 6), (2, 3)]


@pytest.mark.parametrize(("fifm", "aofu"), [(True, False), (False, True), (False, False)])
def test_an_ablation_removes_its_module_and_no_other(fifm, aofu):
    network, images = awake(fifm=fifm, aofu=aofu), torch.rand(1, 1, 64, 64)
    assert (network.reconstruction is not None, network.attention is not None) == (fifm, aofu)
    assert torch.equal(network.predict(images).logits, network.predict(images, plain=True).logits) == (
        not fifm and not aofu
    )


def test_the_activation_maps_are_grad_cam():
    network, images = awake(), torch.rand(1, 1, 64, 96)
    prediction = network.predict(images)
    [gradient] = torch.autograd.grad(prediction.logits[0, 1], prediction.features)
    expected = (gradient.sum((2, 3), keepdim=True) * prediction.features).sum(1)
    assert torch.allclose(network(images)[1][:, 1], expected, atol=1e-4)


def test_the_papers_backbone_is_all_of_resnet_50():
    network = ErdfNet(backbone="resnet50")
    count = sum(parameter.numel() for part in (network.early, network.late) for parameter in part.parameters())
    assert count == 23_508_032 - 2 * 64 * 7 * 7  # less two of the three colour channels
