"""Numbers as the page holds them: short, and valid JSON."""

import math
from collections.abc import Iterable


def figure(value: float, digits: int = 4) -> float | None:
    """Round to some significant digits. What is not finite is None."""
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None


def figures(values: Iterable[float], digits: int = 4) -> list[float | None]:
    """Round each of the values."""
    return [figure(value, digits) for value in values]
