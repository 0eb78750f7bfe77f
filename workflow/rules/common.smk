import sys

try:
    from mcsel.driver import Run
    from mcsel.errors import InputError
except ImportError as error:
    sys.exit(f"mcsel is not installed for {sys.executable} ({error}); see the README.")

try:
    RUN = Run(config)
except InputError as error:
    sys.exit(f"Error: {error}")

STUDY = RUN.pattern
# Steps run in the environment that started Snakemake, which this file makes; --use-conda is not needed.
ENVIRONMENT = "../../environment.yml"


wildcard_constraints:
    study="[^/]+",


def everything(wildcards):
    """Every step's output is a target, since Snakemake does not remake a missing intermediate file."""
    steps = (
        rules.plan.output + rules.simulate.output + rules.summarise.output + rules.judge.output + rules.report.output
    )
    return expand(steps + rules.figures.output, study=RUN.names) + rules.index.output


def study_file(wildcards):
    """Not an input: its contents decide whether to plan again, not its date."""
    return str(RUN.files[wildcards.study])


def study_folder(wildcards):
    return str(RUN.folder(wildcards.study).path)


def reports(wildcards):
    return expand(rules.report.output, study=RUN.names)
