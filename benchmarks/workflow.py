"""What the workflow adds to its kernels' time."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import xarray as xr

import mcsel
from benchmarks.measuring import MCSEL, ROOT, SEED, header, row, seconds, usage
from mcsel.simulation.costs import block_size
from mcsel.simulation.laboratory import Laboratory
from mcsel.study import Study
from mcsel.study_file import load_yaml

REPLICATES = 160
COMPILE = """
import mcsel, numpy as np
x = np.linspace(-1, 1, 200)[:, None]
for machine in mcsel.Network(1, 2), mcsel.Polynomial(3):
    mcsel.trace(machine, "square", x, np.cos(40 * x[:, 0]), np.ones(machine.d), rate=0.1, epochs=[1, np.inf])
"""


def kernel_seconds(path: Path) -> float:
    """On one core, from a tenth of the replicates."""
    study = load_yaml(Study, path)
    laboratory, share = Laboratory(study), range(max(block_size(study), study.replicates // 10))
    laboratory.simulate(study.n[0], range(1))
    return seconds(lambda: [laboratory.simulate(n, share) for n in study.n]) * study.replicates / len(share)


def main(place: Path) -> None:
    text = (ROOT / "config/studies/network.yaml").read_text("utf-8")
    study = place / "network.yaml"
    study.write_text(re.sub(r"seed: .*\nreplicates: .*", f"seed: {SEED}\nreplicates: {REPLICATES}", text), "utf-8")
    (place / "Trivial").write_text("rule all:\n    input: 'Trivial'\n")
    snakemake = [sys.executable, "-m", "snakemake", "--cores", "2"]
    ours = [*snakemake, "--config", f"studies={study}", f"results={place / 'results'}"]
    kernels, two = kernel_seconds(study), usage(ours, cwd=ROOT)

    header(f"The network study with {REPLICATES} replicates", "what", "seconds", "ratio")
    row("its kernels alone, on one core", kernels, "")
    row(
        f"`snakemake --cores 2`, start to report ({two.megabytes:.0f} MB)",
        two.seconds,
        f"{kernels / 2 / two.seconds:.0%} of the kernels' throughput",
    )
    rerun, trivial = (
        min(usage(own, cwd=at).seconds for _ in range(3))
        for own, at in ((ours, ROOT), ([*snakemake, "-s", "Trivial"], place))
    )
    row("a rerun with nothing to do", rerun, f"{rerun / trivial:.2f} of a trivial Snakefile's")
    folder, curve = place / "results/network", {"n": 1024, "delta": 0.5, "replicate": 7, "d": 9}
    opened, plain = (
        seconds(lambda: read().true_error.sel(curve).values, 20)  # noqa: B023 (called at once)
        for read in (lambda: mcsel.open_trace(folder), lambda: xr.open_zarr(folder / "trace.zarr"))
    )
    row("opening the trace and reading one curve", opened, f"{opened / plain:.2f} of plain xarray's")
    shutil.rmtree(place / "results")
    one = usage(["taskset", "-c", min(os.sched_getaffinity(0)), *MCSEL, "run", study, "--cores", 1], cwd=place)
    row("`mcsel run` on one core", one.seconds, f"{one.seconds / two.seconds:.2f} of two cores'")
    empty = os.environ | {"NUMBA_CACHE_DIR": str(place / "cache")}
    cold, warm = (usage([sys.executable, "-c", COMPILE], env=empty).seconds for _ in range(2))
    row("compiling the default studies' kernels, once", cold - warm, "")
    row("`mcsel --help`", min(usage([*MCSEL, "--help"]).seconds for _ in range(3)), "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
