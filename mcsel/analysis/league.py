"""The criteria ranked in each setting, with whatever would make a plain ranking mislead."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.intervals import multiplier
from mcsel.analysis.selections import factors_of, require_variables, with_dimensions
from mcsel.base.arrays import Booleans, Floats
from mcsel.base.errors import InputError

# A mean is wild if fewer replicates than this carry the sum behind it. A small study has a lower limit.
FEWEST_BEHIND_A_MEAN = 16
# Why an entry is not on an equal footing with its rivals.
CAVEATS = {
    "knows_optimum": "It may stop early from a start that was placed near θ*, so it gains from knowing θ*, "
    "as no real criterion could.",
    "stops_early": "It chooses the stopping time too, while some rivals choose only a size.",
    "fewer_sizes": "It searches fewer sizes than some rivals.",
    "fewer_decays": "It keeps to the smallest weight decay, while some rivals choose one.",
    "no_limit": "In some samples it chose a fit that has no minimiser, which some rivals may not choose. "
    "The setting takes_no_limit makes the rule the same for all.",
    "part_of_sample": "Its choice is trained on only part of the sample.",
    "own_baseline": "It is measured from the least error of this condition's own machines, which is higher than "
    "another condition's. The factor's effect allows for that.",
    "wild": "A few wild samples rule this mean, so its standard error is unreliable too. Compare the medians.",
}
Estimates = tuple[Floats, Floats]  # and their standard errors


@dataclass(frozen=True)
class Standings:
    """One setting: a condition, an n and a δ. Arrays lie over the criteria."""

    keys: dict[str, Any]
    figures: dict[str, Estimates]
    caveats: dict[str, Booleans]
    replicates: int
    has_true_size: bool

    @cached_property
    def order(self) -> list[int]:
        return np.argsort(self.figures["excess_error"][0], kind="stable").tolist()

    @np.errstate(invalid="ignore")
    def places(self, figure: str) -> list[str]:
        """For each criterion "best", "tie" if it is not surely behind the best, or else nothing.

        Means are compared in pairs on the same samples. Other figures are compared as if they were independent.
        """
        values, errors = self.figures[figure]
        values = -values if figure == "right_size" else values
        best = int(np.argmin(np.nan_to_num(values, nan=np.inf)))
        is_mean = figure == "excess_error"
        gap, error = self.figures["behind"] if is_mean else (values - values[best], np.hypot(errors, errors[best]))
        is_best = np.isfinite(values) & (values <= values[best] + 1e-12 * abs(values[best]))
        if figure == "right_size" and not values[best]:
            return [""] * len(values)
        is_tied = np.isfinite(gap) & (gap <= multiplier(self.replicates, max(1, len(values) - 1)) * error)
        if is_mean:  # A wild mean is too uncertain to be told from anything, which is no merit.
            is_tied &= ~self.caveats["wild"]
        return np.where(is_best, "best", np.where(is_tied, "tie", "")).tolist()


class League:
    """Of a summary, or any selection from one."""

    def __init__(self, summary: xr.Dataset) -> None:
        require_variables(summary, ["excess_error", "difference"])
        self.factors = factors_of(summary)
        self.keys = [*self.factors, "n", "delta"]
        self.summary = summary = with_dimensions(summary, *self.keys, "criterion")
        self.criteria: list[str] = summary.criterion.values.tolist()
        self.replicates = int(summary.attrs["replicates"])
        meanings = summary.attrs.get("meanings", {})
        self.meanings: dict[str, str] = {label: meanings[label] for label in self.criteria if label in meanings}
        self.knows_the_rules = "may_stop_early" in summary
        self.coordinates = {key: summary[key].values.tolist() for key in self.keys}

    def _array(self, name: str, *trailing: str) -> np.ndarray | None:
        """Over the keys and the criteria, and then these dimensions. None if the selection lacks it."""
        if name not in self.summary.data_vars and name not in self.summary.attrs:
            return None
        array = self.summary[name].variable if name in self.summary else xr.Variable((), self.summary.attrs[name])
        dims = [*self.keys, "criterion", *trailing]
        return array.set_dims({dim: self.summary.sizes.get(dim, 1) for dim in dims}).transpose(*dims).values

    def _estimates(self, name: str, *trailing: str) -> Estimates | None:
        mean, error = self._array(name, *trailing), self._array(f"{name}_se", *trailing)
        return None if mean is None or error is None else (mean, error)

    def _figures(self) -> dict[str, Estimates]:
        names = ["excess_error", "regret", "chosen_zero_one_error", "test_estimate"]
        figures = {name: self._estimates(name) for name in [*names, *(f"{factor}_effect" for factor in self.factors)]}
        figures["behind"] = self._behind_the_best()
        shares = np.atleast_1d(self.summary.coords.get("quantile", [])).tolist()
        if 0.5 in shares and (quantiles := self._estimates("excess_quantile", "quantile")):
            figures["median"] = quantiles[0][..., shares.index(0.5)], quantiles[1][..., shares.index(0.5)]
        return {name: estimates for name, estimates in figures.items() if estimates} | self._size_shares()

    def _behind_the_best(self) -> Estimates:
        means, pairs = self._array("excess_error"), self._estimates("difference", "rival")
        assert means is not None and pairs
        if len(self.criteria) == 1:
            return np.zeros_like(means), np.zeros_like(means)
        rivals = np.atleast_1d(self.summary.coords.get("rival", [])).tolist()
        best = np.argmin(np.nan_to_num(means, nan=np.inf), axis=-1)
        for label in (self.criteria[k] for k in np.unique(best[~np.isnan(means[..., 0])])):
            if label not in rivals:
                raise InputError(
                    f"the best criterion, '{label}', is not among the selected rivals; leave `rival` unselected"
                )
        column = np.array([rivals.index(label) if label in rivals else 0 for label in self.criteria])[best]
        gap, error = (np.take_along_axis(part, column[..., None, None], -1)[..., 0] for part in pairs)
        return gap, error

    def _size_shares(self) -> dict[str, Estimates]:
        """In per cent; but none if a selection of sizes leaves some choices out."""
        frequency, d_star = (
            self._array("size_frequency", "d"),
            self._array("right_size" if "right_size" in self.summary else "d_star"),
        )
        if frequency is None or d_star is None or "d" not in self.summary.coords:
            return {}
        total = np.nansum(frequency, axis=-1)
        if not np.allclose(total[~np.isnan(self.summary.excess_error.transpose(*self.keys, "criterion").values)], 1):
            return {}
        side, shares = np.sign(np.atleast_1d(self.summary.d) - d_star[..., None]), {}
        for name, sign in {"too_small": -1, "right_size": 0, "too_large": 1}.items():
            share = np.nansum(frequency * (side == sign), axis=-1).round(12)
            shares[name] = 100 * share, 100 * np.sqrt(share * (1 - share) / max(1, self.replicates - 1))
        return shares

    @np.errstate(all="ignore")
    def _caveats(self, mean: Floats, error: Floats) -> dict[str, Booleans]:
        # (Σx)² / Σx², which is the number of terms in a sum of equal ones, and 1 where one term is the whole sum.
        count = self.replicates
        carriers = count / (1 + (count - 1) * (error / mean) ** 2)
        fewest = min(FEWEST_BEHIND_A_MEAN, max(count / 10, min(count / 4, 5)))
        caveats = {"wild": np.isinf(mean) | ((count > 1) & (carriers < fewest))}
        early, sizes = self._array("may_stop_early"), self._array("sizes_searched")
        if early is not None and sizes is not None:
            is_local = np.array(self.coordinates["delta"])[:, None] > 0
            caveats["knows_optimum"] = early & is_local
            caveats["stops_early"] = early & ~is_local & ~early.all(-1, keepdims=True)
            caveats["fewer_sizes"] = sizes < sizes.max(-1, keepdims=True)
        if (decays := self._array("decays_searched")) is not None:
            caveats["fewer_decays"] = decays < decays.max(-1, keepdims=True)
        if (gap := self._array("baseline_gap")) is not None:
            caveats["own_baseline"] = (gap > 0) & (len(np.unique(gap)) > 1)
        allowed, taken = self._array("may_take_no_limit"), self._array("no_limit_frequency")
        if allowed is not None and taken is not None:
            caveats["no_limit"] = allowed & (taken > 0) & ~allowed.all(-1, keepdims=True)
        if (is_refitted := self._array("is_refitted")) is not None:
            caveats["part_of_sample"] = ~is_refitted
        return {name: caveats[name] for name in CAVEATS if name in caveats}

    def __iter__(self) -> Iterator[Standings]:
        """The settings that the study has: not every condition has every δ."""
        figures = self._figures()
        mean, error = figures["excess_error"]
        caveats, has_true_size = self._caveats(mean, error), self._array("has_true_size")
        for place in np.ndindex(mean.shape[:-1]):
            if not np.isnan(mean[place]).all():
                yield Standings(
                    {key: self.coordinates[key][k] for key, k in zip(self.keys, place, strict=True)},
                    {name: (values[place], errors[place]) for name, (values, errors) in figures.items()},
                    {name: applies[place] for name, applies in caveats.items()},
                    self.replicates,
                    has_true_size is None or bool(has_true_size[place][0]),
                )
