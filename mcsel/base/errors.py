"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the place and the remedy."""


def suggest(wrong: object, choices: Iterable[str]) -> str:
    """Name the choice nearest to a misspelt one, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(wrong).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}."
