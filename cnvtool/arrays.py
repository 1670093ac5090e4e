"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# The names carry the meaning: a type checker cannot follow dtypes through OpenCV.
Grey: TypeAlias = NDArray[Any]  # uint8, rows x columns
Colour: TypeAlias = NDArray[Any]  # uint8, rows x columns x RGB
Mask: TypeAlias = NDArray[Any]  # bool, rows x columns
Floats: TypeAlias = NDArray[Any]  # float32 or float64
Integers: TypeAlias = NDArray[Any]
