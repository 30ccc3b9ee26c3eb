import numpy as np
import pytest
from sklearn import config_context, ensemble
from sklearn import linear_model as lm
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.multioutput import ClassifierChain
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC

import tenfold
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Model, Request
from tenfold.engines.inner_splits import hidden_splits
from tenfold.engines.refit import Job

N = 60
RNG = np.random.default_rng(0)
ROWS = np.arange(N)
# The first column tells a spy which rows it was given.
X = np.column_stack([ROWS, RNG.normal(size=(N, 2))])
Y = RNG.permutation(ROWS % 2)
GROUPS = RNG.permutation(ROWS // 4)
TIMES = RNG.permutation(ROWS // 5)
DRAWN = RNG.integers(N, size=N)
BY_TIME = np.argsort(TIMES, kind="stable")
BOOTSTRAP = tenfold.BootstrapSplit(2, random_state=0)
SEEN = []


class Spy(ClassifierMixin, BaseEstimator):
    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.classes_, self.rows_ = np.unique(y), X[:, 0].astype(int)
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)

    def score(self, X, y):
        SEEN.append((self.rows_, X[:, 0].astype(int)))
        return 0.0


class Sampler(BaseEstimator):
    def fit_resample(self, X, y):
        return X[::2], y[::2]


def search(cv=None, inner=None):
    return ms.GridSearchCV(inner or Spy(), {}, cv=cv)


def spied(model, **options):
    SEEN.clear()
    tenfold.evaluate(model, X, Y, scoring="accuracy", n_jobs=1, **options)
    assert SEEN
    return SEEN


def guarded(model, train, y=Y, **columns):
    data = Dataset(X, y, y, np.arange(2) if y.dtype.kind == "i" else None, **columns)
    return Job(Model(model), data, Request(frozenset()), guards_inner_splits=True).unfitted(train)


def leaks(keys, splits):
    return any(np.isin(keys[fit], keys[test]).any() for fit, test in splits)


SPLITTERS = [
    None,
    3,
    ms.KFold(3, shuffle=True),
    ms.StratifiedShuffleSplit(2, test_size=0.3),
    ms.RepeatedStratifiedKFold(n_splits=2, n_repeats=2),
    tenfold.BootstrapSplit(2),
]
FIXED = [[(ROWS[:30], ROWS[30:])], ms.PredefinedSplit(ROWS % 2)]


@pytest.mark.parametrize("cv", [*SPLITTERS, *FIXED])
def test_copies_of_a_row_stay_on_one_side(cv):
    splits = spied(search(cv), cv=BOOTSTRAP)
    assert not leaks(ROWS, splits)
    assert any(len(set(fit)) < len(fit) for fit, _ in splits)


@pytest.mark.parametrize("outer", [2, BOOTSTRAP])
@pytest.mark.parametrize("cv", [*SPLITTERS, ms.GroupKFold(3), ms.LeaveOneGroupOut()])
def test_groups_hold_at_both_levels(cv, outer):
    assert not leaks(GROUPS, spied(search(cv), cv=outer, groups=GROUPS))


@pytest.mark.parametrize("routing", [False, True])
def test_groups_given_to_fit_are_kept(routing):
    own = GROUPS // 2
    with config_context(enable_metadata_routing=routing):
        splits = spied(search(ms.GroupKFold(2)), cv=2, groups=GROUPS, params={"groups": own})
    assert not leaks(own, splits)


def test_drop_ins_split_as_scikit_learn_does():
    SEEN.clear()
    tenfold.cross_validate(search(), X, Y, cv=BOOTSTRAP, scoring="accuracy")
    assert leaks(ROWS, SEEN)


def test_a_search_on_noise_does_not_learn_to_look_up_copies():
    model = ms.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 15]})
    rng = np.random.default_rng(1)
    noise, y = rng.normal(size=(200, 3)), (rng.random(200) < 0.25).astype(int)
    scoring = {"k": lambda fitted, X, y: fitted.best_params_["n_neighbors"]}
    plain = ms.cross_validate(model, noise, y, cv=BOOTSTRAP, scoring=scoring)
    result = tenfold.evaluate(model, noise, y, cv=BOOTSTRAP, scoring=scoring, n_jobs=1)
    assert list(plain["test_k"]) == [1, 1]
    assert list(result.scores["k"]) == [15, 15]


