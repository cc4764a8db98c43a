"""The renderer's names for NumPy arrays on the host."""

from typing import TypeAlias

import numpy as np
import numpy.typing as npt

Floats: TypeAlias = npt.NDArray[np.float64]
Indices: TypeAlias = npt.NDArray[np.int64]

Pixels: TypeAlias = npt.NDArray[np.uint8]
"""`(height, width, 4)` bytes of RGBA, with the top row first."""
