"""What the workflow adds to its kernels' time."""

import compileall
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import xarray as xr

import mcsel
from benchmarks.measuring import MCSEL, ROOT, SEED, header, row, seconds, usage
from mcsel.base.yaml_files import load_yaml
from mcsel.simulation.laboratory import Laboratory
from mcsel.study.costs import block_size
from mcsel.study.definition import Study


def kernel_seconds(path: Path) -> float:
    """On one core and in this process, from a tenth of the replicates. It includes drawing the samples."""
    study = load_yaml(Study, path)
    laboratory, block = Laboratory(study), block_size([study])
    blocks = [range(first, first + block) for first in range(0, study.replicates // 10, block)]
    for n in study.n:
        laboratory.simulate(n, range(1))
    spent = sum(seconds(partial(laboratory.simulate, n, own)) for n in study.n for own in blocks)
    return spent * study.replicates / (block * len(blocks))


def snakemake(*options: str) -> list[str]:
    return [sys.executable, "-m", "snakemake", *options]


def of_study(study: Path, cores: int) -> list[str]:
    return snakemake("--cores", str(cores), "--config", f"studies={study}", f"results={study.parent / str(cores)}")


def throughput(place: Path, name: str, replicates: int) -> tuple[Path, float]:
    text, study = (ROOT / f"config/studies/{name}.yaml").read_text("utf-8"), place / f"{name}.yaml"
    study.write_text(re.sub(r"seed: .*\nreplicates: .*", f"seed: {SEED}\nreplicates: {replicates}", text), "utf-8")
    kernels, two = kernel_seconds(study), usage(of_study(study, 2), cwd=ROOT)
    row(f"`{name}.yaml`, {replicates:,} replicates: its kernels alone, on one core", kernels, "")
    share = f"{kernels / 2 / two.seconds:.0%} of the kernels' throughput"
    row(f"`snakemake --cores 2`, start to report ({two.megabytes:.0f} MB)", two.seconds, share)
    return study, two.seconds


def main(place: Path) -> None:
    compileall.compile_dir(ROOT / "mcsel", quiet=1)  # As an installer does.
    header("The workflow", "what", "seconds", "ratio")
    throughput(place, "polynomial", 40_000)
    study, two = throughput(place, "network", 200)
    one = usage(["taskset", "-c", min(os.sched_getaffinity(0)), *of_study(study, 1)], cwd=ROOT).seconds
    row("the same on one core", one, f"{one / two:.2f} of two cores'")

    (place / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
    rerun, trivial = (
        min(usage(own, cwd=at).seconds for _ in range(3))
        for own, at in ((of_study(study, 2), ROOT), (snakemake("--cores", "2"), place))
    )
    row("a rerun with nothing to do", rerun, f"{rerun / trivial:.2f} of a trivial Snakefile's")
    folder, curve = place / "2/network", {"n": 1024, "delta": 0.5, "replicate": 7, "d": 9}
    opened, plain = (
        seconds(lambda: read().true_error.sel(curve).values, 20)  # noqa: B023 (called at once)
        for read in (lambda: mcsel.open_trace(folder), lambda: xr.open_zarr(folder / "trace.zarr"))
    )
    row("opening the trace and reading one curve", opened, f"{opened / plain:.2f} of plain xarray's")

    empty = os.environ | {"NUMBA_CACHE_DIR": str(place / "cache")}
    cold, warm = (
        usage(snakemake("--cores", "2", "--config", f"results={place / run}"), cwd=ROOT, env=empty).seconds
        for run in ("cold", "warm")
    )
    row("the three default studies, first after installing", cold, f"{1 - warm / cold:.0%} of it compiling")
    stored = sum(file.stat().st_size for file in (place / "warm").rglob("*") if file.is_file())
    row("the same, once compiled", warm, f"{stored / 1e6:.0f} MB of results")
    row(
        "`mcsel run` of the starter study",
        usage([*MCSEL, "run", ROOT / "config/studies/starter.yaml"], cwd=place)[0],
        "",
    )
    row("`mcsel --help`", min(usage([*MCSEL, "--help"]).seconds for _ in range(3)), "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
