"""Engines compute a machine's errors and derivatives, and take its steps, for many replicates at once."""

from mcsel.models.array_machines import JaxMachine
from mcsel.models.losses import Loss
from mcsel.models.machines import Machine
from mcsel.training.engines.base import Engine
from mcsel.training.engines.compiled import CompiledEngine
from mcsel.training.engines.traced import JaxEngine


def engine_for(machine: Machine, loss: Loss) -> Engine:
    return JaxEngine(machine, loss) if isinstance(machine, JaxMachine) else CompiledEngine(machine, loss)
