"""A factorial study from command to report, beside R's SimDesign. It needs Rscript, with that package."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import mcsel
from benchmarks.measuring import MCSEL, ROOT, SEED, header, row, usage

STUDY = YAML(typ="safe").load(ROOT / "config/studies/noise_by_target.yaml") | {"seed": SEED}


def run(place: Path, name: str, **changes: object) -> tuple[float, float]:
    """Seconds, and the peak megabytes of any process."""
    YAML().dump(STUDY | changes, place / f"{name}.yaml")
    used = usage([*MCSEL, "run", f"{name}.yaml", "--cores", "2"], cwd=place)
    return used.seconds, used.megabytes


def errors_apart(results: Path, table: Path) -> float:
    """The largest difference between the two tools' mean excess errors, in standard errors."""
    ours, theirs = mcsel.open_summary(results).squeeze("delta"), pd.read_csv(table, index_col=["target", "sd", "n"])
    apart = []
    for criterion in ours.criterion.values:
        mean, error = (theirs[f"{part}.{criterion}"].to_xarray() for part in ("mean", "se"))
        own = ours.sel(criterion=criterion)
        apart.append(float((abs(own.excess_error - mean) / np.hypot(own.excess_error_se, error)).max()))
    return max(apart)


def main(place: Path) -> None:
    run(place, "compiling", replicates=50)
    header("Conditions", "conditions", "replicates", "seconds", "peak MB")
    levels = {"sd": {"problem.noise.sd": [k / 25 for k in range(1, 51)]}}
    row("1", "20,000", *run(place, "one", replicates=20_000, vary={}))
    row("10", "200", *run(place, "ten", replicates=200))
    row("100", "200", *run(place, "hundred", replicates=200, vary=STUDY["vary"] | levels))

    header("Beside SimDesign", "replicates", "mcsel, s", "peak MB", "SimDesign, s", "ratio", "standard errors apart")
    for replicates in (2000, 20_000):
        seconds, megabytes = run(place, str(replicates), replicates=replicates)
        peer = usage(["Rscript", ROOT / "benchmarks/factorial.R", str(replicates), "peer.csv"], cwd=place).seconds
        apart = errors_apart(place / "results" / str(replicates), place / "peer.csv")
        row(f"{replicates:,}", seconds, megabytes, peer, peer / seconds, apart)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
