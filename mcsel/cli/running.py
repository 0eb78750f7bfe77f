"""`mcsel run`, and the steps that the workflow calls."""

import json
import os
import sys
import tempfile
from pathlib import Path

from mcsel.environment import COMPUTING, QUIET_VARIABLE
from mcsel.shipped import shipped


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def study_paths(studies: list[Path]) -> list[Path]:
    return studies or [Path("study.yaml")]


def run(studies: list[Path], results: Path, cores: int | None, cluster: str, dry_run: bool) -> int:
    from mcsel.driver import Run

    checked = Run({"studies": study_paths(studies), "results": results, "cluster": cluster})
    config = checked.config
    # Snakemake works inside the results folder, so that it leaves nothing elsewhere and needs no home folder.
    settings = {
        "studies": [str(path.absolute()) for path in config.studies],
        "results": ".",
        "cluster": config.cluster.model_dump(mode="json"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        (configfile := Path(scratch, "config.json")).write_text(json.dumps(settings))
        directory = scratch if dry_run and not config.results.exists() else config.results.absolute()
        options = [f"--snakefile={shipped('Snakefile')}", f"--configfile={configfile}", f"--directory={directory}"]
        options += [f"--cores={cores or usable_cores()}", "--workflow-profile=none", "--scheduler=greedy"]
        # mcsel's own locks die with their process, and every step can be repeated, so nothing needs unlocking.
        options += ["--nolock", "--rerun-incomplete", "--rerun-triggers=mtime"]
        options += ["--dry-run", "--quiet", "host", "reason"] if dry_run else ["--quiet", "host", "reason", "progress"]
        succeeded = _snakemake(options, Path(scratch if dry_run else directory, ".cache"))
    if succeeded and not dry_run:
        checked.print_verdicts()
    return 0 if succeeded else 1


def _snakemake(options: list[str], spare_cache: Path) -> bool:
    """In this process, so that a signal to `mcsel run` is a signal to the workflow."""
    from mcsel.simulation.costs import nearest_existing

    os.environ.pop("SNAKEMAKE_PROFILE", None)
    os.environ[QUIET_VARIABLE] = "1"
    cache, here = os.environ.get("XDG_CACHE_HOME"), Path.cwd()
    if not os.access(nearest_existing(Path(cache or "~/.cache").expanduser()), os.W_OK):
        # Compiled kernels and fonts are then cached beside the results, once for all steps and workers.
        os.environ["XDG_CACHE_HOME"] = os.environ["MPLCONFIGDIR"] = str(spare_cache)
    from snakemake.cli import main

    try:
        main(options)
    except SystemExit as ending:
        if isinstance(ending.code, str):
            raise
        return not ending.code
    finally:
        os.chdir(here)
        del os.environ[QUIET_VARIABLE]
    return True


def step(name: str, folder: Path, log: Path, study: Path | None, cores: int) -> int:
    from mcsel.warm import hand_over

    if (status := hand_over(sys.argv[1:])) is not None:
        return status
    os.environ.update(COMPUTING)
    from mcsel.steps import run_step
    from mcsel.storage.folder import Folder

    run_step(name, Folder(folder), log, cores, study)
    return 0
