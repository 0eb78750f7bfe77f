"""Engines compute a machine's errors and derivatives, and take its steps, for many replicates at once."""

from mcsel.models.losses import Loss
from mcsel.models.machines import Machine
from mcsel.training.engines.base import Engine
from mcsel.training.engines.compiled import CompiledEngine
from mcsel.training.engines.traced import JaxEngine


def engine_for(machine: Machine, loss: Loss, decay: float = 0.0) -> Engine:
    return (JaxEngine if machine.traced else CompiledEngine)(machine, loss, decay)
