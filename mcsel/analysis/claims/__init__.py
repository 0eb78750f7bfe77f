"""The statements of the paper and the lecture note, each as a function from a study's evidence to findings."""

# Defining a claim registers it, in the order in which it is reported.
from mcsel.analysis.claims import optimality, consistency, constants, guarantees, beyond  # noqa: F401, I001