def test_plain_splits_give_scikit_learns_scores():
    model, cv = lm.RidgeCV(np.logspace(-2, 3, 30)), ms.ShuffleSplit(3, random_state=0)
    y = X[:, 1] + 2 * Y
    result = tenfold.evaluate(model, X, y, cv=cv, scoring="r2", n_jobs=1)
    np.testing.assert_allclose(result.scores["r2"], ms.cross_val_score(model, X, y, cv=cv))


def test_transformers_before_a_fast_solver_are_guarded():
    model = make_pipeline(SequentialFeatureSelector(Spy(), cv=2), lm.LogisticRegression())
    SEEN.clear()
    ids = np.column_stack([ROWS, ROWS])
    result = tenfold.evaluate(model, ids, Y, cv=BOOTSTRAP, scoring="accuracy", n_jobs=1)
    assert result.engine == "logistic"
    assert SEEN
    assert not leaks(ROWS, SEEN)


TREE = ensemble.ExtraTreesClassifier(1, random_state=0)
STACK = ensemble.StackingRegressor([("ridge", lm.Ridge())])
ENCODED = make_pipeline(make_column_transformer((TargetEncoder(), [0])), lm.RidgeClassifier())
# scikit-learn 1.10 replaces Cs by alphas, and retires use_legacy_attributes.
HAS_ALPHAS = hasattr(lm.LogisticRegressionCV(), "alphas")
GRID = {"alphas": 2} if HAS_ALPHAS else {"Cs": 2, "use_legacy_attributes": False}
LOGISTIC = lm.LogisticRegressionCV(**GRID, l1_ratios=(0,), scoring="accuracy")


@pytest.mark.parametrize("columns", [{}, {"groups": GROUPS}, {"times": TIMES}])
@pytest.mark.parametrize(
    ("model", "name"),
    [
        (ms.HalvingGridSearchCV(Spy(), {"unused": [0, 1]}, cv=2, random_state=0), "cv"),
        (LOGISTIC, "cv"),
        (lm.RidgeClassifierCV([1.0]), "cv"),
        (TransformedTargetRegressor(lm.LassoCV(alphas=3)), "regressor__cv"),
        (CalibratedClassifierCV(lm.RidgeClassifier(), cv=2), "cv"),
        (CalibratedClassifierCV(lm.RidgeClassifier(), cv=2, ensemble=False), "cv"),
        (ms.TunedThresholdClassifierCV(lm.RidgeClassifier(), cv=0.3, thresholds=3), "cv"),
        (make_pipeline(RFECV(lm.RidgeClassifier(), cv=2), TREE), "rfecv__cv"),
        (STACK, "cv"),
        (STACK, "final_estimator__cv"),
        (ENCODED, "columntransformer__targetencoder__cv"),
    ],
)
def test_estimators_accept_their_guarded_splits(model, name, columns):
    fitted = guarded(model, DRAWN, **columns).fit(X[DRAWN], Y[DRAWN])
    assert not leaks(columns.get("groups", ROWS)[DRAWN], fitted.get_params()[name])


def test_inner_folds_are_stratified_and_test_every_row():
    y = (ROWS < 20).astype(int)
    tests = [test for _, test in guarded(search(3), DRAWN, y).cv]
    assert sorted(np.concatenate(tests)) == list(ROWS)
    assert np.ptp([y[np.unique(DRAWN[test])].sum() for test in tests]) <= 1


def test_there_are_no_more_folds_than_groups():
    assert len(guarded(lm.LassoCV(), ROWS, X[:, 1], groups=ROWS % 3).cv) == 3


def test_ridge_keeps_its_measure():
    assert guarded(lm.RidgeCV(), DRAWN, X[:, 1]).scoring == "neg_mean_squared_error"


