"""Small studies through real Snakemake and Dask."""

import ipaddress
import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress

import psutil
import pytest
from conftest import ROOT, assert_identical, mcsel_command, run_here, write_study
from processes import SLOW, family, is_alive, records, running, wait_for, with_argument

import mcsel
from mcsel.storage.folder import Folder


def snakemake(place, *arguments, check=True):
    done = subprocess.run([sys.executable, "-m", "snakemake", *arguments], cwd=place, capture_output=True, text=True)
    assert "Traceback" not in done.stdout + done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def clone(tmp_path):
    place = tmp_path / "a clone"
    for name in ("workflow", "config", "profiles", ".test"):
        shutil.copytree(ROOT / name, place / name)
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / name, place)
    return place


def test_snakemake_runs_a_study_once(clone, tmp_path):
    command = ["--configfile", ".test/config.yaml", "--cores", "2"]
    assert "simulate" in snakemake(clone, *command, "--dry-run")
    assert not (clone / "results").exists()

    output = snakemake(clone, *command)
    assert "theorem_1 at δ = 0.5: inconclusive" in output
    assert "Files: results/tiny/" in output
    folder = Folder(clone / "results/tiny")
    assert {path.stem for path in folder.logs.glob("*.log")} == {
        "plan",
        "simulate",
        "summarise",
        "judge",
        "figures",
        "report",
    }
    assert (folder.figures / "errors_against_t.png").exists() and (clone / "results/index.html").exists()
    assert_identical(mcsel.open_trace(folder.path), mcsel.open_trace(run_here(tmp_path).path))

    with (clone / ".test/tiny.yaml").open("a") as study:
        study.write("# A comment changes nothing.\n")
    assert "Nothing to be done" in snakemake(clone, *command)

    snakemake(clone, *command, "--report", "report.zip")
    with zipfile.ZipFile(clone / "report.zip") as report:
        assert any(name.endswith("league.png") for name in report.namelist())

    next(folder.trace.glob("control/c.*")).unlink()
    assert "tiny: simulate" in snakemake(clone, *command, "--dry-run")


def test_the_default_studies_and_the_slurm_profile_plan(clone):
    output = snakemake(clone, "--dry-run", "--profile", "profiles/slurm")
    assert all(f"{name}: simulate" in output for name in ("polynomial", "network", "diabetes"))


def test_a_mistyped_setting_stops_snakemake(clone):
    assert "Did you mean 'results'" in snakemake(clone, "--cores", "1", "--config", "result=out", check=False)


def test_another_snakefile_can_use_it_as_a_module(clone, tmp_path):
    write_study(tmp_path / "mine.yaml")
    (tmp_path / "Snakefile").write_text(
        f"module lab:\n    snakefile: {str(clone / 'Snakefile')!r}\n    config: {{'studies': ['mine.yaml']}}\n"
        "use rule * from lab as mcsel_*\n"
    )
    snakemake(tmp_path, "--cores", "2", "results/mine/verdicts.json")
    assert json.loads((tmp_path / "results/mine/verdicts.json").read_bytes())[0]["claim"] == "theorem_1"


def test_a_killed_step_says_so(tmp_path):
    write_study(tmp_path / "study.yaml", **SLOW)
    with running(tmp_path, "study.yaml") as run:
        wait_for(lambda: records(Folder(tmp_path / "results/study")))
        with_argument(run, "mcsel.warm")[-1].kill()
        assert run.wait() != 0
    assert "it was killed" in run.log.read_text()


def test_a_run_without_a_place_for_settings_is_quiet_and_tidy(tmp_path, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("t")
    settings = {"MPLCONFIGDIR": str(write_study(tmp_path / "study.yaml") / "x"), "TMPDIR": str(scratch)}
    assert "atplotlib" not in mcsel_command("run", cwd=tmp_path, env=os.environ | settings).stderr
    wait_for(lambda: {path.name for path in scratch.iterdir()} <= {"dask-scratch-space"}, 10)


def test_a_run_listens_on_loopback_alone_and_keeps_its_folder_to_itself(tmp_path):
    name = "it's $(touch x) <b>"
    write_study(tmp_path / f"{name}.yaml", **SLOW)
    folder, listening = Folder(tmp_path / "results" / name.replace("<", "%3C")), set()
    with running(tmp_path, f"{name}.yaml") as run:
        wait_for(lambda: records(folder) or run.poll() is not None)
        for member in family(run):
            with suppress(psutil.Error):
                listening |= {own.laddr for own in member.net_connections() if own.status == psutil.CONN_LISTEN}
        assert "another run is using" in mcsel_command("run", f"{name}.yaml", cwd=tmp_path, check=False).stderr
        assert ": running" in mcsel_command("status", cwd=tmp_path, check=False).stdout
        started = family(run)
        assert run.wait() == 0, run.log.read_text()
    wait_for(lambda: not any(map(is_alive, started)), 10)
    assert len(listening) >= 3
    assert all(ipaddress.ip_address(address.ip).is_loopback for address in listening)
    assert not list(tmp_path.rglob("x"))
    assert "Nothing to be done" in mcsel_command("run", f"{name}.yaml", cwd=tmp_path).stderr
    assert ": finished" in mcsel_command("status", cwd=tmp_path).stdout
