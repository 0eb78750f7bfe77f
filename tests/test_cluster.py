"""Real Slurm, real namespaces and a real scheduler, all made here."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import dask
import pytest
from conftest import ROOT, assert_identical, mcsel_command, needs, simulate_here, write_study
from distributed import LocalCluster
from processes import SLOW, can_unshare, holding, records, running, wait_for
from ruamel.yaml import YAML

import mcsel
from mcsel.analysis.conclusions import conclude, save_summary
from mcsel.cluster.inspection import Inspection
from mcsel.cluster.settings import Local
from mcsel.cluster.workers import DASK_SETTINGS, workers
from mcsel.runner.steps import workers_on_demand
from mcsel.simulation.admission import admit
from mcsel.simulation.planning import make_plan
from mcsel.simulation.tasks import simulate
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy

with_slurm = needs(
    can_unshare() and all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged", "ip", "ss"))),
    "root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2",
)
HEAD, NODE = "10.199.0.1", "10.199.0.2"
AWKWARD = 'it\'s "é" $HOME `id` %j #1;'


class SlurmCentre:
    """Slurm and the driver in one network namespace, and the workers in a second. Their interfaces differ in name."""

    def __init__(self, head, node):
        self.head, self.node = ([shutil.which("nsenter"), f"--net=/proc/{host.pid}/ns/net"] for host in (head, node))
        self.env = os.environ | {"SLURM_CONF": head.line.strip()}
        self.call(self.head, f"ip link add head0 type veth peer name node0 netns {node.pid}")
        for inside, address, link in ((self.head, HEAD, "head0"), (self.node, NODE, "node0")):
            self.call(inside, f"ip address add {address}/30 dev {link} && ip link set {link} up && ip link set lo up")

    def call(self, inside, command):
        return subprocess.run(
            [*inside, "sh", "-c", command], env=self.env, check=True, capture_output=True, text=True
        ).stdout

    def jobs(self):
        return self.call(self.head, "squeue --noheader --format=%i --states=PENDING,RUNNING").split()

    def run(self, place, *arguments, env=None, **settings):
        python = place / f"python {AWKWARD}"
        python.write_text(f'#!/bin/sh\nexec {shlex.join([*self.node, sys.executable])} "$@"\n')
        python.chmod(0o700)
        options = {"interface": "node0", "scheduler_options": {"interface": "head0"}, "python": str(python)}
        options |= settings.pop("options", {})
        YAML().dump({"kind": "slurm", "jobs": 2, "options": options} | settings, place / "slurm.yaml")
        arguments = ("study.yaml", "--cluster", "slurm.yaml", *arguments)
        return running(place, *arguments, prefix=self.head, env=self.env | (env or {}))


@pytest.fixture(scope="module")
def site():
    with holding(ROOT / "scripts/with-slurm") as head, holding("unshare", "--net") as node:
        yield SlurmCentre(head, node)


@with_slurm
def test_slurm_workers_in_another_namespace_give_the_local_trace_over_tls(site, tmp_path):
    path = write_study(tmp_path / "study.yaml", **SLOW | {"replicates": 160})
    folder = Folder(tmp_path / AWKWARD / "study")
    with site.run(tmp_path, "--results", AWKWARD) as run:
        wait_for(lambda: records(folder) or run.poll() is not None)
        first_jobs = site.jobs()
        assert len(first_jobs) == 2, run.log.read_text()
        assert all(path.stat().st_mode & 0o077 == 0 for path in (folder.keys, *folder.keys.iterdir()))
        exposed = [
            address
            for inside in (site.head, site.node)
            for address in re.findall(r"(\S+:\d+) ", site.call(inside, "ss -ltnH"))
            if not address.startswith("127.")
        ]
        assert {address.partition(":")[0] for address in exposed} == {HEAD, NODE}
        (tmp_path / "stranger.py").write_text(STRANGER)
        answers = site.call(site.node, f"{sys.executable} {tmp_path}/stranger.py {' '.join(exposed)}").split()
        assert answers == ["refused"] * len(exposed)
        # As at their time limit.
        site.call(site.head, f"scancel {' '.join(first_jobs)}")
        assert run.wait() == 0, run.log.read_text()
    assert "Waiting for workers" in run.log.read_text() and "submitting another" in run.log.read_text()
    assert not site.jobs() and not folder.keys.exists()
    # Slurm's own messages reach the same logs.
    assert sum("CANCELLED" in file.read_text() for file in (folder.logs / "jobs").iterdir()) >= 2
    simulate_here(path, Folder(tmp_path / "local"))
    assert_identical(mcsel.open_trace(folder.path), mcsel.open_trace(tmp_path / "local"))


# A client that trusts any server but has no keys. Only a TLS alert or a hang-up counts as refused.
STRANGER = """
import socket, ssl, sys
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
for address in sys.argv[1:]:
    host, port = address.split(":")
    try:
        with context.wrap_socket(socket.create_connection((host, int(port)), 10)) as connection:
            print("answered" if connection.recv(1) else "refused")
    except (ssl.SSLError, ConnectionResetError) as error:
        print("plain" if "WRONG_VERSION" in str(error) else "refused")
