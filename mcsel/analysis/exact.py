"""The expected error of least squares on Gaussian inputs, which is known exactly on both sides of d = n."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from mcsel.analysis.statistics import described
from mcsel.models.losses import Square
from mcsel.problems.generated import SignalProblem
from mcsel.problems.inputs import GaussianInputs
from mcsel.storage.plan import Optimum
from mcsel.study.definition import Study
from mcsel.study.families import LinearFamily
from mcsel.study.sections import ZeroStart


@np.errstate(divide="ignore", invalid="ignore")
def exact_errors(study: Study, optima: Sequence[Optimum]) -> dict[str, xr.Variable]:
    """Inputs that a size leaves out act as more noise, since what is left of them is independent of the others."""
    problem, machine = study.problem, study.machine
    if not (isinstance(problem, SignalProblem) and problem.needs_only_covariance(study.rule_needs())):
        return {}
    if not (type(study.loss) is Square and isinstance(machine, LinearFamily)) or any(study.decays):
        return {}
    n, d = np.array(study.n, float)[:, None], study.d.astype(float)
    noise = np.array([optimum.error for optimum in optima])
    inflation = (1 + 1 / n) * (n - 2) / (n - d - 1) if machine.intercept else 1 + d / (n - d - 1)
    error = np.where(d < n - 1, noise * inflation, np.nan)
    is_isotropic = isinstance(problem.x, GaussianInputs) and not (problem.x.correlation or problem.x.covariance)
    # Adam, unlike descent and momentum, leaves the span of the examples.
    training = study.training
    from_zero = training is None or (isinstance(training.start, ZeroStart) and training.optimiser.allows_closed_form)
    if is_isotropic and from_zero and not machine.intercept:
        signal = np.array([np.dot(optimum.theta, optimum.theta) for optimum in optima])
        error = np.where(d > n + 1, noise * (1 + n / (d - n - 1)) + signal * (1 - n / d), error)
        error = np.where((np.abs(d - n) <= 1) & (noise > 1e-20 * signal), np.inf, error)
    about = "At t = inf, for least squares on Gaussian inputs. NaN where no formula is known."
    return {"exact_error": described(["n", "d"], error, "exact expected true error", about)}
