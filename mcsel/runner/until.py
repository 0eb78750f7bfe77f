"""A study's `until`: doubling its replicates until there is no more to learn from them."""

import logging

import numpy as np

from mcsel.analysis.conclusions import Conclusion, Gathering, conclude, save_summary
from mcsel.simulation.planning import extend
from mcsel.simulation.tasks import simulate
from mcsel.storage.stored_study import Mapper, StoredStudy
from mcsel.study.sections import FEWEST_REPLICATES, Until

log = logging.getLogger(__name__)


def run_until(stored: StoredStudy, until: Until, mapper: Mapper) -> StoredStudy:
    """From a finished trace. Each look depends only on the replicates so far, so a resumed run ends alike."""
    earlier = dict[int, Gathering]()
    while True:
        conclusions, replicates = conclude(stored, mapper, earlier), stored.plan.replicates
        if reason := _reason_to_stop(conclusions, replicates, until):
            break
        stored = extend(stored, min(2 * replicates, until.most))
        log.warning("%s: going on to %s replicates", stored.plan.name, f"{stored.plan.replicates:,}")
        stored = simulate(stored, mapper)
    stored = stored.amend_plan(stopped=f"Stopped at {replicates:,} replicates: {reason}.")
    save_summary(stored, conclusions)
    return stored


def _reason_to_stop(conclusions: list[Conclusion], replicates: int, until: Until) -> str | None:
    """A goal is met when it is met in every condition."""
    unmet = []
    if until.wants_settled:
        open_claims = {
            verdict["claim"]: None
            for each in conclusions
            for verdict, support in zip(each.entries["verdicts"], each.entries["evidence"], strict=True)
            if support["replicates_needed"] and verdict["verdict"] == "inconclusive"
        }
        if not open_claims:
            return "every verdict that more replicates could settle is settled"
        unmet.append(f"{', '.join(open_claims)} still inconclusive")
    if until.precision:
        short = sum(_imprecise(each, until.precision) for each in conclusions)
        if not short and replicates >= FEWEST_REPLICATES:
            return f"every excess error has a standard error within {100 * until.precision:g}% of it"
        unmet.append(f"{short} excess error(s) short of the precision")
    return f"that is the most allowed, with {' and '.join(unmet)}" if replicates >= until.most else None


def _imprecise(conclusion: Conclusion, precision: float) -> int:
    mean, error = conclusion.summary.excess_error.values, conclusion.summary.excess_error_se.values
    return int((~(np.isfinite(error) & (error <= precision * np.abs(mean) + conclusion.rounding))).sum())
