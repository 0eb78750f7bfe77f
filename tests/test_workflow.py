"""Small studies through real Snakemake and Dask."""

import ipaddress
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress

import psutil
import pytest
from conftest import ROOT, assert_identical, mcsel_command, run_here, write_study
from processes import SLOW, family, is_alive, records, running, wait_for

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
    shutil.copy(ROOT / "Snakefile", place)
    return place


def test_snakemake_runs_a_study_once(clone, tmp_path):
    command = ["--configfile", ".test/config.yaml", "--cores", "2"]
    assert "simulate" in snakemake(clone, *command, "--dry-run")
    assert not (clone / "results").exists()

    output = snakemake(clone, *command)
    assert "inconclusive  theorem_1 at δ = 0.5" in output and len(output.splitlines()) <= 45
    assert "Report: results/tiny/report.html" in output
    folder = Folder(clone / "results/tiny")
    assert {path.stem for path in folder.logs.glob("*.log")} == {"simulate", "aggregate"}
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


def as_module(clone, place, **config):
    (place / "Snakefile").write_text(
        f"module lab:\n    snakefile: {str(clone / 'Snakefile')!r}\n    config: {config!r}\n"
        "use rule * from lab as mcsel_*\n"
    )


def test_as_a_module_it_takes_its_lock_and_follows_a_changed_study(clone, tmp_path):
    as_module(clone, tmp_path, studies=["mine.yaml"])
    write_study(tmp_path / "mine.yaml")
    folder, command = Folder(tmp_path / "results/mine"), ["--cores", "2", "results/mine/verdicts.json"]
    with subprocess.Popen([sys.executable, "-m", "snakemake", *command], cwd=tmp_path) as run:
        wait_for((folder.logs / "simulate.log").exists)
        assert folder.is_running()
    assert run.returncode == 0
    assert json.loads(folder.verdicts.read_bytes())[0]["claim"] == "theorem_1"
    assert "Nothing to be done" in snakemake(tmp_path, *command)
    write_study(tmp_path / "mine.yaml", replicates=30)
    assert "mine: simulate" in snakemake(tmp_path, *command, "--dry-run")


@pytest.mark.parametrize("module", [True, False])
def test_the_cluster_setting_needs_no_hook(module, clone):
    config = {"studies": ".test/tiny.yaml", "cluster": {"kind": "slurm", "options": {"no_such_option": 1}}}
    (clone / "given.json").write_text(json.dumps(config))
    place = clone / "outer" if module else clone
    if module:
        place.mkdir()
        as_module(clone, place, **config | {"studies": "../.test/tiny.yaml"})
    options = [] if module else ["--no-hooks", "--configfile", "given.json"]
    assert "Error: cluster:" in snakemake(place, "results/tiny/verdicts.json", "--cores", "1", *options, check=False)
    assert not Folder(place / "results/tiny").has_blocks()


def test_use_conda_has_no_environment_to_make(clone):
    output = snakemake(clone, "--configfile", ".test/config.yaml", "--cores", "1", "--use-conda", "--list-conda-envs")
    assert ".yml" not in output and ".yaml\t" not in output


NO_FLOCK = """
import errno, fcntl
def flock(*_):
    raise OSError(errno.{}, "no locks here")
fcntl.flock = flock
"""


@pytest.mark.parametrize("answer", ["ENOSYS", "ENOLCK"])
def test_without_flock_a_second_run_is_refused_and_a_killed_one_is_forgotten(answer, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NO_FLOCK.format(answer))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path[1:]])}
    write_study(tmp_path / "study.yaml")
    with running(tmp_path, "study.yaml", env=environment) as run:
        wait_for(lambda: (tmp_path / "results/study/.state/step.owner").exists() or run.poll() is not None)
        started = family(run)
        os.killpg(run.pid, signal.SIGSTOP)
        assert "another run is using" in mcsel_command("run", cwd=tmp_path, env=environment, check=False).stderr
    wait_for(lambda: not any(map(is_alive, started)))
    mcsel_command("run", *["--dry-run"] * (answer == "ENOSYS"), cwd=tmp_path, env=environment, timeout=200)


def test_lost_files_are_made_again_and_other_peoples_are_kept(reported, tmp_path):
    mine = [reported.figures / "for_paper.pdf", reported.tables / "league.tex", reported.path.parent / "index.html"]
    for file in mine:
        file.write_text("mine")
    plain_terminal = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "theorem_1 at" in mcsel_command("run", cwd=tmp_path, env=plain_terminal).stdout
    summarised = (reported.summary / "zarr.json").stat().st_mtime_ns
    lost = {file: file.read_bytes() for file in (reported.figures / "league.svg", reported.verdicts, reported.report)}
    (reported.figures / "league.svg").unlink()
    reported.verdicts.write_text("")
    reported.report.write_bytes(lost[reported.report][:5000])
    mcsel_command("run", cwd=tmp_path)
    assert {file: file.read_bytes() for file in lost} == lost
    assert (reported.summary / "zarr.json").stat().st_mtime_ns == summarised
    assert [file.read_text() for file in mine] == ["mine"] * 3
    assert "tabular" in (reported.tables / "league.mcsel.tex").read_text()
    assert "study/report.html" in (reported.path.parent / "index.mcsel.html").read_text()
    assert "Nothing to be done" in mcsel_command("run", cwd=tmp_path).stderr
    assert "study: simulate" in mcsel_command("run", "--fresh", "--dry-run", cwd=tmp_path).stdout
    assert reported.has_blocks()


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
                listening |= {link.laddr for link in member.net_connections() if link.status == psutil.CONN_LISTEN}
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
