"""Colours that are safe for colour-blind readers, and that mean the same in every figure."""

from collections.abc import Iterable
from itertools import cycle

from mcsel.base.variables import PREFIXES

# The errors and their estimates: a summary variable, its legend, its colour and its marker.
ERRORS = {
    "empirical_error": ("training error Eₙ", "#0072B2", "o"),
    "generalization_error": ("true error E", "#000000", "o"),
    "estimated_error": ("Eₙ + complexity", "#D55E00", "x"),
    "path_error": ("Eₙ + path complexity", "#AA4499", "1"),
    "loo_error": ("leave-one-out", "#882255", "D"),
    "cv_error": ("cross-validation", "#117733", "s"),
    "validation_error": ("hold-out", "#44AA99", "v"),
    "test_error": ("test share", "#999999", "^"),
    "cp_error": ("Cp", "#E69F00", "<"),
    "fpe_error": ("FPE", "#56B4E9", ">"),
    "gcv_error": ("GCV", "#CC79A7", "p"),
}
# What a verdict rests on, and what it is set against.
EVIDENCE = ("#7B3294", "#009E73")
REFERENCE = "#666666"
SIZES = "viridis"

# Mostly from Paul Tol's palettes. No two criteria share a colour or a shape; the shapes are matplotlib's and Plotly's.
_CRITERIA = {
    "o": ("#CC3311", "o", "circle"),
    "o_limit": ("#EE7733", "s", "square"),
    "o_restricted": ("#CC6677", "h", "hexagon"),
    "o_loo": ("#882255", "D", "diamond"),
    "o_path": ("#AA4499", "1", "y-down-open"),
    "c": ("#332288", "^", "triangle-up"),
    "bic": ("#0077BB", "v", "triangle-down"),
    "aic": ("#DDAA33", "P", "cross"),
    "aicc": ("#999933", "X", "x"),
    "cv": ("#117733", "d", "diamond-tall"),
    "holdout": ("#44AA99", "*", "star"),
    "hq": ("#88CCEE", "<", "triangle-left"),
    "penalty": ("#9966FF", ">", "triangle-right"),
    "barron": ("#555555", "H", "hexagon2"),
    "srm": ("#66BB00", "8", "octagon"),
    "cp": ("#8C510A", "p", "pentagon"),
    "fpe": ("#00BBDD", "+", "cross-thin-open"),
    "gcv": ("#EE3377", "x", "x-thin-open"),
}
Style = tuple[str, str, str]
_SPARE: list[Style] = [
    ("#004455", "2", "y-up-open"),
    ("#BBAA88", "3", "y-left-open"),
    ("#6699CC", "4", "y-right-open"),
]


def criterion_styles(labels: Iterable[str]) -> dict[str, Style]:
    """Each label's colour and shapes. A repeated kind, or one of the user's, takes a style that no other has."""
    labels = list(labels)
    styles = {label: _CRITERIA[label] for label in labels if label in _CRITERIA}
    palette = [*reversed(_CRITERIA.values()), *_SPARE]
    # Once those run out, colours and shapes are paired anew.
    repaired = [
        (palette[(k + shift) % len(palette)][0], *style[1:]) for shift in range(4) for k, style in enumerate(palette)
    ]
    for label in sorted(set(labels) - set(styles)):
        own = _CRITERIA.get(label.partition("(")[0], palette[0])
        styles[label] = next((style for style in (own, *repaired) if style not in styles.values()), own)
    return {label: styles[label] for label in labels}


def error_styles(names: Iterable[object]) -> dict[str, Style]:
    """For those of these summary variables that are errors or their estimates, such as `folds10_cv_error`."""
    listed, styles = list(map(str, names)), dict[str, Style]()
    for plain, (label, colour, marker) in ERRORS.items():
        styles |= {plain: (label, colour, marker)} if plain in listed else {}
        prefixed = [name for name in listed if name[:5] in PREFIXES and name.partition("_")[2] == plain]
        for name, shape in zip(prefixed, cycle("sv^<>Dp"), strict=False):
            styles[name] = f"{label} ({name.partition('_')[0]})", colour, shape
    return styles
