"""How unsure an estimate is. A process's exact variance is too slow, so each term gets a cheap stand-in."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from worker.local.kernel import Amplitudes, Floats
from worker.local.model import ErrorModel

COVERAGE = 0.9
HALF_WIDTH_IN_SD = 1.6448536269514722  # of a normal distribution, at that coverage
_DOMAIN_SIMILARITY = 0.2


def sources_of_doubt(
    amplitudes: Amplitudes, sizes: Floats, smooth: Floats, close: Floats, novelty: Sequence[Floats]
) -> Floats:
    """A column for each source of variance.

    `smooth` and `close` are a molecule's highest correlations with any case. `novelty` is, for each kind of
    fragment, the sum over its fragments of count squared / (1 + the cases' evidence for that fragment).
    """
    return np.column_stack(
        (
            amplitudes.noise + amplitudes.noise_by_size * sizes**2,
            amplitudes.smooth * (1 - smooth**2),
            (amplitudes.close + amplitudes.close_by_size * sizes**2) * (1 - close**2),
            *(amplitude * each for amplitude, each in zip(amplitudes.fragments, novelty, strict=True)),
        )
    )


def sd_of(errors: ErrorModel, doubts: Floats) -> Floats:
    sd: Floats = np.sqrt((doubts * errors.coefficients).sum(axis=1))
    # Where the doubt is greater than any that the cases' errors could check, errors grow faster than it.
    return sd * np.sqrt(np.maximum(sd / errors.usual_sd, 1))


def in_domain(errors: ErrorModel, sd: Floats, similarity: Floats) -> NDArray[np.bool_]:
    return (sd <= errors.usual_sd) & (similarity >= _DOMAIN_SIMILARITY)
