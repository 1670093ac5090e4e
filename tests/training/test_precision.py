import torch

from cnvtool.training import precision


def test_mixed_precision_gives_the_gradients_of_full_precision(monkeypatch):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(2, 8, 3), torch.nn.Conv2d(8, 8, 3, stride=2, groups=8))
    images, gradients = torch.rand(4, 2, 16, 16), []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(precision, "fast_type", lambda _, dtype=dtype: dtype)
        with precision.mixed_precision(images.device):
            output = network(images)
        assert output.dtype == dtype
        parts = torch.autograd.grad(output.float().square().mean(), list(network.parameters()))
        gradients.append(torch.cat([part.flatten() for part in parts]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.999
