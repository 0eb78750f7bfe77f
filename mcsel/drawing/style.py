"""Colours that are safe for colour-blind readers, and that mean the same in every figure."""

from collections.abc import Iterable

# Okabe and Ito's palette, for the three errors: a summary variable, its legend and its colour.
ERRORS = {
    "empirical_error": ("empirical error Eₙ", "#0072B2"),
    "generalization_error": ("true error E", "#000000"),
    "estimated_error": ("estimate Eₙ + C", "#D55E00"),
}
# What a verdict rests on, and what it is set against.
EVIDENCE = ("#7B3294", "#009E73")
REFERENCE = "#666666"
SIZES = "viridis"

# Paul Tol's muted palette; relatives share a colour and differ in shape. The shapes are matplotlib's and Plotly's.
_SHAPES = [("o", "circle"), ("s", "square"), ("^", "triangle-up"), ("D", "diamond"), ("v", "triangle-down"), ("X", "x")]
_RELATIVES = {
    "#CC6677": ["o", "o_limit", "o_restricted"],
    "#882255": ["o_loo"],
    "#332288": ["c", "bic", "hq", "penalty", "barron"],
    "#999933": ["aic", "aicc"],
    "#44AA99": ["srm"],
    "#117733": ["cv", "holdout"],
}
_COLOUR_AND_SHAPE = {kind: (colour, k) for colour, kinds in _RELATIVES.items() for k, kind in enumerate(kinds)}


def criterion_styles(labels: Iterable[str]) -> dict[str, tuple[str, str, str]]:
    """Each label's colour and shapes. A repeated kind takes the next free shape."""
    styles: dict[str, tuple[str, str, str]] = {}
    for label in sorted(labels, key=lambda label: "(" in label):
        colour, first = _COLOUR_AND_SHAPE.get(label.partition("(")[0], ("#AA4499", 0))
        order = [(colour, *shape) for shape in _SHAPES[first:] + _SHAPES[:first]]
        styles[label] = next((style for style in order if style not in styles.values()), order[0])
    return styles
