"""The memory that one of the summary's tasks takes."""

from mcsel.analysis.aggregation import SPAN_VALUES
from mcsel.analysis.statistics import statistics_of
from mcsel.analysis.tally import BATCHES
from mcsel.storage.plan import Plan
from mcsel.study.costs import cells
from mcsel.study.definition import Study


def tally_bytes(study: Study, plan: Plan) -> int:
    """A span of each curve with some working copies, and three sets of batches: two that are added, and their sum."""
    span = max(SPAN_VALUES, max(BATCHES, plan.block) * cells(study))
    batched = sum(statistic.resampled and "t" in statistic.dims for statistic in statistics_of(plan))
    return 8 * (span * (len(plan.variables) + 8) + 3 * 2 * batched * BATCHES * cells(study))
