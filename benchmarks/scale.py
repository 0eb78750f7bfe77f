"""Time, memory and files as a study grows, through `mcsel run` on two cores."""

import re
import tempfile
from pathlib import Path

from benchmarks.measuring import MCSEL, SEED, header, row, usage

STUDY = """
seed: {seed}
replicates: {replicates}
n: [{n}]
problem: {{kind: polynomial, coefficients: [0.5, 0.8, 0.6], noise: {{kind: uniform, sd: 0.5}}}}
machine: {{kind: polynomial, d: [1, 2, 3, 4, 5, 6, 7, 8]}}
training: {{rate: 0.05, epochs: 600, start: {{kind: local, delta: [0.25, 0.5]}}}}
keep_theta: 256
"""

header(
    "The polynomial study at one n",
    "replicates",
    "n",
    "simulate, s",
    "summarise, s",
    "peak MB of any process",
    "files",
    "MB on disk",
)
for replicates, n in ((2000, 1024), (20_000, 1024), (200_000, 1024), (2000, 16_384), (2000, 163_840)):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "study.yaml").write_text(STUDY.format(seed=SEED, replicates=replicates, n=n))
        used, folder = usage([*MCSEL, "run", "--cores", 2], cwd=scratch), Path(scratch, "results/study")
        steps = [
            float(re.findall(r"took (\S+) s", (folder / f"logs/{step}.log").read_text("utf-8"))[0])
            for step in ("simulate", "aggregate")
        ]
        files = [file for part in ("trace.zarr", "blocks") for file in (folder / part).rglob("*") if file.is_file()]
        row(
            f"{replicates:,}",
            f"{n:,}",
            *steps,
            used.megabytes,
            len(files),
            sum(file.stat().st_size for file in files) / 1e6,
        )
