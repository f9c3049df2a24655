"""How a measurement is given in the columns of an estimate."""

from shared.cases.case import Case
from shared.method.error_law import Z90


def measured_interval(case: Case, digits: int) -> tuple[float, float, float]:
    """The value, low and high. The interval is that of its replicates, and has no width without them."""
    reach = Z90 * case.spread
    value, low, high = (round(case.value + offset, digits + 1) for offset in (0.0, -reach, reach))
    return value, low, high
