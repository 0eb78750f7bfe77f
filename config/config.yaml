# config/README.md explains these settings.
studies:
  - config/studies/polynomial.yaml
  - config/studies/network.yaml
  - config/studies/diabetes.yaml
results: results
cluster: local
