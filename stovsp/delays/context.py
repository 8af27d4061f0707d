"""A context value is a number if all its values are, and otherwise a category."""

import numpy as np


def as_numbers(values: np.ndarray) -> np.ndarray | None:
    """Blank counts as 0."""
    try:
        numbers = np.array([float(str(value).replace(",", ".") or 0) for value in values])
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def as_text(values: np.ndarray) -> np.ndarray:
    return np.array([str(value).casefold() for value in values], dtype=object)
