"""The estimator and `mcsel select` beside a five-fold grid search over scikit-learn's network, on one core."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor

import mcsel
from benchmarks.measuring import MCSEL, SEED, header, row, seconds, usage
from mcsel.selection.search import USUAL_HIDDEN

TESTED = 10_000
warnings.simplefilter("ignore", ConvergenceWarning)
x, y = make_friedman1(100_000 + TESTED, noise=1, random_state=SEED)
x, y = (x - x.mean(0)) / x.std(0), (y - y.mean()) / y.std()


def fitted(model: Any, rows: int) -> tuple[float, str]:
    spent = seconds(lambda: model.fit(x[:rows], y[:rows]))
    misses = (model.predict(x[-TESTED:]) - y[-TESTED:]) ** 2
    return spent, f"{misses.mean():.4f} ± {misses.std() / TESTED**0.5:.4f}"


mcsel.CriterionRegressor().fit(x[:50], y[:50])
header(
    "Friedman's first function, ten inputs",
    "rows",
    "fit, s",
    "times the grid search",
    "test error",
    "the grid search's",
    "`mcsel select`, s",
    "its peak MB",
)
for rows in (100, 1000, 10_000, 100_000):
    ours, our_error = fitted(mcsel.CriterionRegressor(random_state=SEED), rows)
    theirs, their_error = fitted(
        GridSearchCV(MLPRegressor(random_state=SEED), {"hidden_layer_sizes": USUAL_HIDDEN}), rows
    )
    with tempfile.TemporaryDirectory() as scratch:
        np.savetxt(
            Path(scratch, "table.csv"), np.c_[x, y][:rows], "%.6f", ",", header=",".join("abcdefghijy"), comments=""
        )
        used = usage([*MCSEL, "select", "table.csv", "--target", "y"], cwd=scratch)
    row(f"{rows:,}", ours, theirs / ours, our_error, their_error, *used)
