"""One worker to each of JAX's accelerators."""

from typing import Any

from distributed import WorkerPlugin

from mcsel.models.array_machines import import_jax


def accelerators() -> int:
    """0 where JAX has only the processor."""
    jax = import_jax()
    return jax.local_device_count() if jax.default_backend() != "cpu" or jax.local_device_count() > 1 else 0


class OwnDevice(WorkerPlugin):
    """A local cluster numbers its workers from 0, and one that is restarted keeps its number."""

    def setup(self, worker: Any) -> None:
        jax = import_jax()
        jax.config.update("jax_default_device", jax.local_devices()[int(worker.name) % jax.local_device_count()])
