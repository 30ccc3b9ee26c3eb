"""The adaptive lasso as an estimator."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimator

from tenfold import AdaptiveLasso, InputError


def test_it_passes_scikit_learns_checks():
    results = check_estimator(AdaptiveLasso(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize(("gamma", "has_intercept"), [(0.5, True), (1, False), (2, True)])
def test_it_meets_the_conditions_for_the_optimum(gamma, has_intercept):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(0.2, size=(80, 8)), rng.uniform(0, 3, 80)
    y = X[:, :3] @ [3, -2, 1] + rng.normal(size=80)
    model = AdaptiveLasso(0.1, gamma=gamma, ridge_alpha=5, fit_intercept=has_intercept, tol=1e-12)
    residuals = weights / weights.sum() * (y - model.fit(X, y, weights).predict(X))
    first = Ridge(5, fit_intercept=has_intercept).fit(X, y, weights).coef_
    pulls = X.T @ residuals * np.abs(first) ** gamma / 0.1
    is_kept = model.coef_ != 0
    assert 3 <= is_kept.sum() <= 4
    np.testing.assert_allclose(pulls[is_kept], np.sign(model.coef_[is_kept]), rtol=1e-6)
    assert np.abs(pulls[~is_kept]).max() < 1
    assert (residuals.sum() if has_intercept else model.intercept_) == pytest.approx(0)


def test_a_slope_that_the_first_stage_finds_zero_stays_zero():
    X = np.array([[1, 1], [1, 0], [-1, -1], [-1, 0]])
    model = AdaptiveLasso(1e-3, ridge_alpha=12).fit(X, [1, 7, -1, -7])
    assert model.ridge_coef_[1] == model.coef_[1] == 0
    assert model.coef_[0] > 3.9


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", -1),
        ("alpha", "auto"),
        ("gamma", 0),
        ("ridge_alpha", np.nan),
        ("tol", None),
        ("max_iter", 1.5),
        ("fit_intercept", "yes"),
    ],
)
def test_a_bad_parameter_is_named_with_its_value(name, value):
    with pytest.raises(InputError, match=rf"AdaptiveLasso's {name} must be .*, not {value!r}\."):
        AdaptiveLasso(**{name: value}).fit([[0], [1]], [0, 1])
