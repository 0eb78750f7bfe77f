"""The best fixed candidates, which are what Criterion O estimates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mcsel.analysis.tally import Tally
from mcsel.base.arrays import Floats, Integers, first_minimum, nonfinite_to_inf


@np.errstate(invalid="ignore")
def best_candidates(true_error: Tally, d: Integers, t: Floats) -> dict[str, tuple[Any, ...]]:
    """For each name: its dims, value, bootstrap standard error, support, long name and description."""

    def joint(error: Floats) -> tuple[Integers, Integers]:
        return np.divmod(first_minimum(error.reshape(*error.shape[:-2], -1)), len(t))

    finders: dict[str, tuple[tuple[str, ...], Callable[[Floats], Any], str]] = {
        "t_opt": (("delta", "d"), lambda error: t[first_minimum(error)], "best fixed epoch for each size"),
        "d_opt_limit": (("delta",), lambda error: d[first_minimum(error[..., -1])], "best fixed size at t = inf"),
        "d_opt": (("delta",), lambda error: d[joint(error)[0]], "size of the best fixed (d, t)"),
        "t_opt_joint": (("delta",), lambda error: t[joint(error)[1]], "epoch of the best fixed (d, t)"),
    }
    resampled: dict[str, list[Floats]] = {name: [] for name in finders}
    for times in true_error.resamples(np.random.default_rng(0))[:4]:
        error = true_error.pooled(times)[0]
        for name, (_, find, _) in finders.items():
            resampled[name].append(find(error))
    description = "Where the expected true error is least. Its standard error is inf if resamples differ about t = inf."
    best = {}
    for name, (dims, find, long_name) in finders.items():
        value, again = find(true_error.pooled()[0]).astype(float), np.concatenate(resampled[name])
        support = (again == value).mean(0)
        spread = np.where((support == 1) & (true_error.replicates > 1), 0, nonfinite_to_inf(again.std(0)))
        best[name] = (dims, value, spread, support, long_name, description)
    return best
