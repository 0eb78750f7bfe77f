site_name: mcsel
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - First study: index.md
  - Reading verdicts: verdicts.md
  - Results: results.md
  - From a study file to a paper: factors.md
  - Optimisers, decay and deeper networks: training.md
  - Clusters, crashes and growth: cluster.md
  - Your own data: own-data.md
  - Extending: extending.md
  - Findings: findings.md
  - Theory: theory.md
  - The lecture note: lecture-note.md
  - Performance: performance.md
  - Architecture and contributing: architecture.md
  - Reference:
      - reference/study-file.md
      - reference/variables.md
      - reference/api.md
