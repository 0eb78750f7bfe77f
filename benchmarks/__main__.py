"""python -m benchmarks [SUITE ...] [--seed S]"""

import argparse
import subprocess
import sys

SUITES = [
    "kernels",
    "optimisers",
    "factorial",
    "workflow",
    "scale",
    "interfaces",
    "fitting",
    "quality",
    "leave_one_out",
    "calibration",
]

parser = argparse.ArgumentParser(description="Print each suite's figures as Markdown tables.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; by default all")
parser.add_argument("--seed", default="0", help="draws the shapes and the data")
options = parser.parse_args()
for suite in options.suites or SUITES:
    # A process each, since a suite may pin itself to one core.
    subprocess.run([sys.executable, "-m", f"benchmarks.{suite}", options.seed], check=True)
