"""The estimators' default: several machines, each trained to a penalised minimum, weighted by left-out predictions."""
