"""Failures that a user can act on. Each message is a whole sentence, shown without a traceback."""

from importlib.util import find_spec


class CnvtoolError(Exception):
    """Base of every expected failure."""


class UsageError(CnvtoolError):
    """The call itself is wrong: an option, a manifest or an output folder."""


class ModelError(UsageError):
    """A model is unknown, damaged, or cannot run where it was asked to."""


def require_torch_extra(purpose: str) -> None:
    """Stop with install advice unless the packages of the `torch` extra are present."""
    if not all(find_spec(name) for name in ("torch", "timm", "safetensors", "onnx")):
        raise UsageError(
            f"{purpose} needs the torch extra: install it with pip install '.[torch]' in cnvtool's folder."
        )
