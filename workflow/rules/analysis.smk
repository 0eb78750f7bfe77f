rule aggregate:
    """Apply the criteria, estimate every mean with its standard error, judge the claims and write the report."""
    input:
        rules.simulate.output,
        STUDY / ".state/aggregation-due",
    output:
        report(
            STUDY / "verdicts.json",
            caption="../report/verdicts.rst",
            category="{study}",
            subcategory="Findings",
            labels={"file": "verdicts"},
        ),
        report(
            STUDY / "report.html",
            caption="../report/report.rst",
            category="{study}",
            subcategory="Findings",
            labels={"file": "report"},
        ),
    log:
        STUDY / "logs/aggregate.log",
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
        "{wildcards.study}: summarise, judge and report"
    shell:
        "{params.python:q} -m mcsel step aggregate --folder={params.folder:q} --log={log:q} --cores={threads}"


rule index:
    """List every study in the results folder on one page."""
    input:
        conclusions,
    output:
        RUN.index,
    log:
        RUN.results / ".mcsel/index.log",
    localrule: True
    conda:
        same_environment
    params:
        python=sys.executable,
        folder=lambda wildcards, output: str(Path(output[0]).parent),
    message:
        "list the studies in {output}"
    shell:
        "{params.python:q} -m mcsel step index --folder={params.folder:q} --log={log:q}"
