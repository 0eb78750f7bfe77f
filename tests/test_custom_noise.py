"""A user's noise is checked before it can make "exact" errors wrong."""

import numpy as np
import pytest
from conftest import QUADRATIC, study_with, write_study

import mcsel
from mcsel.base.validation import validated
from mcsel.cluster.settings import AnyCluster
from mcsel.models.losses import Smooth01
from mcsel.problems.noise import Bernoulli, Flip, Gaussian, Student, Uniform
from mcsel.simulation.admission import admit
from mcsel.storage.folder import Folder


class Scaled(mcsel.AdditiveNoise):
    factor: float = 1
    shift: float = 0

    def draw_unit(self, rng, n):
        return self.factor * rng.standard_normal(n) + self.shift

    def unit_rule(self, nodes):
        return np.polynomial.hermite_e.hermegauss(nodes)


class WrongShape(Scaled):
    def draw_unit(self, rng, n):
        return rng.choice([-1.0, 1.0], n)


class Biased(mcsel.Noise):
    def draw(self, rng, x, signal):
        return signal + rng.choice([0.0, 1.0], len(x))

    def rule(self, x, signal, needs):
        return signal[:, None] + [0.0, 1.0], np.full((len(x), 2), 0.5)


class QuietlyNoisier(mcsel.Problem):
    @property
    def width(self):
        return 1

    def draw(self, rng, n):
        x = rng.uniform(-1, 1, (n, 1))
        return x, x[:, 0] ** 2 + 0.005 * rng.standard_normal(n)

    def population(self, needs):
        x, weight = (values.repeat(2) for values in np.polynomial.legendre.leggauss(32))
        return mcsel.Population(x[:, None], x**2 + np.tile([-0.001, 0.001], 32), weight / 4)


@pytest.mark.parametrize("sd", [1e-8, 0.5, 1e6])
def test_right_noises_pass_and_wrong_ones_fail_in_any_units(sd):
    for seed in range(3):
        for noise in (Scaled(sd=sd), Uniform(sd=sd, power=2), Gaussian(sd=sd), Student(sd=sd, df=3)):
            mcsel.check_part(noise, inputs=2, seed=seed)
    for wrong in (Scaled(sd=sd, factor=5), Scaled(sd=sd, factor=0.95), Scaled(sd=sd, shift=0.05)):
        with pytest.raises(mcsel.InputError, match="in its draws, but"):
            mcsel.check_part(wrong)


def test_a_rule_need_be_right_only_for_the_loss_in_use():
    for noise in (WrongShape(sd=1), Biased(), Bernoulli(), Flip(rate=0.1), Gaussian(sd=0)):
        mcsel.check_part(noise)
    with pytest.raises(mcsel.InputError, match="expected smooth_01 loss"):
        mcsel.check_part(WrongShape(sd=1), loss=Smooth01())


def test_a_problems_small_noise_is_checked_too():
    with pytest.raises(mcsel.InputError, match="the mean square loss of one fit"):
        mcsel.check_part(QuietlyNoisier(), machine=study_with().machine)


def test_a_study_checks_its_noise(tmp_path):
    problem = QUADRATIC["problem"] | {"noise": {"class": f"{__file__}:Scaled", "sd": 0.1, "factor": 5}}
    with pytest.raises(mcsel.InputError, match="Scaled: the variance of y"):
        admit(write_study(tmp_path / "study.yaml", problem=problem), Folder(tmp_path / "study"))


def test_the_least_error_allows_for_noise_that_is_not_centred():
    study = study_with(problem=QUADRATIC["problem"] | {"noise": Biased()})
    assert study.problem.floor(study.loss, study.rule_needs()) == pytest.approx(0.25)
    assert study.problem.floor(Smooth01(), study.rule_needs()) is None


def test_only_sections_with_a_public_base_take_a_class():
    mine = {"class": f"{__file__}:QuietlyNoisier"}
    with pytest.raises(mcsel.InputError, match=r"subclass of mcsel\.Noise"):
        study_with(problem=QUADRATIC["problem"] | {"noise": mine})
    with pytest.raises(mcsel.InputError, match=r"training\.start: .*only the built-in kinds"):
        study_with(training=QUADRATIC["training"] | {"start": mine})
    with pytest.raises(mcsel.InputError, match="only the built-in kinds"):
        validated(AnyCluster, mine, "cluster")
