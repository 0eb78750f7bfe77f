rule plan:
    """Solve the population, and lay out the replicates of D_n in trace.zarr."""
    output:
        touch(STUDY / ".state/planned"),
    log:
        STUDY / "logs/plan.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=sys.executable,
        folder=study_folder,
        study=study_file,
    message:
        "{wildcards.study}: plan the replicates and solve the population"
    shell:
        "{params.python:q} -m mcsel step plan --folder={params.folder:q} --log={log:q} --study={params.study:q}"


rule simulate:
    """Train every unfinished block of replicates, on a Dask cluster that this rule starts and stops."""
    input:
        rules.plan.output,
    output:
        touch(STUDY / ".state/simulated"),
    log:
        STUDY / "logs/simulate.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: workflow.cores
    params:
        python=sys.executable,
        folder=study_folder,
    message:
        "{wildcards.study}: simulate"
    shell:
        "{params.python:q} -m mcsel step simulate --folder={params.folder:q} --log={log:q} --cores={threads}"
