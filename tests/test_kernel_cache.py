"""No state of numba's cache gives a wrong number."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

# Closures that differ only in a captured value, as a network's kernels do in their number of inputs.
PROGRAM = """
import sys
from numba import types
from mcsel.kernels.compiling import kernel

def times(factor):
    @kernel(types.int64(types.int64))
    def multiply(value):
        return factor * value
    return multiply

kernels = [times(int(factor)) for factor in sys.argv[1:]]
print(*(each(7) for each in kernels), sum(each.stats.cache_hits.total() for each in kernels))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def products_and_cache_hits(*factors, **environment):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment
        command = [sys.executable, tmp_path / "program.py", *map(str, factors)]
        return list(map(int, subprocess.check_output(command, env=environment).split()))

    return products_and_cache_hits


def test_closures_and_processors_never_share_an_index(run, tmp_path):
    run(2, 3)
    run(2, NUMBA_CPU_NAME="generic")
    indexes = list(tmp_path.rglob("*multiply*.nbi"))
    assert len(indexes) == 3
    for index in indexes:
        with index.open("rb") as file:
            pickle.load(file)
            assert len(pickle.load(file)[1]) == 1
    assert run(3, 2) == [21, 14, 2]


def test_swapped_or_damaged_files_are_compiled_again(run, tmp_path):
    run(2, 3, 4, 5)
    first, second, third, fourth = sorted(tmp_path.rglob("*multiply*.nbc"))
    first_code, second_code = first.read_bytes(), second.read_bytes()
    first.write_bytes(second_code)
    second.write_bytes(first_code)
    third.write_bytes(third.read_bytes()[:100])
    fourth.with_suffix("").with_suffix(".nbi").write_bytes(b"")
    assert run(2, 3, 4, 5) == [14, 21, 28, 35, 0]
    assert run(2, 3, 4, 5) == [14, 21, 28, 35, 4]


CURVES = """
import numpy as np, mcsel
rng = np.random.default_rng(0)
x, y = rng.uniform(-1, 1, (3, 450, 6)), rng.uniform(-1, 1, (3, 450))
for machine, columns in (mcsel.Network(6, 2), 6), (mcsel.Polynomial(7), 1):
    start = rng.normal(0, 0.3, machine.d)
    curves = mcsel.trace(machine, "square", x[..., :columns], y, start, rate=0.1, epochs=[0, 5, 40], loo=columns == 1)
    print(*curves.drop_vars("status").to_dataarray().values.ravel())
"""


def test_a_processor_with_narrower_vectors_gives_the_same_curves():
    """Kernels are laid out differently without AVX-512."""
    narrow, own = (
        np.array(subprocess.check_output([sys.executable, "-c", CURVES], env=os.environ | changes).split(), float)
        for changes in ({"NUMBA_CPU_NAME": "generic"}, {})
    )
    np.testing.assert_allclose(narrow, own, 1e-9, 1e-12)
