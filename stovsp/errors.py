"""The two ways in which a request can fail."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot be used. The message has a line for each fault."""


class NoSolutionError(Exception):
    """The input is sound, but no schedule or model meets what it asks."""


def nearest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: what was probably meant."""
    choices = sorted(known)
    match = get_close_matches(word, choices, n=1, cutoff=0.0)
    return f"; did you mean {match[0]!r}?" if match else ""
