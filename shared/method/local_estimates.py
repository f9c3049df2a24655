"""The local estimates of many molecules, as one NumPy record each."""

import numpy as np
from numpy.typing import NDArray

MIN_CASES = 10  # fewer errors cannot show where 90% of them end

LOCAL_ESTIMATE = np.dtype(
    [
        ("value", "<f8"),
        ("sd", "<f8"),
        ("low", "<f8"),
        ("high", "<f8"),
        ("in_domain", "?"),
        ("crippen", "<f8"),  # NaN unless it is the property's baseline
        ("nearest", "<i4"),  # position among the cases that the fit was given
        ("similarity", "<f4"),  # Tanimoto to that case
    ]
)

LocalEstimates = NDArray[np.void]
