"""Which inputs a model's predictions depend on."""

from collections.abc import Mapping, Sequence

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.selection.model import Model

# Of what is shuffled.
FEWEST_ROWS, MOST_ROWS, MOST_VALUES, MOST_COLUMNS = 60, 500, 50_000, 50


@np.errstate(all="ignore")
def importance(model: Model, x: Floats, columns: Mapping[str, Sequence[int]]) -> dict[str, float]:
    """Each column's share of the squared change in the predictions when it is shuffled, largest first.

    No target is used, so a model gets no credit for having learnt its rows by heart. Of very many columns, only those
    most correlated with the predictions are tried.
    """
    rng, count = np.random.default_rng(0), int(np.clip(MOST_VALUES // x.shape[1], FEWEST_ROWS, MOST_ROWS))
    rows, donors = (x[np.resize(rng.permutation(len(x)), count)] for _ in range(2))
    usual = model.predict(rows).reshape(len(rows), -1)
    scaled = model.scaled(rows)
    related = np.abs((scaled - scaled.mean(0)).T @ usual).max(1)
    changes = {}
    for name in sorted(columns, key=lambda name: -related[list(columns[name])].max())[:MOST_COLUMNS]:
        shuffled = rows.copy()
        shuffled[:, columns[name]] = donors[:, columns[name]]
        changes[name] = float(((model.predict(shuffled).reshape(usual.shape) - usual) ** 2).mean())
    total = sum(changes.values()) or 1
    return {name: changes[name] / total for name in sorted(changes, key=lambda name: -changes[name])}
