"""Each scheduler's job script and listing, against the syntax in its manual. Only Slurm is run, in test_cluster.py."""

import re
import shutil
import subprocess
import tracemalloc

import dask
import pytest
from conftest import simulate_here, write_study
from dask.utils import parse_bytes

import mcsel
from mcsel.analysis.aggregation import aggregate, tally_bytes
from mcsel.base.validation import validated
from mcsel.cluster.jobs import make_job
from mcsel.cluster.schedulers import SCHEDULERS
from mcsel.cluster.settings import QUEUES, AnyCluster
from mcsel.runner.steps import workers_on_demand
from mcsel.simulation.tasks import simulate
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy, in_process
from mcsel.study.costs import MOST_TASK_BYTES

pytestmark = pytest.mark.filterwarnings("ignore:OAR Job memory")
AWKWARD = ["a b", 'it\'s "é" $HOME $(id) `id` %j \\n ;*', "two\n#$ -h\nlines"]


def queue(kind, **settings):
    return validated(AnyCluster, {"kind": kind, **settings}, "cluster")


def job(kind, place, task_bytes=0, **settings):
    settings = queue(kind, **settings)
    return make_job("tls://head:1", "first", settings, settings.job_bytes(task_bytes), place, place / "first.err")


@pytest.mark.parametrize(
    ("kind", "prefix", "directives"),
    [
        ("slurm", "#SBATCH", ["-J mcsel", "-n 1", "--cpus-per-task=4", "--mem=8G", "-t 30:04:30"]),
        ("pbs", "#PBS", ["-l select=1:ncpus=4:mem=8192MB", "-l walltime=30:04:30", "-S /bin/bash"]),
        ("moab", "#PBS", ["-l nodes=1:ppn=4,mem=8192mb", "-l walltime=30:04:30", "-S /bin/bash"]),
        ("sge", "#$", ["-pe smp 4", "-l mem_free=2048M", "-l h_rt=30:04:30", "-S /bin/bash"]),
        ("lsf", "#BSUB", ["-n 4", '-R "span[hosts=1]"', "-W 30:05"]),
        ("oar", "#OAR", ["-l /nodes=1/core=4,walltime=30:04:30"]),
        ("htcondor", "", ["MY.DaskWorkerCores = 4", "allowed_execute_duration = 108270", "Executable = /bin/bash"]),
    ],
)
def test_a_job_asks_for_its_cores_memory_and_time(kind, prefix, directives, tmp_path):
    lines = job(kind, tmp_path, cores=4, memory="8GiB", walltime="30:04:30").job_script().splitlines()
    assert {f"{prefix} {directive}".strip() for directive in directives} <= set(lines)


def test_a_sites_own_syntax_is_kept(tmp_path):
    assert "#BSUB -W 2:30\n" in job("lsf", tmp_path, walltime="2:30").job_script()
    assert "-pe" not in job("sge", tmp_path).job_header
    with dask.config.set({"jobqueue.sge.job-extra-directives": ["-pe threads 2"]}):
        assert re.findall("-pe .*", job("sge", tmp_path, cores=2).job_header) == ["-pe threads 2"]
    assert "\nenter box python -m" in job("pbs", tmp_path, options={"python": "enter box python"}).job_script()


def place_with_keys(place):
    """In place of Python stands a program that prints the files which follow the TLS flags."""
    place.mkdir()
    for name in ("ca_file", "cert", "key"):
        (place / name).write_text(f"{name} ")
    (place / "python").write_text('#!/bin/sh\nfor word; do case $last in --tls-*) cat "$word";; esac; last=$word; done')
    (place / "python").chmod(0o700)
    return {"python": str(place / "python")}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("kind", sorted(set(QUEUES) - {"htcondor"}))
def test_paths_stay_text(kind, name, tmp_path):
    place = tmp_path / name
    script = job(kind, place, options=place_with_keys(place)).job_script()
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    assert (place / "first.err").read_text() == "ca_file cert key " and list(tmp_path.iterdir()) == [place]
    assert re.findall("(?m)^#.*", script) == re.findall("(?m)^#.*", job(kind, tmp_path).job_script())


