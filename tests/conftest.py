import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from ruamel.yaml import YAML

import mcsel
from mcsel.analysis import conclusions
from mcsel.base.validation import validated
from mcsel.cli import main
from mcsel.report.pages import write_report
from mcsel.simulation.admission import admit
from mcsel.simulation.planning import make_plan
from mcsel.simulation.tasks import pending_work, simulate
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy, in_process
from mcsel.study.definition import Study

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]
MCSEL = [sys.executable, "-m", "mcsel"]

QUADRATIC = {
    "seed": 1,
    "replicates": 24,
    "n": [32, 128],
    "problem": {"kind": "polynomial", "coefficients": [0.5, 0.8, 0.6], "noise": {"kind": "uniform", "sd": 0.5}},
    "machine": {"kind": "polynomial", "d": [2, 3, 4, 5]},
    "training": {"rate": 0.05, "epochs": 600, "checkpoints": 12, "start": {"kind": "local", "delta": [0.25, 0.5]}},
}
NETWORK = {
    "problem": {
        "kind": "network",
        "inputs": 2,
        "theta": [3, 0, 0.6, 0.6, 0, 3, -0.6, -0.6, 0],
        "noise": {"kind": "uniform", "sd": 0.1},
    },
    "machine": {"kind": "network", "hidden": [2, 3]},
    "training": {"rate": 0.3, "epochs": 100, "checkpoints": 4},
}
INTERVALS = {
    "problem": {"kind": "intervals", "switches": [-0.5, 0.2], "noise": {"kind": "flip", "rate": 0.2}},
    "machine": {"kind": "intervals", "switches": [0, 1, 2, 3], "grid": 20},
    "loss": "zero_one",
    "training": None,
    "criteria": ["srm", "cv"],
}


def study_with(**changes):
    return validated(Study, QUADRATIC | changes, "study")


def write_study(path, **changes):
    YAML().dump(QUADRATIC | changes, path)
    return path


def simulate_here(path, folder, **options):
    """The plan and simulate steps without a cluster. Returns the blocks that were computed."""
    make_plan(admit(path, folder, **options), folder)
    stored = StoredStudy.read(folder)  # As a worker does, from the copies of the study's files.
    blocks = [work.block for work in pending_work(stored) for _ in work.conditions]
    simulate(stored, in_process)
    return blocks


def conclude(folder, mapper=in_process):
    stored = StoredStudy.read(folder)
    conclusions.save_summary(stored, conclusions.conclude(stored, mapper))
    conclusions.write_verdicts(folder)
    return folder


def evidence_of(folder):
    return conclusions.Gathering().evidence(StoredStudy.read(folder).conditions[0])


def report_here(folder):
    write_report(folder, folder.read_plan(), mcsel.open_summary(folder.path))


def run_here(place, name="study", **changes):
    """A study as far as its verdicts, in this process."""
    folder = Folder(place / "results" / name)
    simulate_here(write_study(place / f"{name}.yaml", **changes), folder)
    return conclude(folder)


def mcsel_command(*arguments, cwd=None, check=True, **options):
    done = subprocess.run([*MCSEL, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def exit_code(*arguments):
    """Of a command in this process."""
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code


def assert_identical(trace, other):
    assert set(trace.variables) == set(other.variables)
    for name in trace.variables:
        assert trace[name].values.tobytes() == other[name].values.tobytes(), name


def needs(present, what):
    """Skip for want of a program, except in CI, which installs them all."""
    return pytest.mark.skipif(not present and not os.environ.get("MCSEL_TEST_EVERYTHING"), reason=f"needs {what}")


with_latex = needs(shutil.which("pdflatex") and shutil.which("pdffonts"), "LaTeX and poppler-utils")


def compiled(document, place):
    """The text and the fonts of a LaTeX document, in which nothing may stick out of the page."""
    (place / "paper.tex").write_text(document, "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=place, capture_output=True, text=True, input="")
    assert done.returncode == 0 and "Overfull" not in done.stdout and "too large" not in done.stdout, done.stdout
    readers = (["pdftotext", "-layout", "paper.pdf", "-"], ["pdffonts", "paper.pdf"])
    return [subprocess.run(reader, cwd=place, capture_output=True, text=True, check=True).stdout for reader in readers]


@contextmanager
def blocks_of(replicates):
    with mock.patch("mcsel.simulation.planning.block_size", return_value=replicates):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def quadratic(tmp_path_factory):
    """A well-specified study that is large enough to judge."""
    place = tmp_path_factory.mktemp("quadratic")
    criteria = ["o", "o_limit", "c", {"kind": "c", "mu": 0}, "aic"]
    return run_here(place, replicates=2000, n=[256, 1024, 4096], criteria=criteria)


@pytest.fixture(scope="session")
def _reported_once(tmp_path_factory):
    folder = run_here(tmp_path_factory.mktemp("reported"))
    report_here(folder)
    return folder


@pytest.fixture
def reported(_reported_once, tmp_path):
    """A small study with all its files, in `tmp_path`, for one test to spoil."""
    shutil.copytree(_reported_once.path.parents[1], tmp_path, dirs_exist_ok=True)
    return Folder(tmp_path / "results/study")
