"""Distributions P(x, y), each able to draw D_n and to stand as a weighted set of points."""

from typing import Annotated

from mcsel.base.kinds import AnyKind
from mcsel.problems import table, targets, teachers  # noqa: F401 (defining a kind registers it)
from mcsel.problems.base import Problem

AnyProblem = Annotated[Problem, AnyKind(Problem)]
