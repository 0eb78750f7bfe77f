"""From a finished trace to summary.zarr and the verdicts, one condition at a time."""

import json
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcsel.analysis.aggregation import Totals, aggregate
from mcsel.analysis.claims.evidence import Evidence
from mcsel.analysis.combining import combined, paired_replicates
from mcsel.analysis.population import QUADRATURE_REPLICATES, describe_population
from mcsel.analysis.summary import assemble
from mcsel.analysis.verdicts import judge
from mcsel.base.arrays import Floats
from mcsel.storage.blocks import require_finished
from mcsel.storage.datasets import as_files
from mcsel.storage.folder import Folder
from mcsel.storage.products import Products
from mcsel.storage.stored_study import Mapper, StoredCondition, StoredStudy, in_process

# From this many conditions on, each is one task. With fewer, each is spread over the workers in turn.
MANY_CONDITIONS = 4


class Conclusion(NamedTuple):
    """Of one condition."""

    summary: xr.Dataset
    entries: dict[str, list[dict[str, Any]]]
    excess: Floats  # (n, replicate, delta, criterion), of the first replicates
    rounding: float


class Gathering:
    """A condition's evidence. Asked again after its replicates have grown, it reads only the new ones."""

    def __init__(self) -> None:
        self._totals: dict[int, Totals] | None = None
        self._population: dict[str, xr.Variable] | None = None

    def evidence(self, stored: StoredCondition, mapper: Mapper = in_process) -> Evidence:
        if self._population is None or stored.study.replicates < 2 * QUADRATURE_REPLICATES:
            self._population = describe_population(stored)
        self._totals = aggregate(stored, mapper, self._totals)
        return assemble(stored, self._totals, self._population)

    def conclusion(self, stored: StoredCondition, mapper: Mapper = in_process) -> Conclusion:
        evidence = self.evidence(stored, mapper)
        excess = evidence.batches["excess"].values[:, : paired_replicates(stored.whole.plan)].copy()
        return Conclusion(evidence.summary, judge(evidence), excess, evidence.rounding)


def _conclude_one(stored: StoredStudy, number: int) -> Conclusion:
    return Gathering().conclusion(stored.conditions[number])


def conclude(stored: StoredStudy, mapper: Mapper, earlier: dict[int, Gathering] | None = None) -> list[Conclusion]:
    """`earlier` carries the tallies of a few conditions from one call to the next."""
    require_finished(stored.folder, stored.plan)
    numbers, earlier = range(len(stored.conditions)), {} if earlier is None else earlier
    if len(numbers) < MANY_CONDITIONS:
        return [earlier.setdefault(k, Gathering()).conclusion(stored.conditions[k], mapper) for k in numbers]
    found = dict(mapper(_conclude_one, stored, numbers))
    return [found[number] for number in numbers]


def save_summary(stored: StoredStudy, conclusions: list[Conclusion]) -> None:
    """With the findings, from which `write_verdicts` can always make its files again."""
    folder, plan = stored.folder, stored.plan
    summary = combined(plan, [each.summary for each in conclusions], [each.excess for each in conclusions])
    entries = {kind: [entry for each in conclusions for entry in each.entries[kind]] for kind in conclusions[0].entries}
    findings = {folder.findings: json.dumps(entries, default=np.ndarray.tolist).encode()}
    Products(folder).summary.write(findings | as_files(summary, folder.summary, plan))


def write_verdicts(folder: Folder) -> None:
    # Strict JSON has no infinity or NaN.
    entries = json.loads(folder.findings.read_bytes(), parse_constant=lambda _: None)
    files = {folder.failures: "failures", folder.evidence: "evidence", folder.verdicts: "verdicts"}
    texts = {path: json.dumps(entries[kind], indent=1, ensure_ascii=False) + "\n" for path, kind in files.items()}
    Products(folder).verdicts.write({path: text.encode() for path, text in texts.items()})
