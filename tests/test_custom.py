import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from conftest import ROOT, conclude, mcsel_command, needs, run_here, simulate_here, study_with

import mcsel
from mcsel.base.validation import validated
from mcsel.criteria.base import Criterion
from mcsel.models.losses import Loss
from mcsel.problems import AnyProblem
from mcsel.storage.folder import Folder

EXAMPLES = ROOT / "docs/examples"
with_jax = needs(find_spec("jax"), "the jax extra")
NOISE = {"noise": {"kind": "uniform", "sd": 0.1}}
PROBLEMS = [
    *({"kind": kind} | NOISE for kind in ("sine", "kink", "jump")),
    {"kind": "linear", "coefficients": [1, 2, 0, 0, 1]} | NOISE,
    {"kind": "network", "inputs": 2, "theta": [1, 2, 0, 1, 0], "noise": "bernoulli"},
    {"kind": "intervals", "switches": [0.2], "noise": {"kind": "flip", "rate": 0.1}},
    {"kind": "table", "dataset": "wine", "positive": 1},
    *(
        {"kind": "polynomial", "coefficients": [1, 1], "noise": {"kind": kind, "sd": 1, "power": 2}}
        for kind in ("uniform", "gaussian", "student")
    ),
]
BUILT_IN = [
    *(kind() for base in (Loss, Criterion) for kind in base.kinds()),
    *(study_with(problem=problem).problem for problem in PROBLEMS),
    mcsel.Network(3, 2),
    mcsel.Polynomial(4, "logistic"),
    mcsel.Linear(3),
]


@pytest.mark.parametrize("part", BUILT_IN, ids=lambda part: type(part).__name__)
def test_built_in_parts_pass_the_checks_that_users_run(part):
    assert mcsel.check_part(part) is None


class Exponential(mcsel.ArrayMachine):
    def value(self, theta, x):
        return np.exp(x @ theta)

    def jacobian(self, theta, x):
        return self.value(theta, x)[:, None] * x

    def curvature(self, theta, x, weight):
        return x.T @ (weight[:, None] * self.jacobian(theta, x))


class WrongCurvature(Exponential):
    def curvature(self, theta, x, weight):
        return 2 * super().curvature(theta, x, weight)


class WrongSlope(mcsel.Loss):
    @staticmethod
    def terms(y, f, setting):
        return (y - f) ** 2, 2 * (y - f), 2.0


class Unseeded(mcsel.SignalProblem):
    def signal(self, x):
        return np.random.default_rng().random(len(x))


class WrongShape(mcsel.Criterion):
    def score(self, candidates):
        return candidates["empirical_error"]


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (WrongCurvature(2, 2), "curvature differs from finite differences"),
        (WrongSlope(), "q′ differs"),
        (Unseeded(**NOISE), "asked for twice"),
        (WrongShape(), "score has shape"),
        (WrongShape, "no instance"),
    ],
)
def test_faulty_parts_are_caught(part, message):
    with pytest.raises(mcsel.InputError, match=message):
        mcsel.check_part(part)


def test_a_numpy_machine_trains_to_its_limit(rng):
    x = rng.uniform(-1, 1, (50, 2))
    curves = mcsel.trace(Exponential(2, 2), "square", x, np.exp(x @ [1, -0.5]), [0, 0], rate=0.1, epochs=[5, np.inf])
    np.testing.assert_allclose(curves.theta[-1], [1, -0.5])


@with_jax
@pytest.mark.parametrize("loss", ["square", "kl_bernoulli"])
def test_a_jax_machine_matches_the_built_in_network(loss, rng):
    import jax.numpy as jnp

    def network(theta, x):
        units = theta[:-1].reshape(2, 4)
        return units[:, 3] @ jnp.tanh(units[:, :2] @ x + units[:, 2]) + theta[-1]

    x, y, start = rng.uniform(-1, 1, (2, 70, 2)), rng.integers(2, size=(2, 70)), rng.normal(size=(2, 9))
    ours, theirs = (
        mcsel.trace(machine, loss, x, y, start, rate=0.1, epochs=[0, 3, 40], loo=True)
        for machine in (mcsel.Network(2, 2), mcsel.JaxMachine(network, 9, 2, "tanh"))
    )
    for name in ours.data_vars:
        np.testing.assert_allclose(theirs[name], ours[name], 1e-9)


@with_jax
def test_the_manuals_machine_runs(tmp_path):
    folder = Folder(tmp_path / "two_layers")
    simulate_here(EXAMPLES / "two_layers.yaml", folder)
    error = mcsel.open_summary(conclude(folder).path).generalization_error.sel(n=64, delta=0, d=13)
    assert error.sel(t=2000) < error.sel(t=0) / 4


def test_the_manuals_parts_reach_workers_and_editing_them_changes_the_study(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    mcsel_command("run", "own_parts.yaml", cwd=tmp_path)
    assert mcsel.open_summary(tmp_path / "results/own_parts").criterion.values.tolist() == ["o", "shibata"]
    code = tmp_path / "parts.py"
    code.write_text(code.read_text().replace("return 1 /", "return 2 /"))
    assert (
        "problem.code: the file's contents" in mcsel_command("run", "own_parts.yaml", cwd=tmp_path, check=False).stderr
    )


def test_the_manuals_examples_are_short():
    assert all(len(path.read_text().splitlines()) < 30 for path in EXAMPLES.glob("*.py"))


def test_a_package_is_copied_with_the_results(tmp_path):
    (package := tmp_path / "lab_of_mine").mkdir()
    (package / "__init__.py").write_text("HEIGHT = 3.0\n")
    (package / "flat.py").write_text(
        "import mcsel\nfrom . import HEIGHT\n"
        "class Flat(mcsel.SignalProblem):\n    def signal(self, x):\n        return HEIGHT + 0 * x[:, 0]\n"
    )
    problem = {"class": "lab_of_mine.flat:Flat"} | NOISE
    folder = run_here(tmp_path, problem=problem)
    (package / "__init__.py").write_text("HEIGHT = 40.0\n")
    with pytest.raises(mcsel.InputError, match="contents have changed"):
        run_here(tmp_path, problem=problem)
    shutil.rmtree(package)
    assert mcsel.replay(folder.path, 32, 0).y.mean() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("parts.py:Rung", "Did you mean 'Runge'"),
        ("parts.py:PseudoHuber", "should be a subclass of mcsel.Problem"),
        ("none.py:Runge", "No such file"),
        ("no_such_package.module:Runge", "no package no_such_package"),
        ("parts.py", "should look like"),
    ],
)
def test_a_wrong_reference_is_explained(reference, message):
    with pytest.raises(mcsel.InputError, match=message):
        validated(AnyProblem, {"class": reference} | NOISE, "problem", folder=EXAMPLES)
