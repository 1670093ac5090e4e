import pytest
import torch

from cnvtool.networks.segmenter import Segmenter
from cnvtool.networks.signs import PaperSignClassifiers, SignClassifiers
from cnvtool.vocabulary import Sign


def trained_convolutions(module):
    return [layer.weight.requires_grad for layer in module.modules() if isinstance(layer, torch.nn.Conv2d)]


def test_the_papers_u_net_has_about_1_6_million_parameters():
    network = Segmenter(backbone=None)
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(1.6e6, rel=0.04)
    assert network(torch.rand(2, 1, 128, 128))[0].shape == (2, 1, 128, 128)


def test_the_slabs_own_tone_bears_on_the_kind_of_picture_alone():
    torch.manual_seed(0)
    network, slabs = Segmenter(backbone="mobilenetv4", toned=True).eval(), torch.rand(1, 2, 64, 64)
    (mask, verdict), (other_mask, other) = network(slabs), network(torch.stack([slabs[:, 0], slabs[:, 1] / 3], 1))
    assert torch.equal(mask, other_mask) and verdict[0, 0] == other[0, 0]
    assert not torch.allclose(verdict[0, 1:], other[0, 1:])


def test_table_2_decides_which_layers_train():
    network = PaperSignClassifiers()
    for sign, count in {"shape": 3, "anastomoses": 1, "branching": 0, "halo": 0}.items():
        layers = trained_convolutions(network.frozen) + trained_convolutions(network.tails[sign])
        assert layers == [False] * (13 - count) + [True] * count
    assert sum(p.numel() for part in (network.frozen, network.tails["halo"]) for p in part.parameters()) == 14_714_688
    assert trained_convolutions(network.arcade_layers) == [True] * 4
    assert all(parameter.requires_grad for parameter in network.heads.parameters())


@pytest.mark.parametrize(
    ("build", "arcade_reads"), [(PaperSignClassifiers, {1}), (lambda: SignClassifiers(backbone="mobilenetv4"), {0, 1})]
)
def test_each_classifier_reads_its_own_input(build, arcade_reads):
    torch.manual_seed(0)
    inputs = [torch.rand(2, channels, 32, 32, requires_grad=True) for channels in (2, 2, 3)]
    [logits] = build()(*inputs)
    for index, sign in enumerate(Sign):
        gradients = torch.autograd.grad(logits[0, index], inputs, retain_graph=True, materialize_grads=True)
        read = {place for place, gradient in enumerate(gradients) if gradient.any()}
        assert read == {"arcade": arcade_reads, "halo": {2}}.get(sign, {0})
