"""One condition's summary, and the batches that its verdicts resample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.aggregation import Totals, statistics_of
from mcsel.analysis.best import best_candidates
from mcsel.analysis.claims.evidence import Evidence, well_specified
from mcsel.analysis.intervals import quantile_with_error
from mcsel.analysis.statistics import BY_CRITERION, GRID, Statistic, described
from mcsel.analysis.tally import Tally
from mcsel.base.arrays import Floats
from mcsel.base.statuses import Status
from mcsel.storage.plan import first_best
from mcsel.storage.stored_study import StoredCondition

QUANTILES = [0.1, 0.5, 0.9]
BUILT_ON_C = ("complexity", "estimated_error", "estimated_error_bias", "remainder")


def assemble(stored: StoredCondition, totals: dict[int, Totals], population: dict[str, xr.Variable]) -> Evidence:
    assembler = _Assembler(stored, totals)
    return Evidence(stored.study, stored.plan, assembler.summary(population), assembler.batches())


def estimate(name: str, dims: Sequence[str], mean: Any, error: Any, long_name: str, description: str) -> dict[str, Any]:
    """A variable and its standard error."""
    return {
        name: described(dims, mean, long_name, description),
        f"{name}_se": described(dims, error, f"standard error of {name}", "The Monte Carlo standard error."),
    }


class _Assembler:
    def __init__(self, stored: StoredCondition, totals: dict[int, Totals]) -> None:
        study = stored.study
        self.study, self.plan, self.totals = study, stored.plan, [totals[n] for n in study.n]
        self.statistics, self.trained = statistics_of(study), [study.trained_at(n) for n in study.n]
        self.tallies: dict[str, list[Tally]] = {}
        for statistic in self.statistics:
            finish = statistic.to_regret or (lambda tally, *_: tally)
            self.tallies[statistic.name] = [finish(totals[n].tallies[statistic.name], study, n) for n in study.n]
        labels = np.array(study.labels, object)
        conditions = np.array([status.name.lower() for status in Status], object)
        self.coordinates = {"n": study.n, "delta": study.delta, "d": study.d, "t": study.t, "criterion": labels}
        self.coordinates |= {"rival": labels, "condition": conditions, "quantile": QUANTILES}
        self.coordinates |= {"decay": study.decay} if study.decay else {}

    def _by_n(self, values: Sequence[Floats], dims: Sequence[str], fill: float = np.nan) -> Floats:
        """Stacked over n, with a place for the sizes that are not trained at each."""
        if "d" not in dims or not self.study.machine.grows:
            return np.stack(values)
        axis = list(dims).index("d")
        stacked = np.full(
            (len(values), *values[0].shape[:axis], len(self.study.d), *values[0].shape[axis + 1 :]), fill, float
        )
        for row, at_n, trained in zip(stacked, values, self.trained, strict=True):
            row[(slice(None),) * axis + (trained,)] = at_n
        return stacked

    def _estimate(self, statistic: Statistic) -> dict[str, Any]:
        # A size that was not trained has no mean, but it was chosen by a share of 0.
        fill = 0 if "d" in statistic.dims[len(statistic.dims) - statistic.categories :] else np.nan
        means, errors = zip(*(tally.pooled() for tally in self.tallies[statistic.name]), strict=True)
        mean, error = self._by_n(means, statistic.dims, fill), self._by_n(errors, statistic.dims, fill)
        return estimate(statistic.name, ("n", *statistic.dims), mean, error, statistic.long_name, statistic.description)

    def summary(self, population: dict[str, xr.Variable]) -> xr.Dataset:
        variables: dict[str, Any] = {}
        for statistic in self.statistics:
            variables |= self._estimate(statistic)
        quantiles = np.array([[quantile_with_error(at_n.excess, share) for share in QUANTILES] for at_n in self.totals])
        about = f"Over the first {len(self.totals[0].excess):,} replicates; means are heavy-tailed where d nears n."
        dims, parts = ("n", "quantile", *BY_CRITERION), (quantiles[:, :, 0], quantiles[:, :, 1])
        variables |= estimate("excess_quantile", dims, *parts, "quantile of the excess error", about)
        pairs = zip(self.tallies["generalization_error"], self.trained, strict=True)
        best = [
            best_candidates(tally, self.study.decay, self.study.d[trained], self.study.t) for tally, trained in pairs
        ]
        for name, first in best[0].items():
            by_n = ([getattr(at_n[name], part) for at_n in best] for part in ("value", "standard_error", "support"))
            value, error, support = (self._by_n(values, first.dims) for values in by_n)
            variables |= estimate(name, ("n", *first.dims), value, error, first.long_name, first.description)
            about = "The share of resamples that pick the same."
            variables[f"{name}_support"] = described(("n", *first.dims), support, f"support for {name}", about)
        variables |= population | self._rules()
        variables |= self._counted_and_masked(variables)
        leading = ("criterion", "rival", "n", "delta", ...)
        ordered = {name: values.transpose(*leading, missing_dims="ignore") for name, values in variables.items()}
        parameters = {"parameter": np.arange(self.study.d[-1])} if self.plan.optima else {}
        return xr.Dataset(ordered, self.coordinates | parameters, self._facts())

    def _rules(self) -> dict[str, xr.Variable]:
        """What each criterion is allowed, so that a league can say where they differ."""
        study, criteria = self.study, self.study.criteria
        sizes = [
            [each.sizes(n, study.d[trained]).sum() for n, trained in zip(study.n, self.trained, strict=True)]
            for each in criteria
        ]
        early = [each.stops_early and len(study.t) > 1 for each in criteria]
        decays = [1 if each.search == "epochs" else len(study.decays) for each in criteria]
        allowed, refitted = [each.may_take_no_limit for each in criteria], [not each.outcome for each in criteria]
        rules = {
            "decays_searched": described(["criterion"], decays, "decays searched", "How many the criterion searches."),
            "sizes_searched": described(
                ["criterion", "n"], sizes, "sizes searched", "How many the criterion searches."
            ),
            "may_stop_early": described(
                ["criterion"], early, "may stop early", "Whether it searches the finite epochs."
            ),
            "may_take_no_limit": described(["criterion"], allowed, "may take no_limit", "See `takes_no_limit`."),
            "is_refitted": described(["criterion"], refitted, "is refitted", "Its choice is trained on all of D_n."),
        }
        if optima := self.plan.optima:
            right = [study.d[trained[first_best([optima[k] for k in trained])]] for trained in self.trained]
            about = "d*, or the best of the sizes that are trained at this n."
            rules["right_size"] = described(["n"], right, "right size", about)
        return rules

    def _counted_and_masked(self, variables: dict[str, xr.Variable]) -> dict[str, xr.Variable]:
        """The statuses as counts, and NaN for estimates that have no meaning."""
        study, share = self.study, variables["status_frequency"]
        untrained = np.arange(len(Status)) == Status.NOT_TRAINED
        count = (np.where(np.isnan(share.values), untrained, share.values) * study.replicates).round().astype(int)
        about = "replicates with each status", "status_frequency as a count."
        tested = [criterion.outcome + "test_error" in self.plan.variables for criterion in study.criteria]
        masks = {"test_estimate": xr.Variable("criterion", tested)}
        if study.why_no_complexity:
            masks |= dict.fromkeys(BUILT_ON_C, xr.Variable("t", (study.t == 0) | np.isinf(study.t)))
        return {"status_count": described(list(map(str, share.dims)), count, *about)} | {
            part: variables[part].where(mask)
            for name, mask in masks.items()
            for part in (name, f"{name}_se")
            if part in variables
        }

    def _facts(self) -> dict[str, Any]:
        study, plan, facts = self.study, self.plan, dict[str, Any]()
        if plan.widths:
            facts["widths"] = {str(d): width for d, width in zip(plan.d, plan.widths, strict=True)}
        facts |= {"least_error": plan.least_error} | ({"d_star": plan.d_star} if plan.optima else {})
        return facts | {
            "meanings": {label: each.meaning for label, each in zip(study.labels, study.criteria, strict=True)},
            "replicates": study.replicates,
            "has_true_size": int(bool(well_specified(study, plan))),
        }

    def batches(self) -> xr.Dataset:
        why = "What verdicts resample."
        variables = {"count": described(["batch"], self.tallies["regret"][0].count, "replicates", why)}
        for statistic in filter(lambda statistic: statistic.resampled, self.statistics):
            name, dims = statistic.name, ("batch", *statistic.dims)
            for part in ("mean", "scatter"):
                values = self._by_n([getattr(tally, part) for tally in self.tallies[name]], dims)
                variables[f"{name}_{part}"] = described(["n", *dims], values, f"{part} of {name}", why)
        excess = np.stack([at_n.excess for at_n in self.totals])
        variables["excess"] = described(["n", "replicate", *BY_CRITERION], excess, "excess error", why)
        return xr.Dataset(
            variables,
            {dim: self.coordinates[dim] for dim in ("n", *GRID, "decay", "criterion") if dim in self.coordinates},
        )
