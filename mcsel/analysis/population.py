"""What the summary says of the population itself. None of it changes as replicates are added."""

import numpy as np
import xarray as xr

from mcsel.analysis.exact import exact_errors
from mcsel.analysis.span import Span
from mcsel.analysis.statistics import GRID, described
from mcsel.base.arrays import nonfinite_to_inf
from mcsel.simulation.laboratory import Laboratory
from mcsel.simulation.oracles import SmoothOracle, oracle_for
from mcsel.storage.stored_study import StoredCondition
from mcsel.study.costs import bytes_per_replicate

QUADRATURE_REPLICATES = 16
THETA_BYTES = 2**26
SMALL_SIZE = 32
# With this many examples for each parameter, and for each unit of the Hessian's relative variance, wild fits are rare.
EXAMPLES_PER_PARAMETER, EXAMPLES_PER_VARIANCE = 8, 3


@np.errstate(all="ignore")
def describe_population(stored: StoredCondition) -> dict[str, xr.Variable]:
    study, optima = stored.study, stored.plan.optima
    laboratory = Laboratory(study, optima)
    if not optima:
        return {"quadrature_error": _quadrature_error(stored, laboratory)}
    theta = np.full((len(optima), study.d[-1]), np.nan)
    first_n, per_nat = np.full((2, len(optima)), np.nan)
    for size, (d, optimum) in enumerate(zip(study.d, optima, strict=True)):
        theta[size, :d] = optimum.theta
        if optimum.broken is None and isinstance(laboratory.oracle, SmoothOracle):
            expansion = laboratory.oracle.expansion(size)
            first_n[size], per_nat[size] = EXAMPLES_PER_PARAMETER * d, expansion.loss_per_nat()
            # A size that is too large for every n anyway is spared the passes over the population.
            if first_n[size] <= study.n[-1] or d <= SMALL_SIZE:
                first_n[size] = max(first_n[size], round(EXAMPLES_PER_VARIANCE * expansion.hessian_variance()))
    errors, regular = [optimum.error for optimum in optima], [optimum.broken is None for optimum in optima]
    beginning = "From this n on, the sample's Hessian at θ* is near the population's. NaN unless A1 to A3 hold."
    return {
        "theta_star": described(["d", "parameter"], theta, "best parameters θ*", "The minimiser of the true error."),
        "optimal_error": described(["d"], errors, "least true error E(θ*)", "Exact, for each size."),
        "regular": described(["d"], regular, "assumptions hold", "Whether A1 to A3 hold at θ*."),
        "first_asymptotic_n": described(["d"], first_n, "start of the asymptotic range", beginning),
        "loss_per_nat": described(
            ["d"], per_nat, "loss per nat", "The most that a parameter adds to n times the complexity."
        ),
        "quadrature_error": _quadrature_error(stored, laboratory),
    } | exact_errors(study, optima)


def _quadrature_error(stored: StoredCondition, laboratory: Laboratory) -> xr.Variable:
    study, finer = stored.study, oracle_for(stored.study, laboratory.learner, laboratory.optima, refine=2)
    affordable = max(1, THETA_BYTES // bytes_per_replicate(study)[0])
    replicates = range(min(QUADRATURE_REPLICATES, affordable, stored.whole.plan.theta_replicates))
    error = np.full((len(study.n), len(study.delta), len(study.d), len(study.t)), np.nan)
    for row, n in enumerate(study.n):
        span = Span(stored, n, replicates)
        theta, coarse = (span[name][:, :, 0] if study.decay else span[name] for name in ("theta", "true_error"))
        change = finer.true_errors(theta, span.sizes)["true_error"] - coarse
        error[row][:, span.sizes] = nonfinite_to_inf(np.abs(change).mean(0))
    meaning = "The mean absolute change in the first replicates' true error when the rule is made twice as fine."
    return described(["n", *GRID], error, "quadrature error", meaning)
