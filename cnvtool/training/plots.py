"""The plot of a training run."""

import io
from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cnvtool.training.checkpoints import History


def learning_curves(histories: Mapping[str, History]) -> str:
    figure = Figure(figsize=(4.5 * len(histories), 3.2), layout="constrained")
    for index, (stage, history) in enumerate(histories.items(), 1):
        axes = figure.add_subplot(1, len(histories), index, title=stage, xlabel="epoch", ylabel="loss")
        epochs = range(1, len(history.training) + 1)
        axes.plot(epochs, history.training, ".-", color="#0072b2", label="training, augmented")
        axes.plot(epochs, history.held_out, ".-", color="#d55e00", label="held-out patients")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
