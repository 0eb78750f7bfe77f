from snakemake.utils import min_version

min_version("9.13")


configfile: "config/config.yaml"


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        everything,
        figures_for_snakemakes_report,
    message:
        "all studies are finished"


include: "workflow/rules/simulation.smk"
include: "workflow/rules/analysis.smk"


onstart:
    RUN.stop_steps_on_signals()


onsuccess:
    RUN.print_findings(verbose=workflow.output_settings.verbose)
