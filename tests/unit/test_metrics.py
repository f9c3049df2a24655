import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics as reference

from shared.method import metrics


def test_worked_examples():
    assert metrics.mean_absolute_error([1, 2, 3], [1.5, 2, 2]) == 0.5
    assert metrics.r_squared([1, 2, 3], [1.5, 2, 2]) == pytest.approx(1 - 1.25 / 2)
    truth, said = [1, 1, 1, 0, 0], [1, 0, 0, 1, 0]
    assert metrics.accuracy(truth, said) == pytest.approx(2 / 5)
    assert metrics.f1_score(truth, said) == pytest.approx(2 * (1 / 2 * 1 / 3) / (1 / 2 + 1 / 3))


@pytest.mark.parametrize("seed", range(5))
def test_agreement_with_scikit_learn_and_scipy(seed):
    rng = np.random.default_rng(seed)
    measured, predicted = rng.normal(size=(2, 40)).round(1)
    resamples = rng.integers(0, 4, (3, 40))
    for ours, theirs, data in [
        (metrics.mean_absolute_error, reference.mean_absolute_error, (measured, predicted)),
        (metrics.r_squared, reference.r2_score, (measured, predicted)),
        (metrics.accuracy, reference.accuracy_score, (measured > 0, predicted > 0)),
        (metrics.f1_score, reference.f1_score, (measured > 0, predicted > 0)),
    ]:
        assert ours(*data) == pytest.approx(theirs(*data))
        assert ours(*data, resamples) == pytest.approx(
            [theirs(*data, sample_weight=row) for row in resamples]
        )
    assert metrics.rank_correlation(measured, predicted) == pytest.approx(spearmanr(measured, predicted)[0])


def test_undefined_results_are_nan():
    assert np.isnan(metrics.mean_absolute_error([], []))
    assert np.isnan(metrics.r_squared([0.1] * 3, [1, 2, 3]))
    assert np.isnan(metrics.f1_score([0, 0], [0, 0]))
    assert np.isnan(metrics.rank_correlation([1], [1]))
