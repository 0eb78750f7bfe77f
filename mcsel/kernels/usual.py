"""Importing this loads the kernels that most studies need.

The workers' fork server does so while the study is planned. After installing, the two then share the compiling, since
planning needs these last, or not at all.
"""

from importlib import import_module

for module in ("steps", "descent_response", "chebyshev", "newton"):
    import_module(f"mcsel.kernels.{module}")
_ = import_module("mcsel.kernels.network").kernels_for(1, "tanh").gram
