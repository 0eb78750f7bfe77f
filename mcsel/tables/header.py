"""Which of a table's first rows is its header."""

import re
from collections import Counter

# How many rows are enough to show a table's layout.
LOOK_AHEAD = 200
NUMBER_LIKE = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def looks_like_header(cells: list[str]) -> bool:
    named = [cell for cell in cells if cell]
    return len(named) > 1 and sum(not NUMBER_LIKE.fullmatch(cell) for cell in named) * 2 > len(named)


def find_header(top: list[list[str]], width: int) -> tuple[int, list[str]] | None:
    """The first row that names every column in use; titles above it name fewer. Row labels may go unnamed."""
    full = [cells for cells in top if len(cells) == width]
    used = [k for k in range(width) if any(cells[k] for cells in full[len(full) // 2 :])]
    for position, cells in enumerate(top[:-1]):
        below = top[position + 1 :]
        lacks_one_name = len(cells) == width - 1 and len(below[0]) == width and not looks_like_header(below[0])
        names = ["", *cells] if lacks_one_name and _counts_rows(below) else cells + [""] * (width - len(cells))
        if all(names[k] for k in used[1:] or used) and not any(names[width:]):
            has_words = any(not NUMBER_LIKE.fullmatch(name) for name in names if name)
            return (position, names[:width]) if has_words and not _is_data(names, below) else None
    return None


def _counts_rows(rows: list[list[str]]) -> bool:
    """Whether the rows start with the labels that R writes under no name: distinct texts, or 1, 2, 3 and so on."""
    labels = [cells[0] for cells in rows]
    texts = len(set(labels)) == len(labels) and not any(map(NUMBER_LIKE.fullmatch, labels))
    counted = any(labels == [str(k + first) for k in range(len(rows))] for first in (0, 1))
    return any(cells[-1] for cells in rows) and (texts or counted)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has numbers wherever the next one does."""
    numbers = [bool(NUMBER_LIKE.fullmatch(cell)) for cell in cells]
    pairs = zip(numbers, below[0], strict=False)
    return any(numbers) and all(number for number, under in pairs if NUMBER_LIKE.fullmatch(under))
