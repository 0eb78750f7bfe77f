"""The summary step: summary.zarr for people, and batches.zarr for the verdicts' resampling."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.aggregation import Mapper, Totals, aggregate, in_process, quadrature_errors
from mcsel.analysis.best import best_candidates
from mcsel.analysis.intervals import quantile_with_error
from mcsel.analysis.memory import tally_bytes
from mcsel.analysis.statistics import Statistic, statistics_of
from mcsel.analysis.tally import Tally
from mcsel.base.arrays import Floats
from mcsel.base.statuses import Status
from mcsel.cluster.settings import Cluster, Running
from mcsel.storage.datasets import as_files
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.products import Products
from mcsel.storage.stored_study import Site, opened
from mcsel.study.costs import cells
from mcsel.study.definition import Study

QUANTILES = [0.1, 0.5, 0.9]
# One process tallies this many values in about the time that starting workers takes.
WORTH_WORKERS = 5e7


def summarise(folder: Folder, cluster: Cluster, cores: int) -> None:
    site = Site.of(folder)
    study, store = opened(site)
    store.ledger.require_finished()
    with ExitStack() as stack:
        # Beside the tallies, since its kernels release the GIL.
        quadrature = stack.enter_context(ThreadPoolExecutor(1)).submit(quadrature_errors, site)
        mapper: Mapper = in_process
        if isinstance(cluster, Running) or study.replicates * len(study.n) * cells(study) > WORTH_WORKERS:
            from mcsel.cluster.workers import workers

            mapper = stack.enter_context(workers(cluster, cores, folder, tally_bytes(study, store.plan))).map
        totals = aggregate(site, mapper)
    assembler = _Assembler(study, store.plan, [totals[n] for n in study.n])
    batches = as_files(assembler.batches(), folder.batches, store.plan)
    summary = as_files(assembler.summary(list(quadrature.result().values())), folder.summary, store.plan)
    Products(folder).summary.write(batches | summary)


def estimate(name: str, dims: Sequence[str], mean: Any, error: Any, long_name: str, description: str) -> dict[str, Any]:
    """A variable and its standard error."""
    about_error = {"long_name": f"standard error of {name}", "description": "The Monte Carlo standard error."}
    return {
        name: (dims, mean, {"long_name": long_name, "description": description}),
        f"{name}_se": (dims, error, about_error),
    }


class _Assembler:
    def __init__(self, study: Study, plan: Plan, totals: list[Totals]) -> None:
        self.study, self.plan, self.totals = study, plan, totals
        labels = np.array(study.labels, object)
        conditions = np.array([status.name.lower() for status in Status], object)
        self.coordinates = {"n": study.n, "delta": study.delta, "d": study.d, "t": study.t, "criterion": labels}
        self.coordinates |= {"rival": labels, "condition": conditions, "quantile": QUANTILES}

    def _by_n(self, values: Sequence[Floats], dims: Sequence[str], fill: float = np.nan) -> Floats:
        """Stacked over n, with a place for the sizes that an n is too small for."""
        return np.stack(
            [
                np.pad(
                    own,
                    [(0, len(self.study.d) - k if dim == "d" else 0) for dim, k in zip(dims, own.shape, strict=True)],
                    constant_values=fill,
                )
                for own in values
            ]
        )

    def _tallies(self, name: str) -> list[Tally]:
        return [own.tallies[name] for own in self.totals]

    def _estimate(self, statistic: Statistic) -> dict[str, Any]:
        never_chosen = "d" in statistic.dims[len(statistic.dims) - statistic.categories :]
        means, errors = zip(*(tally.pooled() for tally in self._tallies(statistic.name)), strict=True)
        mean, error = (self._by_n(own, statistic.dims, 0 if never_chosen else np.nan) for own in (means, errors))
        return estimate(statistic.name, ("n", *statistic.dims), mean, error, statistic.long_name, statistic.description)

    def summary(self, quadrature: list[Floats]) -> xr.Dataset:
        variables: dict[str, Any] = {}
        for statistic in statistics_of(self.plan):
            variables |= self._estimate(statistic)
        quantiles = np.array([[quantile_with_error(own.excess, share) for share in QUANTILES] for own in self.totals])
        variables |= estimate(
            "excess_quantile",
            ("n", "quantile", "delta", "criterion"),
            quantiles[:, :, 0],
            quantiles[:, :, 1],
            "quantile of the excess error",
            f"Over the first {len(self.totals[0].excess):,} replicates; means are heavy-tailed where sizes approach n.",
        )
        best = [best_candidates(tally, self.study.d, self.study.t) for tally in self._tallies("generalization_error")]
        for name, (dims, *_, long_name, description) in best[0].items():
            value, error, support = (self._by_n([own[name][k] for own in best], dims) for k in (1, 2, 3))
            variables |= estimate(name, ("n", *dims), value, error, long_name, description)
            about = {"long_name": f"support for {name}", "description": "The share of resamples that pick the same."}
            variables[f"{name}_support"] = (("n", *dims), support, about)
        variables |= self._population(self._by_n(quadrature, ("delta", "d", "t")))
        summary = xr.Dataset(variables, self.coordinates | {"parameter": np.arange(self.study.d[-1])})
        return self._finished(summary).transpose("criterion", "rival", "n", "delta", ...)

    def _finished(self, summary: xr.Dataset) -> xr.Dataset:
        replicates = self.study.replicates
        untrained = summary.generalization_error.isnull() & (summary.condition == "not_trained")
        count = (summary.status_frequency.fillna(untrained) * replicates).round().astype(int)
        about = {"long_name": "replicates with each status", "description": "status_frequency as a count."}
        summary["status_count"] = count.drop_attrs(deep=False).assign_attrs(about)
        if "test_estimate" in summary:
            tested = [own.outcome + "test_error" in self.plan.variables for own in self.study.criteria]
            for name in ("test_estimate", "test_estimate_se"):
                summary[name] = summary[name].where(xr.DataArray(tested, dims="criterion"))
        return summary.assign_attrs(replicates=replicates, least_error=self.plan.least_error, d_star=self.plan.d_star)

    def _population(self, quadrature: Floats) -> dict[str, Any]:
        optima, width = self.plan.optima, self.study.d[-1]
        theta = [own.theta + [np.nan] * (width - len(own.theta)) for own in optima]
        described = {
            "theta_star": (("d", "parameter"), theta, "best parameters θ*", "The minimiser of the true error."),
            "optimal_error": ("d", [own.error for own in optima], "least true error E(θ*)", "Exact, for each size."),
            "regular": (
                "d",
                [own.broken is None for own in optima],
                "assumptions hold",
                "Whether A1 to A3 hold at θ*.",
            ),
            "quadrature_error": (
                ("n", "delta", "d", "t"),
                quadrature,
                "quadrature error",
                "The mean absolute change in the first replicates' true error when the rule is made twice as fine.",
            ),
        }
        return {
            name: (dims, values, {"long_name": long_name, "description": description})
            for name, (dims, values, long_name, description) in described.items()
        }

    def batches(self) -> xr.Dataset:
        def about(text: str) -> dict[str, str]:
            return {"long_name": text, "description": "Kept so that verdicts can resample without reading the trace."}

        variables: dict[str, Any] = {"count": ("batch", self._tallies("regret")[0].count, about("replicates"))}
        for statistic in statistics_of(self.plan):
            dims = ("batch", *statistic.dims)
            for part in ("mean", "scatter") if statistic.resampled else ():
                values = self._by_n([getattr(tally, part) for tally in self._tallies(statistic.name)], dims)
                variables[f"{statistic.name}_{part}"] = (("n", *dims), values, about(f"{part} of {statistic.name}"))
        excess = np.stack([own.excess for own in self.totals])
        variables["excess"] = (("n", "replicate", "delta", "criterion"), excess, about("excess error"))
        return xr.Dataset(variables, {dim: self.coordinates[dim] for dim in ("n", "delta", "d", "t", "criterion")})
