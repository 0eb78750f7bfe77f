"""A study's `until`: doubling its replicates until there is no more to learn from them."""

import logging

import numpy as np

from mcsel.analysis.aggregation import aggregate
from mcsel.analysis.claims.evidence import Evidence
from mcsel.analysis.population import QUADRATURE_REPLICATES, describe_population
from mcsel.analysis.summary import assemble, save_summary
from mcsel.analysis.verdicts import findings
from mcsel.simulation.planning import extend
from mcsel.simulation.tasks import simulate
from mcsel.storage.stored_study import Mapper, StoredStudy
from mcsel.study.sections import FEWEST_REPLICATES, Until

log = logging.getLogger(__name__)


def run_until(stored: StoredStudy, until: Until, mapper: Mapper) -> StoredStudy:
    """From a finished trace. Each look depends only on the replicates so far, so a resumed run ends alike."""
    totals, population = None, None
    while True:
        totals = aggregate(stored, mapper, totals)
        if population is None or stored.study.replicates < 2 * QUADRATURE_REPLICATES:
            population = describe_population(stored)
        summary, batches = assemble(stored, totals, population)
        if reason := _reason_to_stop(Evidence(stored.study, stored.plan, summary, batches), until):
            break
        stored = extend(stored, min(2 * stored.study.replicates, until.most))
        log.warning("%s: going on to %s replicates", stored.plan.name, f"{stored.study.replicates:,}")
        stored = simulate(stored, mapper)
    stored = stored.amend_plan(stopped=f"Stopped at {stored.study.replicates:,} replicates: {reason}.")
    save_summary(stored, summary, batches)
    return stored


def _reason_to_stop(evidence: Evidence, until: Until) -> str | None:
    unmet = []
    if until.wants_settled:
        judged = findings(evidence)
        open_claims = {claim.name: None for claim, found in judged if found.replicates_needed and not found.outside}
        if not open_claims:
            return "every verdict that more replicates could settle is settled"
        unmet.append(f"{', '.join(open_claims)} still inconclusive")
    if until.precision:
        mean, error = evidence.summary.excess_error.values, evidence.summary.excess_error_se.values
        is_precise = np.isfinite(error) & (error <= until.precision * np.abs(mean) + evidence.rounding)
        if is_precise.all() and evidence.replicates >= FEWEST_REPLICATES:
            return f"every excess error has a standard error within {100 * until.precision:g}% of it"
        unmet.append(f"{(~is_precise).sum()} excess error(s) short of the precision")
    return f"that is the most allowed, with {' and '.join(unmet)}" if evidence.replicates >= until.most else None
