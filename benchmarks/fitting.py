"""The default estimators and `mcsel select` as tables grow, beside one network chosen by `o_loo`, on one core."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss, mean_squared_error

import mcsel
from benchmarks.measuring import MCSEL, SEED, header, row, seconds, usage

TESTED = 10_000
FRIEDMAN = make_friedman1(100_000 + TESTED, noise=1, random_state=SEED)
CLUSTERS = make_classification(100_000 + TESTED, 20, n_informative=6, random_state=SEED)
WIDE = make_friedman1(30 + 1000, 2000, noise=1, random_state=SEED)


def fitted(model: Any, x: np.ndarray, y: np.ndarray, rows: int) -> tuple[float, float]:
    spent = seconds(lambda: model.fit(x[:rows], y[:rows]), repeats=3 if rows <= 1000 else 1)
    fresh_x, fresh_y = x[rows:][-TESTED:], y[rows:][-TESTED:]
    if hasattr(model, "predict_proba"):
        return spent, log_loss(fresh_y, model.predict_proba(fresh_x))
    return spent, mean_squared_error(fresh_y, model.predict(fresh_x))


columns = (
    "table",
    "rows",
    "fit, s",
    "test error",
    "with `o_loo`, s",
    "its test error",
    "`mcsel select`, s",
    "its peak MB",
)
header("Fitting a table", *columns)
for name, (x, y), estimator, sizes in (
    ("Friedman, 10 inputs", FRIEDMAN, mcsel.CriterionRegressor, (100, 1000, 10_000, 100_000)),
    ("two classes, 20 inputs", CLUSTERS, mcsel.CriterionClassifier, (1000, 10_000, 100_000)),
    ("Friedman, 2,000 inputs", WIDE, mcsel.CriterionRegressor, (30,)),
):
    for rows in sizes:
        ours = fitted(estimator(random_state=SEED), x, y, rows)
        one_network = (
            ("", "") if x.shape[1] > rows else fitted(estimator(criterion="o_loo", random_state=SEED), x, y, rows)
        )
        with tempfile.TemporaryDirectory() as scratch:
            names = ",".join([*(f"x{k}" for k in range(x.shape[1])), "y"])
            np.savetxt(Path(scratch, "table.csv"), np.c_[x, y][:rows], "%.6f", ",", header=names, comments="")
            used = usage([*MCSEL, "select", "table.csv", "--target", "y"], cwd=scratch)
        row(name, f"{rows:,}", *ours, *one_network, *used)
