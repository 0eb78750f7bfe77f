import re
import sys

try:
    from mcsel.runner.driver import Run, is_worth_showing
    from mcsel.base.errors import InputError
except ImportError as error:
    sys.exit(f"mcsel is not installed for {sys.executable} ({error}); see the README.")

try:
    RUN = Run.for_snakefile(config, workflow.resource_settings.cores, is_main_process=workflow.is_main_process)
except (InputError, OSError) as error:
    sys.exit(f"Error: {error}")

SHOWN = workflow.output_settings
if "progress" in map(str, SHOWN.quiet or ()) and not (SHOWN.dryrun or SHOWN.verbose):
    logger.addFilter(is_worth_showing)

STUDY = RUN.results / "{study}"


wildcard_constraints:
    study="|".join(map(re.escape, RUN.names)),


def same_environment(wildcards):
    """None, even under --use-conda: a step must run the very mcsel that checked its study."""
    return None


def everything(wildcards):
    """Every output is a target, since Snakemake does not remake a missing intermediate file."""
    return conclusions(wildcards) + rules.index.output


def conclusions(wildcards):
    return expand(rules.aggregate.output, study=RUN.names)


def figures_for_snakemakes_report(wildcards):
    """They are no rule's outputs, which Snakemake would delete even after the user has edited them."""
    return [as_figure(name, file) for name, file in RUN.finished_figures()]


def as_figure(name, file):
    return report(str(file), category=name, subcategory="Figures", labels={"figure": file.stem})


def study_folder(wildcards):
    return str(RUN.folder(wildcards.study).path)


def cores(wildcards):
    return RUN.request(wildcards.study).cores


def megabytes(wildcards, threads):
    return RUN.megabytes(wildcards.study, threads)
