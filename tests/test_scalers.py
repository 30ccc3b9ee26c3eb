"""What each shared scaler learns from a resample, against scikit-learn's own scaler."""

import numpy as np
import pytest
from agreement import awkward_table, mixed_resamples
from sklearn.base import clone
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined, scaled

SCALERS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    MinMaxScaler(),
    MinMaxScaler((-1, 2)),
    RobustScaler(),
    RobustScaler(with_centering=False, quantile_range=(0, 100)),
    RobustScaler(quantile_range=(10.0, 85.5), unit_variance=True),
]


def assert_same(scaler, X, train, terms):
    expected = clone(scaler).fit(X[train]).transform(X)
    found = scaled(X.astype(float), terms, X.dtype == np.float32)
    if type(scaler) is StandardScaler:
        np.testing.assert_allclose(found, expected, atol=100 * np.finfo(X.dtype).eps)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("quirk", ["plain", "ties", "constant", "one-hot", "float32"])
@pytest.mark.parametrize("scaler", SCALERS, ids=str)
def test_a_resample_learns_what_the_scaler_would(scaler, quirk):
    X, y = awkward_table(len(quirk), quirk)
    if quirk == "float32" and type(scaler) is RobustScaler:
        with pytest.raises(Declined, match="float32"):
            Stage([scaler], X)
        return
    stage = Stage([scaler], X)
    for resample in mixed_resamples(X, y, 0)[2:]:
        assert_same(scaler, X, resample.train, stage.learn(resample.counts()).terms)

    rows = np.array([0, 5, 9, X[:, 1].argmax(), X[:, 1].argmin()])
    columns, suits = stage.learn_left_out(rows)
    assert suits.sum() >= 3
    for place, row in enumerate(rows[suits]):
        assert_same(scaler, X, np.arange(len(X)) != row, columns.terms[:, place])


@pytest.mark.parametrize(
    "scaler",
    [MinMaxScaler(clip=True), MinMaxScaler((1, 0)), RobustScaler(quantile_range=(75, 25))],
    ids=str,
)
def test_other_settings_are_left_to_scikit_learn(scaler):
    with pytest.raises(Declined, match="no fast engine covers"):
        Stage([scaler], np.eye(3))
