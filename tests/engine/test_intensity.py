import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.engine.intensity import KERNELS, intensity, weights

kernels = pytest.mark.parametrize("kernel", KERNELS)


def latest(scores, kernel, ends=None):
    ends = np.arange(len(scores)) if ends is None else np.array(ends)
    return intensity(ends, np.array(scores, dtype=float), 1, kernel, 3)[-1]


@kernels
@given(span=st.integers(1, 300))
def test_weights_sum_to_one_and_rise_strictly_toward_the_present(kernel, span):
    assert weights(kernel, span).sum() == pytest.approx(1)
    assert (np.diff(weights(kernel, span)) < 0).all()


@kernels
def test_larger_longer_and_more_recent_anomalies_are_more_intense(kernel):
    assert latest([0, 0, 0, 0.2], kernel) < latest([0, 0, 0, 0.5], kernel)
    assert latest([0, 0.2, 0, 0.2], kernel) < latest([0, 0, 0.2, 0.2], kernel)
    assert latest([0.2, 0, 0, 0.2], kernel) < latest([0, 0.2, 0, 0.2], kernel)


@kernels
def test_decay_runs_on_the_clock(kernel):
    assert latest([9, 0], kernel, ends=[0, 1]) > latest([9, 0], kernel, ends=[0, 3]) > 0
    assert latest([9, 0], kernel, ends=[0, 10**12]) == 0


@kernels
def test_a_gap_is_not_calm(kernel):
    assert latest([5, 5], kernel, ends=[0, 3]) == pytest.approx(5)


def test_a_span_of_zero_is_the_raw_score():
    assert intensity(np.arange(3), np.array([1.0, 7, 2]), 1, "linear", 0).tolist() == [1, 7, 2]
