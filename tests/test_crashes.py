"""Whatever stops a run, the same command finishes it with the same bits. MCSEL_KILLS=70 makes a longer trial."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from conftest import assert_identical, mcsel_command, needs, simulate_here, write_study
from processes import SLOW, can_unshare, holding, records, running, wait_for, with_argument

import mcsel
from mcsel.storage.blocks import Ledger
from mcsel.storage.folder import Folder

KILLS = int(os.environ.get("MCSEL_KILLS", "5"))
COMMANDS = {"step": "mcsel step", "worker": "multiprocessing.forkserver"}
VICTIMS = ["everything", "driver", "interrupt", *COMMANDS]
GROWN = SLOW | {"replicates": 133, "n": [256, 512, 2048]}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    place = tmp_path_factory.mktemp("undisturbed")
    simulate_here(write_study(place / "study.yaml", **GROWN), Folder(place / "study"))
    return mcsel.open_trace(place / "study").load()


def strike(run, victim):
    with suppress(ProcessLookupError, psutil.Error):
        if victim in ("everything", "interrupt"):
            os.killpg(run.pid, signal.SIGKILL if victim == "everything" else signal.SIGINT)
        elif victim == "driver":
            run.kill()
        else:
            for member in with_argument(run, COMMANDS[victim])[-1:]:
                member.kill()


def whole_blocks(folder):
    if not folder.plan.exists():
        return {}
    ledger = Ledger(folder, plan := folder.read_plan(), plan.conditions[0])
    whole = [block for block in ledger.plan.blocks() if ledger.sound_replicates(block) == ledger.plan.block]
    chunks = [folder.trace / ledger.chunk_key(block, "true_error") for block in whole]
    return {chunk: chunk.stat().st_mtime_ns for chunk in chunks}


@pytest.mark.parametrize("seed", range(KILLS // len(VICTIMS)))
def test_kills_at_random_moments_end_bit_identical(seed, tmp_path, undisturbed):
    rng, folder = random.Random(seed), Folder(tmp_path / "results/study")
    victims, kept = rng.sample(VICTIMS, len(VICTIMS)), {}
    for settings, in_turn in ((SLOW, victims[:2]), (GROWN, victims[2:])):
        write_study(tmp_path / "study.yaml", **settings)
        for victim in in_turn:
            before = records(folder)
            with running(tmp_path, "study.yaml") as run:
                if rng.random() < 0.6:
                    wait_for(lambda: records(folder) != before or run.poll() is not None)  # noqa: B023 (called at once)
                    time.sleep(rng.uniform(0, 0.6))
                else:
                    time.sleep(rng.uniform(0.5, 6))
                strike(run, victim)
                run.wait()
                with folder.writing():
                    kept = whole_blocks(folder) | kept
            if not folder.report.exists():
                assert mcsel_command("status", cwd=tmp_path, check=False).returncode
    mcsel_command("run", "study.yaml", "--cores", rng.choice([1, 2]), cwd=tmp_path)
    assert_identical(mcsel.open_trace(folder.path), undisturbed)
    assert kept.items() <= whole_blocks(folder).items()
    assert not list(folder.trace.rglob("*.partial"))


@needs(can_unshare(), "root, to mount a small disk")
def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, undisturbed):
    write_study(tmp_path / "study.yaml", **GROWN)
    (tmp_path / "results").mkdir()
    with holding("unshare", "--mount") as holder:
        inside = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt", f"--wdns={tmp_path}"]
        subprocess.run([*inside, "mount", "-t", "tmpfs", "-o", "size=40m", "small", "results"], check=True)
        disk = Path(f"/proc/{holder.pid}/root{tmp_path}/results")
        folder = Folder(disk / "study")
        with running(tmp_path, "study.yaml", prefix=inside) as run:
            wait_for(lambda: len(records(folder)) > 2)
            with pytest.raises(OSError, match="No space"):
                (disk / "filler").write_bytes(bytes(50 * 2**20))
            assert run.wait() != 0
        assert "No space left on device" in run.log.read_text()
        with pytest.raises(mcsel.InputError, match="unfinished"):
            mcsel.open_trace(folder.path)
        (disk / "filler").unlink()
        with running(tmp_path, "study.yaml", prefix=inside) as run:
            assert run.wait() == 0, run.log.read_text()
        assert_identical(mcsel.open_trace(folder.path), undisturbed)
