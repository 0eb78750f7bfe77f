"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcsel import __version__

STEPS = ["simulate", "aggregate", "index"]
Command = Callable[..., argparse.ArgumentParser]


def _whole(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"should be a whole number of at least {least}, not '{text}'")
    return int(text)


def _count(text: str) -> int:
    return _whole(text, 1)


def _with_examples(*examples: str) -> dict[str, Any]:
    epilog = "examples:\n" + "".join(f"  {example}\n" for example in examples)
    return {"epilog": epilog, "formatter_class": argparse.RawDescriptionHelpFormatter}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mcsel",
        description="How large should a learning machine be, and when should its training stop?",
        **_with_examples("mcsel init && mcsel run study.yaml", "mcsel select houses.csv --target price"),
    )
    parser.add_argument("--version", action="version", version=f"mcsel {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(handler: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        name = handler.partition(":")[2]
        subparser = commands.add_parser(name, help=summary, description=summary, **_with_examples(*examples))
        subparser.set_defaults(handler=handler)
        return subparser

    _study_commands(command)
    _select_command(command)
    step = commands.add_parser("step")
    step.set_defaults(handler="running:step")
    step.add_argument("name", choices=STEPS)
    for path in ("--folder", "--log"):
        step.add_argument(path, type=Path)
    step.add_argument("--cores", type=_count, default=1)
    return parser


def _studies(parser: argparse.ArgumentParser) -> None:
    about = "study files (default: study.yaml)"
    parser.add_argument("studies", nargs="*", type=Path, default=[Path("study.yaml")], metavar="STUDY.yaml", help=about)
    parser.add_argument("--results", type=Path, default=Path("results"), metavar="DIR", help="default: results")


def _cores(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--cores", type=lambda text: None if text == "all" else _count(text), metavar="N", help="default: all"
    )


def _study_commands(command: Command) -> None:
    init = command(
        "starting:init",
        "Write a commented study to start from.",
        "mcsel init",
        "mcsel init mine.yaml --example network",
    )
    init.add_argument("path", nargs="?", type=Path, default=Path("study.yaml"), help="default: study.yaml")
    init.add_argument("--example", metavar="NAME", help="copy this study from the gallery instead")

    _studies(command("starting:check", "Check study files without running them.", "mcsel check study.yaml"))

    plan = command(
        "estimating:plan",
        "Estimate time, disk and memory, and the replicates that would settle each inconclusive verdict.",
        "mcsel plan study.yaml --cores 64",
    )
    _studies(plan)
    _cores(plan)

    run = command(
        "running:run",
        "Run studies, or finish or extend them.",
        "mcsel run study.yaml --cores 4",
        "mcsel run a.yaml b.yaml --results /shared/results --cluster slurm",
    )
    _studies(run)
    _cores(run)
    run.add_argument("--cluster", default="local", help="local, slurm, pbs, …, a scheduler's address, or a YAML file")
    run.add_argument("--fresh", action="store_true", help="discard the stored results, and compute them again")
    run.add_argument("-n", "--dry-run", action="store_true", help="show the steps without running them")
    run.add_argument("-v", "--verbose", action="store_true", help="show each verdict's reason, and Snakemake's steps")

    status = command(
        "inspecting:status",
        "Check every stored block, and show what is done, what failed and why.",
        "mcsel status",
        "mcsel status results/polynomial",
    )
    status.add_argument("folders", nargs="*", type=Path, metavar="PLACE", help="result folders, or study files")
    status.add_argument("--results", type=Path, default=Path("results"), metavar="DIR", help="default: results")

    samples = command(
        "inspecting:samples",
        "Write a study's samples D_n to samples.zarr.",
        "mcsel samples results/polynomial --replicates 10",
    )
    samples.add_argument("folder", type=Path, help="a study's results")
    samples.add_argument("--replicates", type=_count, metavar="K", help="only the first K at each n")


def _table_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how the tables are written (by default, worked out from each file)")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1250, if it is neither Unicode nor cp1252")
    group.add_argument("--separator", metavar="MARK", help="between fields: one character, tab or space")
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--missing", metavar="A,B", help="what marks a missing value; any other word is a category")


def _select_command(command: Command) -> None:
    select = command(
        "selecting:select",
        "Fit a table, and estimate the error on new rows, with no rows held out.",
        "mcsel select houses.csv --target price",
        "mcsel select cars.csv --target mpg --features horsepower --machine polynomial --json",
        "mcsel select train.csv --target sick --predict new.csv --output predictions.csv",
    )
    select.add_argument("file", type=Path, metavar="FILE", help="a text, xlsx or Parquet table with a header")
    select.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    select.add_argument("--features", metavar="A,B", help="the input columns (default: all that are usable)")
    select.add_argument("--machine", metavar="KIND", help="linear, kernel, network or polynomial (default: a blend)")
    select.add_argument("--sizes", metavar="1,2,4", help="a network's hidden units, or the other machines' d")
    select.add_argument(
        "--criterion", metavar="NAME", help="choose one size and epoch instead: o_loo, o, c, bic, cv, …"
    )
    select.add_argument("--group", metavar="COLUMN", help="rows that share a value here are left out together")
    select.add_argument(
        "--task", choices=["regression", "classification"], help="default: text, or two values, are classes"
    )
    select.add_argument("--epochs", type=_count, metavar="T", help="the last finite checkpoint")
    select.add_argument("--seed", type=_whole, default=0, help="for the start (default: 0)")
    select.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")
    select.add_argument("--figure", type=Path, metavar="FILE", help="the candidates' scores: .png, .svg or .pdf")
    select.add_argument("--model", type=Path, metavar="FILE", help="save the fitted model, as JSON")
    select.add_argument("--predict", type=Path, metavar="FILE", help="a second table to predict; needs --output")
    select.add_argument("--output", type=Path, metavar="FILE", help="the CSV file for those predictions")

    predict = command("selecting:predict", "Apply a saved model to a table.", "mcsel predict model.json new.csv")
    predict.add_argument("model", type=Path, metavar="MODEL", help="from `mcsel select --model`")
    predict.add_argument("file", type=Path, metavar="FILE", help="a table with the model's input columns")
    predict.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    for parser in (select, predict):
        parser.add_argument("--interval", metavar="LEVEL", help="add prediction intervals at this level, such as 0.9")
        _table_options(parser)
