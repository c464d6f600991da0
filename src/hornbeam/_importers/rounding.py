"""Cuts that allow for another library's rounding."""

import numpy as np
from numpy.typing import ArrayLike

from hornbeam._types import Array


def cuts_after_rounding(thresholds: ArrayLike) -> tuple[Array, Array]:
    """For libraries that round rows to float32: cuts, and clearances, for rows left as they are.

    `x <= cut` exactly when `float32(x) <= threshold`. The cut is thus the last double that rounds
    to `low`, the last float32 to go left.
    """
    wanted = np.asarray(thresholds, np.float64)
    with np.errstate(all="ignore"):
        low = wanted.astype(np.float32)
        low = np.where(low > wanted, np.nextafter(low, np.float32(-np.inf)), low)
        middle = (low.astype(np.float64) + np.nextafter(low, np.float32(np.inf))) / 2
        cuts = np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))
        cuts = np.where(np.isfinite(middle), cuts, wanted)
        # Printing may move a cut by half its clearance: far enough to show 2.45 for float32(2.45).
        short = np.char.mod("%.6g", low).astype(np.float64)
        clearances = np.where(short.astype(np.float32) == low, 2 * (cuts - short), cuts - low)
    return cuts, np.where(np.isfinite(middle), clearances, 0.0)
