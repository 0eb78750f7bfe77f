from functools import partial

import jax.numpy as jnp

import mcsel


def network(width, theta, x):
    first, second, last = jnp.split(theta, [width * (len(x) + 1), len(theta) - width - 1])
    for weights in (first, second):
        x = jnp.tanh(weights.reshape(width, -1) @ jnp.append(x, 1))
    return last @ jnp.append(x, 1)


class TwoLayers(mcsel.Family):
    widths: list[int]

    def machines(self, inputs):
        return [
            mcsel.JaxMachine(partial(network, width), d=width * (inputs + width + 3) + 1, inputs=inputs)
            for width in self.widths
        ]
