rule simulate:
    """Solve the population, then train every unfinished block of replicates on a Dask cluster that this rule owns."""
    input:
        STUDY / ".state/simulation-due",
    output:
        touch(STUDY / ".state/simulated"),
    log:
        STUDY / "logs/simulate.log",
    localrule: RUN.has_remote_workers
    conda:
        same_environment
    threads: cores
    resources:
        mem_mb=megabytes,
    params:
        python=sys.executable,
        folder=study_folder,
    message:
        "{wildcards.study}: simulate"
    shell:
        "{params.python:q} -m mcsel step simulate --folder={params.folder:q} --log={log:q} --cores={threads}"
