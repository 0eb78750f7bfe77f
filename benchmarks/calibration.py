"""Verdicts on random studies whose true verdicts are known from how they were drawn."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import logging
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from benchmarks.measuring import SEED, header, row
from mcsel.analysis.conclusions import Gathering
from mcsel.analysis.intervals import share_band
from mcsel.analysis.verdicts import findings
from mcsel.base.digits import with_limits
from mcsel.runner.until import run_until
from mcsel.simulation.admission import admit
from mcsel.simulation.planning import extend, make_plan
from mcsel.simulation.tasks import simulate
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy, in_process

STUDIES, LARGEST_N, MOST_REPLICATES = 240, 20_000, 25_600


def draw_study(rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, bool]]:
    """A study, and which claims are true of it as n → ∞."""
    kind = str(rng.choice(["polynomial", "linear", "logistic"], p=[0.7, 0.22, 0.08]))
    is_logistic = kind == "logistic"
    true_size = int(rng.integers(1 if kind == "polynomial" else 2, 7 if kind == "polynomial" else 4))
    useless = int(rng.integers(0, 6 if kind == "polynomial" else 3))
    scale = 1 if is_logistic else 10 ** rng.uniform(-6, 4)
    coefficients = scale * rng.choice([-1, 1], true_size) * rng.uniform(0.4, 1.5, true_size)
    if rng.random() < 0.3:
        coefficients[-1] *= 10 ** rng.uniform(-2, -0.7)
    noise = {"kind": str(rng.choice(["uniform", "gaussian"])), "sd": float(scale * 10 ** rng.uniform(-1.3, 0.3))}
    n = np.round(2 ** rng.uniform(3, 10) * rng.choice([2, 3, 4]) ** np.arange(rng.integers(3, 6))).astype(int)
    delta = float(rng.choice([0.25, 0.3, 0.4, 0.45, 0.5], p=[0.2, 0.1, 0.1, 0.1, 0.5]))
    mu = [None, 0, "paper", float(scale**2 * 10 ** rng.uniform(-2, 1))][rng.choice(4, p=[0.6, 0.15, 0.1, 0.15])]
    study = {
        "seed": int(rng.integers(2**31)),
        "replicates": int(10 ** rng.uniform(1.7, 3)),
        "n": n[: max(3, (n <= LARGEST_N / (1 + 4 * is_logistic)).sum())].tolist(),
        "problem": {
            "kind": "polynomial" if kind == "polynomial" else "linear",
            "coefficients": coefficients.tolist() + [0] * useless,
            "noise": {"kind": "bernoulli"} if is_logistic else noise,
        },
        "machine": {
            "kind": "polynomial" if kind == "polynomial" else "linear",
            "d": [*range(1, true_size + useless + 1)],
        },
        "training": {"rate": 0.05, "epochs": 1200, "checkpoints": 14, "start": {"kind": "local", "delta": [delta]}},
        "criteria": ["o", "o_limit", {"kind": "c", "mu": mu}],
        "keep_theta": 16,
    }
    if is_logistic:
        study["loss"], study["machine"]["output"] = "kl", "logistic"
        study["training"] |= {"rate": 2, "epochs": 200}
    if rng.random() < 0.5:
        study["until"] = {"settled": True, "most": MOST_REPLICATES}
    c_overfits = mu == 0 and useless > 0
    truth = dict.fromkeys(["theorem_1", "o_overfits", "finite_stopping", "aic_limit", "lemma_1"], True) | {
        "o_stopping": delta <= 0.4,
        "o_size": not useless,
        "o_joint": delta <= (1 / 3 if useless else 0.4),
        "c_consistency": not c_overfits,
        "c_suboptimal": c_overfits,
    }
    return study, truth


def judged(stored: StoredStudy) -> dict[str, Any]:
    if until := stored.conditions[0].study.until:
        stored = run_until(stored, until, in_process)
    evidence = Gathering().evidence(stored.conditions[0])
    return {claim.name: found for claim, found in findings(evidence) if found.verdict != "not_applicable"}


def trial(number: int) -> list[dict[str, Any]]:
    study, truth = draw_study(np.random.default_rng([SEED, number]))
    logging.disable()
    with tempfile.TemporaryDirectory() as place, redirect_stderr(StringIO()):
        path, folder = Path(place, "study.yaml"), Folder(Path(place, "study"))
        YAML().dump(study, path)
        stored = simulate(make_plan(admit(path, folder), folder), in_process)
        found, after_advice = judged(stored), {}
        advice = {claim: finding.replicates_needed for claim, finding in found.items() if finding.replicates_needed}
        for replicates in [] if "until" in study else sorted(set(advice.values())):
            stored = simulate(extend(stored, replicates), in_process)
            again = judged(stored)
            after_advice |= {claim: again[claim].verdict for claim in advice if advice[claim] == replicates}
    return [
        {"study": number, "claim": claim, "until": "until" in study, "in_range": finding.n_needed is None}
        | {
            "open": finding.verdict == "inconclusive",
            "wrong": finding.verdict == ("fails" if truth[claim] else "holds"),
        }
        | {"advised": claim in after_advice, "settled_as_advised": after_advice.get(claim) in ("holds", "fails")}
        | {"reason": finding.reason}
        for claim, finding in found.items()
    ]


def share(flags: pd.Series) -> str:
    """The limits treat verdicts as independent, though those of one study are not."""
    return f"{flags.sum()} of {len(flags):,}: {with_limits(share_band(flags.mean(), len(flags)), percent=True)}"


def main() -> None:
    with ProcessPoolExecutor() as pool:
        verdicts = pd.DataFrame([verdict for listed in pool.map(trial, range(STUDIES)) for verdict in listed])
    header(f"Verdicts of {STUDIES} random studies", "studies", "wrong", "outside the range", "open, of those in it")
    for until, group in verdicts.groupby("until"):
        name = "with `until`" if until else "with a fixed number of replicates"
        row(name, share(group.wrong), share(~group.in_range), share(group.open[group.in_range]))
    as_advised = share(verdicts.settled_as_advised[verdicts.advised])
    print(f"\nSettled by the number of replicates that they advised: {as_advised}")
    if verdicts.wrong.any():
        header("The wrong ones", "study", "claim", "reason")
        for cells in verdicts[verdicts.wrong][["study", "claim", "reason"]].to_numpy():
            row(*cells)


if __name__ == "__main__":
    main()
