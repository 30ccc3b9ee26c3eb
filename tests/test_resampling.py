import numpy as np
import pytest
import sklearn
from agreement import logistic
from sklearn import model_selection as ms
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import tenfold
from tenfold import BootstrapSplit, InputError
from tenfold.core.dataset import Dataset
from tenfold.resampling.batches import batches, resamples

ROWS = np.zeros((200, 1))
CLASSES = np.repeat([0, 1, 2], [140, 56, 4])
GROUPS = np.random.default_rng(0).integers(25, size=200)


def test_bootstrap_tests_exactly_the_rows_not_drawn():
    shares = []
    for train, test in BootstrapSplit(300, random_state=0).split(ROWS):
        assert len(train) == 200
        np.testing.assert_array_equal(test, np.setdiff1d(np.arange(200), train))
        shares.append(len(test) / 200)
    assert np.mean(shares) == pytest.approx((1 - 1 / 200) ** 200, abs=0.005)


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize(
    ("train_size", "test_size", "n_train", "n_test"),
    [(0.7, 0.3, 140, 60), (0.3, 0.7, 60, 140), (50, 10, 50, 10), (1.0, 0.29, 200, 58)],
)
def test_bootstrap_sizes(train_size, test_size, n_train, n_test, stratify):
    splitter = BootstrapSplit(
        10, train_size=train_size, test_size=test_size, stratify=stratify, random_state=0
    )
    for train, test in splitter.split(ROWS, CLASSES):
        assert (len(train), len(test), len({*test})) == (n_train, n_test, n_test)
        assert not {*train} & {*test}


@pytest.mark.parametrize("stratify", [False, True])
def test_a_capped_test_set_favours_no_row(stratify):
    splitter = BootstrapSplit(1500, test_size=20, stratify=stratify, random_state=0)
    tested = np.concatenate([test for _, test in splitter.split(ROWS, CLASSES)])
    assert np.bincount(tested) == pytest.approx(150, abs=50)


@pytest.mark.parametrize(
    ("train_size", "expected"), [(None, [140, 56, 4]), (0.5, [70, 28, 2]), (5, [3, 1, 1])]
)
def test_a_stratified_bootstrap_keeps_every_class(train_size, expected):
    splitter = BootstrapSplit(5, train_size=train_size, stratify=True, random_state=0)
    for train, _ in splitter.split(ROWS, CLASSES):
        assert np.bincount(CLASSES[train]).tolist() == expected


@pytest.mark.parametrize("options", [{}, {"stratify": True}, {"train_size": 0.4, "test_size": 30}])
def test_a_grouped_bootstrap_takes_whole_groups(options):
    for train, test in BootstrapSplit(20, random_state=0, **options).split(ROWS, CLASSES, GROUPS):
        copies = np.bincount(train, minlength=200)
        by_group = {group: {*copies[group == GROUPS]} for group in range(25)}
        assert all(len(counts) == 1 for counts in by_group.values())
        assert sum(min(counts) for counts in by_group.values()) == 25 * options.get("train_size", 1)
        np.testing.assert_array_equal(test, np.flatnonzero(np.isin(GROUPS, GROUPS[test])))
        assert not copies[test].any()
        assert len(test) <= options.get("test_size", 200)


def test_a_draw_of_every_group_is_made_again():
    splits = list(BootstrapSplit(200, random_state=0).split(ROWS, groups=np.arange(200) % 4))
    assert len(splits) == 200
    assert min(len(test) for _, test in splits) == 50


def test_an_integer_seed_repeats_and_a_generator_moves_on():
    def first(splitter):
        return next(splitter.split(ROWS))[0].tolist()

    seeded = BootstrapSplit(random_state=3)
    moving = BootstrapSplit(random_state=np.random.RandomState(3))
    assert first(seeded) == first(seeded) == first(moving) != first(moving)


def test_scikit_learn_takes_the_bootstrap_as_cv():
    X, y = load_iris(return_X_y=True)
    splitter, tree = BootstrapSplit(4, random_state=0), DecisionTreeClassifier(random_state=0)
    assert ms.GridSearchCV(tree, {"max_depth": [1, 3]}, cv=splitter).fit(X, y).n_splits_ == 4
    groups = np.arange(150) % 10
    plain = ms.cross_val_score(tree, X, y, cv=splitter, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = ms.cross_val_score(tree, X, y, cv=splitter, params={"groups": groups})
    np.testing.assert_array_equal(plain, routed)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"n_splits": 0}, None, "n_splits must be"),
        ({"train_size": 1.5}, None, "train_size must be a share"),
        ({"test_size": 0}, None, "test_size must be a share"),
        ({"train_size": 201}, None, "only 200 rows"),
        ({"stratify": CLASSES}, None, "True or False"),
        ({"stratify": True}, None, "needs y"),
        ({"stratify": True}, CLASSES[:10], "each of the 200 rows"),
        ({"stratify": True}, np.arange(200), "no rows to test"),
    ],
)
def test_bootstrap_errors(options, y, message):
    with pytest.raises(InputError, match=message):
        list(BootstrapSplit(**options).split(ROWS, y))


@pytest.mark.parametrize(
    ("splitter", "grouped"),
    [
        (ms.KFold(4), False),
        (ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), False),
        (ms.StratifiedShuffleSplit(3, random_state=0), False),
        (ms.ShuffleSplit(3, random_state=0), False),
        (ms.TimeSeriesSplit(3, gap=2), False),
        (ms.PredefinedSplit(np.arange(75) % 4 - 1), False),
        (ms.LeaveOneOut(), False),
        (BootstrapSplit(3, random_state=0), False),
        (ms.GroupKFold(3), True),
        (ms.StratifiedGroupKFold(3), True),
        (ms.GroupShuffleSplit(3, random_state=0), True),
        (ms.LeavePGroupsOut(2), True),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_splitter_gives_scikit_learns_scores(splitter, grouped):
    X, y = load_iris(return_X_y=True)
    rows = np.random.default_rng(0).permutation(150)[:75]
    X, y, model = X[rows], y[rows], logistic(max_iter=1000, C=0.1)
    options = {"cv": splitter, "groups": np.arange(75) % 5 if grouped else None}
    expected = ms.cross_val_score(model, X, y, **options)
    np.testing.assert_allclose(tenfold.cross_val_score(model, X, y, **options), expected)
    np.testing.assert_allclose(
        tenfold.evaluate(model, X, y, **options).scores["accuracy"], expected
    )


def test_leave_one_out_is_lazy_and_stores_one_index():
    n_rows = 5_000_000
    data = Dataset(np.empty((n_rows, 0)), None, None)
    batch = next(batches(resamples(ms.LeaveOneOut(), data), data, 2))
    assert [(resample.drawn, resample.test.tolist()) for resample in batch[:2]] == [
        (None, [0]),
        (None, [1]),
    ]
    assert batch[1].train[:2].tolist() == [0, 2]
    assert len(batch) == 4


def test_masks_and_negative_positions_become_rows():
    pairs = [(np.arange(200) < 150, [-1, -2])]
    (resample,) = resamples(ms.check_cv(pairs), Dataset(ROWS, None, None))
    assert resample.train.tolist() == list(range(150))
    assert resample.test.tolist() == [199, 198]
