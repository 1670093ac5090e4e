"""Subtype and activity of choroidal neovascularization from OCT and OCT angiography."""

from importlib import import_module
from typing import TYPE_CHECKING

from cnvtool.errors import CnvtoolError

if TYPE_CHECKING:
    from cnvtool.api import ActivityResult, SubtypeResult, assess_activity, assess_many, classify_many, classify_subtype

__version__ = "0.1.0"
__all__ = [
    "ActivityResult",
    "CnvtoolError",
    "SubtypeResult",
    "assess_activity",
    "assess_many",
    "classify_many",
    "classify_subtype",
]


def __getattr__(name: str) -> object:
    # The API pulls in numpy, OpenCV and ONNX Runtime, which `cnvtool --help` does without.
    if name in __all__:
        return getattr(import_module("cnvtool.api"), name)
    raise AttributeError(f"module 'cnvtool' has no attribute '{name}'")
