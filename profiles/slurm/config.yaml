# snakemake --profile profiles/slurm
# Snakemake and the Dask scheduler stay on this node; the workers are Slurm jobs, as config/slurm.yaml describes.
cores: 1
config:
  - cluster=config/slurm.yaml
rerun-triggers: [mtime]
quiet: [host, reason, progress]
