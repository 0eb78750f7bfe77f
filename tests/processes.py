"""Starting, watching and stopping real runs."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
from conftest import MCSEL, NETWORK

# A few seconds of work, in enough blocks to be interrupted.
SLOW = NETWORK | {"replicates": 70, "n": [256, 2048], "training": {"rate": 0.3, "epochs": 1500, "checkpoints": 4}}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def records(folder):
    return {path: path.stat().st_mtime_ns for path in folder.records.glob("*/*.json")}


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return []


def is_alive(member):
    with suppress(psutil.NoSuchProcess):
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
    return False


def with_argument(process, text):
    found = []
    for member in family(process):
        with suppress(psutil.Error):
            if text in " ".join(member.cmdline()):
                found.append(member)
    return found


@contextmanager
def running(place, *arguments, prefix=(), env=None):
    """`mcsel run` in a process group of its own, with its output in `process.log`."""
    with (place / "run.log").open("w") as log:
        command = [*prefix, *MCSEL, "run", "--cores", "2", *map(str, arguments)]
        process = subprocess.Popen(command, cwd=place, stdout=log, stderr=log, start_new_session=True, env=env)
    process.log = place / "run.log"
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def holding(*command, env=None):
    """A process that keeps a namespace open. It runs a last argument that prints SLURM_CONF and waits."""
    waiting = ["sh", "-c", 'echo "$SLURM_CONF"; exec cat']
    with subprocess.Popen(
        [*command, *waiting], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
    ) as holder:
        holder.line = holder.stdout.readline()
        assert holder.line, "it did not start"
        yield holder


def can_unshare():
    with suppress(FileNotFoundError):
        return subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode == 0
    return False
