"""From a card's description of a network to the torch module."""

from collections.abc import Callable
from typing import Any

from safetensors.torch import load
from torch import nn

from cnvtool.networks.erdf import ErdfNet
from cnvtool.networks.gate import Gate
from cnvtool.networks.segmenter import Segmenter
from cnvtool.networks.signs import PaperSignClassifiers, SignClassifiers

KINDS: dict[str, Callable[..., nn.Module]] = {
    "erdf-net": ErdfNet,
    "gate": Gate,
    "seg-cnv": Segmenter,
    "signs": SignClassifiers,
    "signs-vgg16": PaperSignClassifiers,
}


def build_network(architecture: dict[str, Any], weights: bytes | None = None, **extra: bool) -> Any:
    """`architecture` holds the `kind` and its keyword arguments; `weights` is a safetensors file."""
    settings = dict(architecture)
    network = KINDS[settings.pop("kind")](**settings, **extra)
    if weights is not None:
        network.load_state_dict(load(weights))
    return network
