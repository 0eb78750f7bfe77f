"""The default estimators beside their peers on small tables: test error, time, the estimate, and intervals."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import mcsel
from benchmarks.measuring import SEED, header, row, seconds
from benchmarks.tables import Table, tuning_tables, unseen_tables
from mcsel.base.digits import with_error

SPLITS, LEVELS = 5, (0.5, 0.9)
CATBOOST = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def models(labelled: bool, inputs: int) -> dict[str, Any]:
    if labelled:
        return {
            "mcsel": mcsel.CriterionClassifier(random_state=0),
            "CatBoost": CatBoostClassifier(**CATBOOST),
            "random forest": RandomForestClassifier(random_state=0),
            "linear": LogisticRegressionCV(cv=3, scoring="neg_log_loss", max_iter=999),
        }
    kernel = ConstantKernel() * Matern(np.full(inputs, inputs**0.5), nu=2.5) + WhiteKernel(0.1)
    return {
        "mcsel": mcsel.CriterionRegressor(random_state=0),
        "CatBoost": CatBoostRegressor(**CATBOOST),
        "random forest": RandomForestRegressor(random_state=0),
        "linear": RidgeCV(np.logspace(-4, 4, 17)),
        "Gaussian process": GaussianProcessRegressor(kernel, normalize_y=True),
    }


def trial(table: Table, labelled: bool, rows: int, split: int) -> Iterator[dict[str, Any]]:
    options = {"random_state": 1000 + SEED * SPLITS + split, "stratify": table[1] if labelled else None}
    x, fresh_x, y, fresh_y = train_test_split(*table, train_size=rows, **options)
    x, fresh_x = map(StandardScaler().fit(x).transform, (x, fresh_x))
    for name, model in models(labelled, x.shape[1]).items():
        found = {"model": name, "rows": rows, "split": split, "seconds": seconds(partial(model.fit, x, y))}
        if labelled:
            found["error"] = log_loss(fresh_y, model.predict_proba(fresh_x))
        else:
            found["error"] = mean_squared_error(fresh_y, model.predict(fresh_x))
        for level in LEVELS if name == "mcsel" and not labelled else ():
            lower, upper = model.predict_interval(fresh_x, level).T
            found[f"{level:.0%}"] = np.mean((lower <= fresh_y) & (fresh_y <= upper))
        yield found | {"estimate": getattr(model, "estimated_error_", np.nan)}


def compare(tables: dict[str, Table], labelled: bool) -> None:
    trials = [(name, rows, split) for name in tables for rows in (80, 250) for split in range(SPLITS)]
    runs = pd.DataFrame(
        found | {"table": name} for name, *rest in trials for found in trial(tables[name], labelled, *rest)
    )
    errors = runs.pivot(index=["table", "rows", "split"], columns="model", values="error")
    means, peers = errors.groupby(["table", "rows"]).mean(), runs.model.unique()[1:]
    ratios = means[peers].rdiv(means.mcsel, axis=0)
    header("mcsel's test error over each peer's, at 80 and at 250 rows", "table", *peers)
    for name in tables:
        row(name, *(", ".join(f"{ratio:.2f}" for ratio in ratios[peer][name]) for peer in peers))
    logs = np.log(errors[peers].rdiv(errors.mcsel, axis=0)).groupby("split").mean()
    overall = np.exp(np.log(ratios).mean())
    row("geometric mean", *(with_error(overall[peer], overall[peer] * logs[peer].sem()) for peer in peers))
    times = runs.groupby(["model", "table", "rows"]).seconds.median().groupby("model").mean()
    row("the peer's time over mcsel's", *(f"{times[peer] / times.mcsel:.2g}" for peer in peers))

    ours = runs[runs.model == "mcsel"]
    low, middle, high = (ours.estimate / ours.error).quantile([0.1, 0.5, 0.9])
    print(f"\nA fit: {times.mcsel:.2g} s. Estimate over error: median {middle:.2f}, 80% in {low:.2f} to {high:.2f}.")
    for level in [] if labelled else (f"{level:.0%}" for level in LEVELS):
        covered, by_table = 100 * ours[level], 100 * ours.groupby("table")[level].mean()
        overall_share = with_error(covered.mean(), covered.sem())
        print(f"{level} intervals cover {overall_share}%; by table, {by_table.min():.0f}% to {by_table.max():.0f}%.")


warnings.simplefilter("ignore")  # The peers', about convergence.
for tables_for in (unseen_tables, tuning_tables):
    for labelled in (False, True):
        print(
            f"\n## {tables_for.__name__.replace('_', ' ').capitalize()}: {'log loss' if labelled else 'squared error'}"
        )
        compare(tables_for(labelled), labelled)