@pytest.mark.skipif(not shutil.which("condor_submit"), reason="needs HTCondor, which CI does not install")
@pytest.mark.parametrize("name", AWKWARD)
def test_condor_submit_reads_the_job_as_meant(name, tmp_path, monkeypatch):
    place = tmp_path / name
    (tmp_path / "job").write_text(job("htcondor", place, options=place_with_keys(place)).job_script())
    monkeypatch.setenv("CONDOR_CONFIG", "/dev/null")
    subprocess.run(["condor_submit", "-dry-run", "ad", "job"], cwd=tmp_path, check=True)
    quoted = re.search('(?m)^Arguments="-c (.*)"$', (tmp_path / "ad").read_text())[1].replace('\\"', '"')
    command = re.sub("'((?:[^']|'')*)'", lambda part: part[1].replace("''", "'"), quoted)
    subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True)
    assert (place / "first.err").read_text() == "ca_file cert key "


LISTINGS = {
    "slurm": "11 None\n12 JobHeldUser\n13 launch failed requeued held\n",
    "pbs": "11.server\n12.server\n",
    "moab": "JOBID USERNAME STATE\n11 me Running 1\n\n13 active jobs  4 of 8\nMoab.12 me Idle 1\n\n1 eligible job\n",
    "sge": "job-ID prior name user state\n---\n"
    + "".join(f"  {k} 0.5 mcsel Eve  {state}  01/02/2027 \n" for k, state in ((11, "r"), (12, "hqw"), (13, "Eqw"))),
    "lsf": "JOBID USER STAT QUEUE\n11  me  RUN  q\n12  me  PEND  q\n13  me  EXIT  q\n14  me  DONE  q\n",
    "oar": "Job id    S User\n--------- - ----\n11        R me\n12        W me\n",
    "htcondor": "11.0 2 undefined\n12.0 5 15\n13.0 5 14\n14.0 3 undefined\n",
}


@pytest.mark.parametrize("kind", QUEUES)
def test_only_jobs_that_can_still_run_count_as_queued(kind):
    assert SCHEDULERS[kind].ids_in(LISTINGS[kind]) == ({"11.0", "12.0"} if kind == "htcondor" else {"11", "12"})


@pytest.mark.parametrize("cores", [1, 16])
def test_workers_can_hold_the_largest_task_that_is_admitted(cores, tmp_path):
    script = job("slurm", tmp_path, MOST_TASK_BYTES, cores=cores).job_script()
    limit = parse_bytes(re.search(r"--memory-limit (\S+)", script)[1])
    assert 0.95 * limit > MOST_TASK_BYTES + 2**29
    assert int(re.search(r"--mem=(\d+)G", script)[1]) * 2**30 >= cores * limit


def test_too_little_memory_is_refused_before_any_job(tmp_path, monkeypatch):
    folder = Folder(tmp_path / "study")
    simulate_here(write_study(tmp_path / "study.yaml"), folder)
    monkeypatch.setenv("PATH", "")
    with workers_on_demand(queue("slurm", cores=2, memory="8GB"), 1, folder, MOST_TASK_BYTES) as mapper:
        stored = simulate(StoredStudy.read(folder), mapper)  # With nothing to compute, no cluster is started.
        next(folder.records.glob("*/*.json")).unlink()
        with pytest.raises(mcsel.InputError, match=r"memory is 8GB, but a job of 2 worker\(s\) needs 1\d\.\dGB"):
            simulate(stored, mapper)


def test_the_summarys_memory_is_not_underestimated(tmp_path):
    folder = Folder(tmp_path / "study")
    training = {"rate": 0.05, "epochs": 10**6, "checkpoints": 1000, "start": {"kind": "local", "delta": [0.25, 0.5]}}
    simulate_here(write_study(tmp_path / "study.yaml", n=[32], replicates=200, training=training), folder)
    stored = StoredStudy.read(folder).conditions[0]
    tracemalloc.start()
    aggregate(stored, in_process)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < tally_bytes(stored) < 4 * peak


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memory": "plenty"}, "memory"),
        ({"options": {"memory": "1GB"}}, "beside `options`"),
        ({"options": {"scheduler_options": {"dashboard_address": ":8787"}}}, "only an interface"),
        ({"options": {"scheduler_options": {"host": "tcp://head"}}}, "only an interface"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(mcsel.InputError, match=message):
        queue("slurm", **settings)
