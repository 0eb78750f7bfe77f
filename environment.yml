# micromamba create -f environment.yml && micromamba activate mcsel
name: mcsel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Snakemake is not on conda-forge, so pip brings it and the rest, as pyproject.toml lists them.
  - pip:
      - -e .