"""


@with_slurm
def test_queued_jobs_are_cancelled_when_the_run_is_stopped(site, tmp_path):
    write_study(tmp_path / "study.yaml")
    with site.run(tmp_path, options={"job_extra_directives": ["--hold"]}) as run:
        wait_for(lambda: len(site.jobs()) == 2)
        run.send_signal(signal.SIGTERM)
        assert run.wait() != 0
        wait_for(lambda: not site.jobs(), 20)


@with_slurm
def test_a_job_that_cannot_start_its_worker_shows_its_log(site, tmp_path):
    write_study(tmp_path / "study.yaml")
    with site.run(tmp_path, patience=2, options={"python": "/no/such/python"}) as run:
        assert run.wait() != 0
    assert "did not connect" in run.log.read_text() and "/no/such/python" in run.log.read_text()


@with_slurm
def test_a_refused_job_gives_the_queues_reason(site, tmp_path):
    write_study(tmp_path / "study.yaml")
    with site.run(tmp_path, options={"queue": "absent"}) as run:
        assert run.wait() != 0
    assert "the job was refused: sbatch: error: invalid partition" in run.log.read_text()
    assert "AssertionError" not in run.log.read_text()


@with_slurm
def test_vanished_jobs_are_replaced_until_they_keep_vanishing_and_a_silent_queue_loses_none(site, tmp_path):
    write_study(tmp_path / "study.yaml")
    # This squeue fails for as long as there is a file named `down`.
    (tmp_path / "down").touch()
    (tmp_path / "squeue").write_text(
        f'#!/bin/sh\n[ -e {tmp_path}/down ] && echo timed out >&2 && exit 1\nexec {shutil.which("squeue")} "$@"\n'
    )
    (tmp_path / "squeue").chmod(0o700)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SQUEUE_STATES": "RUNNING"}
    with site.run(tmp_path, env=env, jobs=1, patience=0.5, options={"job_extra_directives": ["--hold"]}) as run:
        first = wait_for(site.jobs)
        wait_for(lambda: run.log.read_text().count("did not answer, and will be asked again: timed out") >= 2)
        assert site.jobs() == first
        (tmp_path / "down").unlink()
        for _ in range(3):
            (job,) = wait_for(site.jobs)
            site.call(site.head, f"scancel {job}")
        assert run.wait(60) != 0
    assert run.log.read_text().count("before it connected; submitting another") == 2
    assert f"job {job} left the queue without writing a log" in run.log.read_text() and not site.jobs()


@with_slurm
def test_snakemakes_slurm_executor_runs_the_steps_as_jobs(site, tmp_path):
    path = write_study(tmp_path / "study.yaml")
    (tmp_path / "config").mkdir()
    YAML().dump({"studies": [path.name]}, tmp_path / "config/config.yaml")
    options = "--verbose --executor slurm --jobs 4 --slurm-status-command squeue --slurm-no-account"
    options += " --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 1"
    # Its job step drops SLURM_CONF, without which this private Slurm cannot be found.
    (tmp_path / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={site.env["SLURM_CONF"]} exec {shutil.which("srun")} "$@"')
    (tmp_path / "srun").chmod(0o755)
    command = f"{sys.executable} -m snakemake --snakefile {ROOT / 'Snakefile'} {options}"
    output = site.call(site.head, f"cd {tmp_path} && PATH=$PWD:$PATH {command} 2>&1 || true")
    assert output.count("submitted with SLURM jobid") == 2, output
    simulate_here(path, Folder(tmp_path / "local"))
    assert_identical(mcsel.open_trace(tmp_path / "results/study"), mcsel.open_trace(tmp_path / "local"))
    assert (tmp_path / "results/index.html").exists(), output


def test_a_running_scheduler_is_used_and_left_running(tmp_path):
    path = write_study(tmp_path / "study.yaml")
    private = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with dask.config.set(DASK_SETTINGS), LocalCluster(n_workers=1, threads_per_worker=2, **private) as cluster:
        mcsel_command("run", path, "--cluster", cluster.scheduler_address, cwd=tmp_path)
        assert len(cluster.scheduler.workers) == 1
        assert cluster.scheduler_address in (tmp_path / "results/study/logs/aggregate.log").read_text()
    simulate_here(path, Folder(tmp_path / "local"))
    assert_identical(mcsel.open_trace(tmp_path / "results/study"), mcsel.open_trace(tmp_path / "local"))


def test_unfit_workers_are_named_before_any_work(tmp_path, monkeypatch):
    folder = Folder(tmp_path / "study")
    simulate_here(write_study(tmp_path / "study.yaml"), folder)
    stored, inspection = StoredStudy.read(folder), Inspection(folder)
    with workers(Local(), 1, folder) as pool:
        assert list(pool.map(lambda stored, k: k * stored.plan.replicates, stored, [5])) == [(0, 120)]
        monkeypatch.setattr("mcsel.cluster.inspection.code_digest", lambda: "another")
        with pytest.raises(mcsel.InputError, match="runs another version of mcsel"):
            next(pool.map(print, stored, [5]))
        folder.plan.unlink()
        with pytest.raises(mcsel.InputError, match="does not see the results folder"):
            inspection.inspect(pool.client, pool.client.nthreads())


def test_one_cluster_simulates_and_summarises_a_study_as_it_grows(tmp_path):
    folder, processes = Folder(tmp_path / "study"), set()
    with workers_on_demand(Local(), 1, folder, 0) as mapper:
        for replicates in (8, 24):
            path = write_study(tmp_path / "study.yaml", replicates=replicates)
            stored = simulate(make_plan(admit(path, folder), folder), mapper)
            save_summary(stored, conclude(stored, mapper))
            assert mcsel.open_summary(folder.path).replicates == replicates
            processes.update(mapper(lambda *_: os.getpid(), stored, [None]))
    assert len(processes) == 1
    simulate_here(path, Folder(tmp_path / "local"))
    assert_identical(mcsel.open_trace(folder.path), mcsel.open_trace(tmp_path / "local"))
