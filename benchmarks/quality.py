"""The estimators' test error beside five-fold cross-validation's and scikit-learn's early stopping."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor

import mcsel
from benchmarks.measuring import SEED, header, row, seconds
from benchmarks.tables import Table, classification_tables, regression_tables
from mcsel.base.digits import with_error

SPLITS = 10
warnings.simplefilter("ignore", ConvergenceWarning)


def trial(table: Table, rows: int, seed: int, ours: Any, theirs: Any) -> list[tuple[float, float]]:
    """The test error and seconds of the default, cross-validation and early stopping."""
    x, y = (table[0] - table[0].mean(0)) / table[0].std(0), table[1]
    labelled = ours is mcsel.CriterionClassifier
    y = y if labelled else (y - y.mean()) / y.std()
    train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [rows])
    results = []
    for model in (ours(), ours(criterion="cv"), theirs(early_stopping=True, max_iter=2000)):
        spent = seconds(lambda: model.set_params(random_state=seed).fit(x[train], y[train]))  # noqa: B023 (called at once)
        error = (
            log_loss(y[test], model.predict_proba(x[test]))
            if labelled
            else mean_squared_error(y[test], model.predict(x[test]))
        )
        results.append((error, spent))
    return results


header("Geometric means over tables", "task", "rows", "error over cv's", "over early stopping's", "times as fast as cv")
for task, tables, models in (
    ("regression, squared error", regression_tables(), (mcsel.CriterionRegressor, MLPRegressor)),
    ("classification, log loss", classification_tables(), (mcsel.CriterionClassifier, MLPClassifier)),
):
    for rows in (80, 250):
        # Seeds from 1000 on, which played no part in choosing the defaults.
        seeds = range(1000 + SEED * SPLITS, 1000 + (SEED + 1) * SPLITS)
        results = np.array([[trial(table, rows, seed, *models) for seed in seeds] for table in tables.values()])
        errors, times = results[..., 0], np.median(results[..., 1], axis=1).sum(0)
        resampled = [
            np.log(errors[:, own].mean(1)).mean(0)
            for own in np.random.default_rng(0).integers(SPLITS, size=(500, SPLITS))
        ]
        logs = np.vstack([np.log(errors.mean(1)).mean(0), resampled])
        ratios = np.exp(logs[:, :1] - logs[:, 1:])
        row(task, rows, *(with_error(own[0], own[1:].std()) for own in ratios.T), times[1] / times[0])