@pytest.mark.parametrize(
    ("model", "n_stamps", "n_splits"),
    [
        (search(), 12, 5),
        (search(3), 12, 3),
        (search(), 4, 3),
        (search(), 2, 1),
        (ms.TunedThresholdClassifierCV(Spy(), cv=0.25), 12, 1),
    ],
)
def test_rows_in_time_order_are_split_forward(model, n_stamps, n_splits):
    train = BY_TIME[: 5 * n_stamps]
    times, splits = TIMES[train], guarded(model, train, times=TIMES).cv
    assert len(splits) == n_splits
    assert all(times[fit].max() < times[test].min() for fit, test in splits)
    assert sum(map(len, splits[-1])) == len(train)


def test_forward_splits_keep_groups_whole_and_skip_a_past_of_one_class():
    groups, y = ROWS // 7, np.where(ROWS < 15, 0, Y)
    splits = guarded(search(), ROWS, y, times=ROWS, groups=groups).cv
    assert not leaks(groups, splits)
    assert all(len(set(y[fit])) == 2 for fit, _ in splits)
    with pytest.raises(ValueError, match="GridSearchCV has no inner split"):
        guarded(search(), ROWS, times=ROWS, groups=ROWS % 2)


def test_what_needs_no_guard_is_left_alone():
    frozen = CalibratedClassifierCV(FrozenEstimator(lm.RidgeClassifierCV().fit(X, Y)))
    assert guarded(frozen, DRAWN).cv is None
    assert frozen.estimator.cv is None
    assert guarded(ms.TunedThresholdClassifierCV(Spy(), cv="prefit"), DRAWN).cv == "prefit"
    assert guarded(ClassifierChain(Spy()), DRAWN).cv is None
    assert type(guarded(search(ms.KFold(3)), BY_TIME, times=TIMES).cv) is ms.KFold
    assert guarded(search(), BY_TIME[:5], times=TIMES).cv is None


def test_a_part_that_sees_other_rows_keeps_its_own_cv():
    assert guarded(search(inner=search(2)), DRAWN).estimator.cv == 2
    assert guarded(make_pipeline(Sampler(), search(2)), DRAWN)[-1].cv == 2


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (make_pipeline(StandardScaler(), search()), None),
        (SVC(), None),
        (MLPClassifier(), None),
        (MLPClassifier(early_stopping=True, solver="lbfgs"), None),
        (FrozenEstimator(MLPClassifier(early_stopping=True)), None),
        (ensemble.GradientBoostingRegressor(), None),
        (search(inner=MLPClassifier(early_stopping=True)), "MLPClassifier's early stopping"),
        (lm.SGDRegressor(early_stopping=True), "SGDRegressor's early stopping"),
        (
            ensemble.GradientBoostingRegressor(n_iter_no_change=3),
            "GradientBoostingRegressor's early stopping",
        ),
        (SVC(probability=True), "SVC's probability calibration"),
        (search(inner=ENCODED), "TargetEncoder's cross-validation"),
        (RFECV(lm.LassoCV()), "LassoCV's cross-validation"),
        (ensemble.BaggingRegressor(lm.LassoCV()), "LassoCV's cross-validation"),
        (make_pipeline(Sampler(), lm.LassoCV()), "LassoCV's cross-validation"),
        (ms.GridSearchCV(ENCODED[1:], {"step": [lm.LassoCV()]}), "LassoCV's cross-validation"),
        (lm.RidgeCV(alpha_per_target=True), "RidgeCV's cross-validation"),
    ],
)
def test_hidden_splits_are_named(model, expected):
    assert hidden_splits(model, N) == ([expected] if expected else [])


def test_some_splits_are_hidden_only_by_size_or_time():
    booster = ensemble.HistGradientBoostingClassifier()
    assert not hidden_splits(booster, 10_000)
    assert hidden_splits(booster, 10_001)
    assert not hidden_splits(booster.set_params(validation_fraction=None), 10_001)
    assert not hidden_splits(STACK, N)
    assert hidden_splits(STACK, N, in_time_order=True) == ["StackingRegressor's cross-validation"]
