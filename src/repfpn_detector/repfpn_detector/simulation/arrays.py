"""Names for the kinds of array that the simulation passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A grid of values, float32 unless said otherwise. OpenCV's annotations do not keep the dtype.
Field: TypeAlias = NDArray[Any]
Pixels: TypeAlias = NDArray[np.uint8]
Vector: TypeAlias = NDArray[np.float64]
