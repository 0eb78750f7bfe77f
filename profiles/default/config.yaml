# Every step can be repeated safely, so one that was killed is simply run again.
rerun-incomplete: true
# With `progress` here, only Snakemake's warnings and errors are shown. --verbose shows everything.
quiet: [host, reason, progress]
# mcsel itself tells when a study has changed. Comparing parameters would also load pandas on every run.
rerun-triggers: [mtime]
