"""`mcsel run`, and the steps that the workflow calls."""

import gc
import os
from pathlib import Path

from mcsel.base.processes import COMPUTING
from mcsel.base.shipped import shipped


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(
    studies: list[Path], results: Path, cores: int | None, cluster: str, fresh: bool, dry_run: bool, verbose: bool
) -> int:
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    from mcsel.runner.driver import Run

    workflow = Run({"studies": studies, "results": results, "cluster": cluster, "fresh": fresh})
    workflow.prepare(cores := cores or usable_cores())
    # Snakemake works inside the results folder, so that it leaves nothing elsewhere and needs no home folder.
    directory = workflow.results.absolute()
    options = [f"--snakefile={shipped('Snakefile')}", f"--directory={directory}"]
    options += [f"--configfile={shipped('config/config.yaml')}", f"--cores={cores}"]
    options += ["--workflow-profile=none", "--scheduler=greedy"]
    # mcsel's own locks die with their process, and every step can be repeated, so nothing needs unlocking.
    options += ["--nolock", "--rerun-incomplete", "--rerun-triggers=mtime"]
    options += ["--dry-run"] * dry_run + ["--quiet", "host", "reason"] + ["progress"] * (not dry_run and not verbose)
    with workflow.handed_over():
        succeeded = _snakemake(options, directory / ".mcsel/cache")
    if succeeded and not dry_run:
        workflow.print_findings(verbose=verbose)
    gc.freeze()  # Collecting the libraries' objects on the way out takes long.
    return 0 if succeeded else 1


def _snakemake(options: list[str], spare_cache: Path) -> bool:
    """In this process, so that a signal to `mcsel run` is a signal to the workflow."""
    from mcsel.study.costs import nearest_existing

    os.environ.pop("SNAKEMAKE_PROFILE", None)
    cache, here = os.environ.get("XDG_CACHE_HOME"), Path.cwd()
    if not os.access(nearest_existing(Path(cache or "~/.cache").expanduser()), os.W_OK):
        # Compiled kernels and fonts are then cached beside the results, once for all steps and workers.
        os.environ["XDG_CACHE_HOME"] = os.environ["MPLCONFIGDIR"] = str(spare_cache)
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import print_exception

    parser, arguments = parse_args(options)
    arguments.max_jobs_per_timespan = None  # No option removes the limit, whose timer holds up the exit for a second.
    try:
        return bool(args_to_api(arguments, parser))
    except Exception as error:
        print_exception(error)
        return False
    finally:
        os.chdir(here)


def step(name: str, folder: Path, log: Path, cores: int) -> None:
    os.environ.update(COMPUTING)
    from mcsel.runner.steps import run_step

    run_step(name, folder, log, cores)
