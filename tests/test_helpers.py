"""The processes that summarise and draw."""

import multiprocessing
import os
import time

import pytest
import xarray as xr
from conftest import conclude, run_here

import mcsel
from mcsel.base.processes import COMPUTING
from mcsel.cluster.inspection import through
from mcsel.runner.helpers import helpers


def test_an_interruption_does_not_wait_for_their_tasks():
    with pytest.raises(KeyboardInterrupt), helpers(2) as map_each:
        next(map_each(time.sleep, [0, 120, 120, 120]))
        started = multiprocessing.active_children()
        raise KeyboardInterrupt
    assert started and all(helper.exitcode < 0 for helper in started)


def test_an_interruption_does_not_wait_for_half_a_result():
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt), helpers(2) as map_each:
            next(map_each(bytes, [30_000_000] * 20))
            raise KeyboardInterrupt
        assert not multiprocessing.active_children()


def test_a_helper_that_dies_is_reported():
    with pytest.raises(mcsel.InputError, match="want of memory"), helpers(2) as map_each:
        list(map_each(os._exit, [1]))


@pytest.mark.parametrize("levels", [[0.1, 0.5], [0.1, 0.2, 0.3, 0.4, 0.5]], ids=["by spans", "by conditions"])
def test_their_summary_is_that_of_one_process(levels, tmp_path, monkeypatch):
    for name, value in COMPUTING.items():
        monkeypatch.setenv(name, value)
    folder = run_here(tmp_path, vary={"sd": {"problem.noise.sd": levels}})
    alone, verdicts = mcsel.open_summary(folder.path), folder.verdicts.read_bytes()
    with helpers(2) as map_each:
        conclude(folder, through(map_each))
    xr.testing.assert_identical(mcsel.open_summary(folder.path), alone)
    assert folder.verdicts.read_bytes() == verdicts
