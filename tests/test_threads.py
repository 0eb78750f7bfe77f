from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mcsel
from mcsel.base.threads import one_blas_thread
from mcsel.selection import search


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def in_a_passing_thread(function, *arguments):
    """A thread that sets a limit has sole control of it for as long as it lives."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture
def two_threads():
    limit = in_a_passing_thread(threadpool_limits, 2, "blas")
    yield
    in_a_passing_thread(limit.restore_original_limits)


def test_an_error_lifts_the_limit_and_a_users_own_limit_comes_back():
    with threadpool_limits(2, "blas"):
        with pytest.raises(ZeroDivisionError), one_blas_thread():
            assert blas_threads() == {1}
            raise ZeroDivisionError
        assert blas_threads() == {2}


def test_overlapping_fits_keep_to_one_thread_and_leave_blas_as_it_was(two_threads, monkeypatch):
    x, train, seen = np.random.default_rng(0).normal(size=(30, 2)), search._train, []
    began, may_end = {rate: Event() for rate in (0.1, 0.2)}, {rate: Event() for rate in (0.1, 0.2)}

    def paused(learner, *arguments, **options):
        began[learner.schedule.optimiser.rate].set()
        assert may_end[learner.schedule.optimiser.rate].wait(60)
        seen.append(blas_threads())
        return train(learner, *arguments, **options)

    monkeypatch.setattr(search, "_train", paused)
    with ThreadPoolExecutor(2) as pool:
        fits = {}
        for rate, event in began.items():
            fits[rate] = pool.submit(mcsel.CriterionRegressor("linear", rate=rate).fit, x, np.sin(x[:, 0]))
            assert event.wait(60)
        for rate, fit in fits.items():  # The first to begin is the first to end.
            may_end[rate].set()
            fit.result()
        assert (seen, blas_threads()) == ([{1}, {1}], {2})
