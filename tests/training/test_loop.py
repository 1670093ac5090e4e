from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from cnvtool.training.calibration import choose_type_threshold, fit_scaling
from cnvtool.training.loop import Objective, Recipe, fit, pull_back
from cnvtool.training.workspace import Workspace

RECIPE = Recipe(epochs=6, samples=32, batch_size=8, learning_rate=0.05, average_over=0.1)


def draw(rng):
    return {"x": rng.normal(size=(2, 4, 4))}


def loss(network, batch):
    return (network(batch["x"]) - batch["x"]).square().mean()


def train(folder, recipe=RECIPE, objective_loss=loss):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(2, 2, 3, padding=1), torch.nn.BatchNorm2d(2), torch.nn.Dropout(0.1))
    space = Workspace(folder, torch.device("cpu"))
    space.checkpoints.mkdir(parents=True, exist_ok=True)
    held_out = [draw(np.random.default_rng(seed)) for seed in range(4)]
    return network, fit(network, Objective(draw, objective_loss, held_out), recipe, space, "stage"), held_out


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, optimiser):
    recipe, calls = replace(RECIPE, optimiser=optimiser), iter(range(17))

    def failing(network, batch):
        next(calls)
        return loss(network, batch)

    with pytest.raises(StopIteration):
        train(tmp_path / "broken", recipe, failing)
    (resumed, history, _), (whole, expected, _) = (train(tmp_path / name, recipe) for name in ("broken", "whole"))
    assert history == expected and history.held_out[-1] < history.held_out[0]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_early_stopping_returns_the_best_epoch(tmp_path):
    def worsening(network, batch):
        return loss(network, batch) * (1 if network.training else -1)

    network, history, held_out = train(tmp_path, replace(RECIPE, patience=2), worsening)
    assert len(history.held_out) == 3
    batch = {"x": torch.tensor(np.stack([sample["x"] for sample in held_out]), dtype=torch.float32)}
    assert worsening(network, batch).item() == pytest.approx(history.held_out[0])


@pytest.mark.parametrize(("tuned", "start", "expected"), [(1, 3, 1), (0, 2, 1), (0, 4, 1), (5, 1, 3)])
def test_tuned_weights_move_at_most_halfway_back_to_the_start(tmp_path, tuned, start, expected):
    networks = [torch.nn.Conv2d(2, 2, 1, groups=2, bias=False) for _ in range(2)]
    for network, gain in zip(networks, (tuned, start), strict=True):
        torch.nn.init.constant_(network.weight, gain)
    objective = Objective(draw, loss, [draw(np.random.default_rng(0))])
    pull_back(*networks, objective, Workspace(tmp_path, torch.device("cpu")))
    assert networks[0].weight.flatten().tolist() == [expected] * 2


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 3))
    scale, bias = fit_scaling(2.5 * logits, rng.multinomial(1, softmax(logits, axis=1)), balance=0)
    assert scale == pytest.approx(0.4, abs=0.03) and bias == pytest.approx([0, 0, 0], abs=0.1)


def test_a_worse_model_must_be_surer_before_it_answers():
    confidence = np.linspace(0.5, 1, 200)
    assert choose_type_threshold(confidence, confidence > 0) == 0.62
    assert choose_type_threshold(confidence, confidence > 0.9) == 0.9
