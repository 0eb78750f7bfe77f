"""A condition's verdicts, with the curves that each rests on, and its failed replicates."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.claims.base import CLAIMS, Claim, Finding
from mcsel.analysis.claims.evidence import Evidence, NotApplicable
from mcsel.analysis.claims.judging import noted
from mcsel.base.statuses import Status
from mcsel.study.definition import Study


def findings(evidence: Evidence) -> Iterator[tuple[Claim, Finding]]:
    if len(evidence.study.decay) == 1:
        without = (each.isel(decay=0, drop=True) for each in (evidence.summary, evidence.batches))
        evidence = Evidence(evidence.study, evidence.plan, *without)
    for claim in CLAIMS:
        try:
            _require_its_setting(claim, evidence.study)
            with np.errstate(all="ignore"):
                found = list(claim.judge(evidence))
        except NotApplicable as why:
            deltas = evidence.study.delta if claim.by_delta else [0.0]
            found = [Finding(None, str(why), delta or None) for delta in deltas]
        remedy = f"To test it, run the study that `mcsel init --example {claim.example}` writes."
        yield from ((claim, noted(each, remedy if each.verdict == "not_applicable" else None)) for each in found)


def _require_its_setting(claim: Claim, study: Study) -> None:
    if claim.follows_sizes and study.machine.grows and not study.machine.grow:
        raise NotApplicable("It follows each size as n grows, so it needs the sizes listed as machine.d.")
    if claim.of_the_paper and not study.curvature:
        raise NotApplicable("It needs θ* and the limit of training; remove `curvature: false`.")
    if claim.of_the_paper and any(study.decays):
        raise NotApplicable("It assumes training without weight decay; remove `training.decay`.")


def judge(evidence: Evidence) -> dict[str, list[dict[str, Any]]]:
    """The condition's entries in verdicts.json, evidence.json and failures.json."""
    judged, factors = list(findings(evidence)), {"factors": evidence.plan.levels}
    figures: Counter[str] = Counter()
    return {
        "verdicts": [_verdict(*pair) | factors for pair in judged],
        "evidence": [_support(evidence, *pair, figures) for pair in judged],
        "failures": [failure | factors for failure in _failures(evidence.summary)],
    }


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
        "title": claim.title,
        "statement": claim.statement,
        "assumes": claim.assumes,
        "subject": finding.subject,
        "replicates_needed": finding.replicates_needed,
        "n_needed": finding.n_needed,
        "chart": None,
        "figure": None,
    }
    if chart := finding.chart:
        series = {name: band._asdict() for name, band in chart.series.items()}
        support["chart"] = vars(chart) | {"series": series, "n": evidence.study.n}
    if chart and not evidence.plan.levels:  # With factors there would be too many to draw.
        name = claim.name + (f"_delta_{finding.delta:.3g}" if finding.delta else "")
        figures[name] += 1
        support["figure"] = name + (f"_{figures[name]}" if figures[name] > 1 else "")
    return support


def _failures(summary: xr.Dataset) -> Iterator[dict[str, Any]]:
    counts = summary.variables["status_count"]
    worst = counts.max([dim for dim in counts.dims if dim not in ("d", "condition")]).transpose("condition", "d").values
    for status in (Status.DIVERGED, Status.UNSTABLE, Status.NO_LIMIT):
        name, by_size = status.name.lower(), worst[status]
        if by_size.any():
            sizes = summary.d.values[by_size > 0].tolist()
            yield {"status": name, "replicates": int(by_size.max()), "d": sizes, "meaning": status.meaning}
