rule summarise:
    """Apply the criteria, and estimate every mean with its standard error."""
    input:
        rules.simulate.output,
    output:
        STUDY / "summary.zarr/zarr.json",
        STUDY / "batches.zarr/zarr.json",
    log:
        STUDY / "logs/summarise.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: workflow.cores
    params:
        python=sys.executable,
        folder=study_folder,
    message:
        "{wildcards.study}: summarise"
    shell:
        "{params.python:q} -m mcsel step summarise --folder={params.folder:q} --log={log:q} --cores={threads}"


rule judge:
    """Give each claim of the sources a verdict."""
    input:
        rules.summarise.output,
    output:
        report(
            STUDY / "verdicts.json",
            caption="../report/verdicts.rst",
            category="{study}",
            subcategory="Findings",
            labels={"file": "verdicts"},
        ),
        STUDY / "evidence.json",
        STUDY / "failures.json",
    log:
        STUDY / "logs/judge.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=sys.executable,
        folder=study_folder,
    message:
        "{wildcards.study}: judge the claims"
    shell:
        "{params.python:q} -m mcsel step judge --folder={params.folder:q} --log={log:q}"


rule figures:
    """Draw every figure, as PNG and SVG."""
    input:
        rules.judge.output,
    output:
        report(
            directory(STUDY / "figures"),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Figures",
            labels={"figure": "{figure}"},
        ),
    log:
        STUDY / "logs/figures.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: workflow.cores
    params:
        python=sys.executable,
        folder=study_folder,
    message:
        "{wildcards.study}: draw the figures"
    shell:
        "{params.python:q} -m mcsel step figures --folder={params.folder:q} --log={log:q} --cores={threads}"


rule report:
    """Write report.html and the tables."""
    input:
        rules.figures.output,
    output:
        report(
            STUDY / "report.html",
            caption="../report/report.rst",
            category="{study}",
            subcategory="Findings",
            labels={"file": "report"},
        ),
        directory(STUDY / "tables"),
    log:
        STUDY / "logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=sys.executable,
        folder=study_folder,
    message:
        "{wildcards.study}: write the report"
    shell:
        "{params.python:q} -m mcsel step report --folder={params.folder:q} --log={log:q}"


rule index:
    """List every study in the results folder on one page."""
    input:
        reports,
    output:
        RUN.results / "index.html",
    log:
        RUN.results / ".logs/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=sys.executable,
        folder=lambda wildcards, output: str(Path(output[0]).parent),
    message:
        "list the studies"
    shell:
        "{params.python:q} -m mcsel step index --folder={params.folder:q} --log={log:q}"
