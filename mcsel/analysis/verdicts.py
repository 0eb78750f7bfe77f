"""The judging step: verdicts.json, evidence.json with the curves that each verdict rests on, and failures.json."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.claims.base import CLAIMS, Claim, Finding
from mcsel.analysis.claims.evidence import Evidence, NotApplicable
from mcsel.base.statuses import Status
from mcsel.storage.datasets import load
from mcsel.storage.folder import Folder
from mcsel.storage.products import Products
from mcsel.storage.stored_study import StoredStudy


def gather_evidence(stored: StoredStudy) -> Evidence:
    return Evidence(stored.study, stored.plan, load(stored.folder.summary), load(stored.folder.batches))


def findings(evidence: Evidence) -> Iterator[tuple[Claim, Finding]]:
    for claim in CLAIMS:
        try:
            with np.errstate(all="ignore"):
                found = list(claim.judge(evidence))
        except NotApplicable as why:
            deltas = evidence.study.delta if claim.by_delta else [0.0]
            found = [Finding(None, str(why), delta or None) for delta in deltas]
        yield from ((claim, finding) for finding in found)


def judge(evidence: Evidence, folder: Folder) -> None:
    judged = list(findings(evidence))
    figures: Counter[str] = Counter()
    contents = {
        folder.failures: list(_failures(evidence.summary)),
        folder.evidence: [_support(evidence, *pair, figures) for pair in judged],
        folder.verdicts: [_verdict(*pair) for pair in judged],
    }
    Products(folder).verdicts.write({path: _json(entries).encode() for path, entries in contents.items()})


def _verdict(claim: Claim, finding: Finding) -> dict[str, Any]:
    exponent = finding.exponent
    return {
        "claim": claim.name,
        "delta": finding.delta,
        "verdict": finding.verdict,
        "observed": finding.observed,
        "reason": finding.reason,
        "claimed_exponent": finding.chart and finding.chart.slope,
        "exponent": exponent and exponent.estimate,
        "interval": exponent and [exponent.lower, exponent.upper],
    }


def _support(evidence: Evidence, claim: Claim, finding: Finding, figures: Counter[str]) -> dict[str, Any]:
    support: dict[str, Any] = {
        "statement": claim.statement,
        "subject": finding.subject,
        "replicates_needed": finding.replicates_needed,
        "n_needed": finding.n_needed,
        "chart": None,
        "figure": None,
    }
    if chart := finding.chart:
        series = {name: band._asdict() for name, band in chart.series.items()}
        support["chart"] = vars(chart) | {"series": series, "n": evidence.study.n}
        name = claim.name + (f"_delta_{finding.delta:.3g}" if finding.delta else "")
        figures[name] += 1
        support["figure"] = name + (f"_{figures[name]}" if figures[name] > 1 else "")
    return support


def _failures(summary: xr.Dataset) -> Iterator[dict[str, Any]]:
    for status in (Status.DIVERGED, Status.UNSTABLE, Status.NO_LIMIT):
        name = status.name.lower()
        by_size = summary.status_count.sel(condition=name).max(["n", "delta", "t"]).values
        if by_size.any():
            sizes = summary.d.values[by_size > 0].tolist()
            yield {"status": name, "replicates": int(by_size.max()), "d": sizes, "meaning": status.meaning}


def _json(value: Any) -> str:
    """Strict JSON has no infinity or NaN, so they are read back as None."""
    strict = json.loads(json.dumps(value, default=np.ndarray.tolist), parse_constant=lambda _: None)
    return json.dumps(strict, indent=1, ensure_ascii=False) + "\n"
