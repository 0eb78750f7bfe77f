"""What the estimators do where the user has not said: sizes, epochs, the start and the rate."""

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.machines import Machine
from mcsel.models.networks import Network
from mcsel.selection.model import MachineKind
from mcsel.training.engines import Engine

# Narrow networks trained long overfit in ways that leverage cannot see, so the widths start at 3, and the
# epochs grow with the rows.
USUAL_HIDDEN = (3, 6, 12)
EPOCHS_PER_ROW, FEWEST_EPOCHS, MOST_EPOCHS = 6, 400, 3000
# Sizes stop here, since a checkpoint costs d³.
USUAL_PARAMETERS = 400
# Of the start, relative to fan-in. Small input weights with spread biases begin as varied, nearly linear units.
INPUT_SCALE, BIAS_SPREAD = 0.1, 0.7


def usual_sizes(kind: MachineKind, rows: int, inputs: int) -> list[int]:
    sizes = {
        "network": [hidden for hidden in USUAL_HIDDEN if (inputs + 2) * hidden < USUAL_PARAMETERS] or [1],
        "polynomial": list(range(1, min(11, rows - 1) + 1)),
        "linear": np.unique(np.linspace(1, inputs + 1, min(inputs + 1, 32)).round()).astype(int).tolist(),
    }
    return sizes[kind]


def usual_epochs(rows: int) -> int:
    return min(max(EPOCHS_PER_ROW * rows, FEWEST_EPOCHS), MOST_EPOCHS)


def usual_start(machines: list[Machine], rng: np.random.Generator) -> Floats:
    """Over (size, parameter): zero for a linear score, and at random for a network."""
    start, normal = np.zeros((len(machines), machines[-1].d)), rng.standard_normal(machines[-1].d)
    for size, machine in enumerate(machines):
        if isinstance(machine, Network):
            spread = machine.start_spread()
            units = spread[:-1].reshape(machine.hidden, -1)
            units[:, :-2] *= INPUT_SCALE
            units[:, -2], spread[-1] = BIAS_SPREAD, 0
            start[size, : machine.d] = spread * normal[: machine.d]
    return start


def stable_rate(largest: Engine, x: Floats) -> float:
    """One over the largest curvature: as it is after training for a network, and exactly for a linear score."""
    machine = largest.machine
    if isinstance(machine, Network):
        of_inputs = np.linalg.eigvalsh(x.T @ x / len(x))[-1]
        return 1 / (largest.loss.parabola[1] * (of_inputs + 1 + machine.hidden / 4))
    sample = machine.points(x[None], np.zeros((1, len(x))))
    return 1 / np.linalg.eigvalsh(largest.moments(sample, np.zeros((1, machine.d))).hessian[0])[-1]
