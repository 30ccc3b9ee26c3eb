import warnings

import numpy as np
import pytest
from sklearn.metrics import get_scorer

from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Predictions
from tenfold.metrics.batch import Batch
from tenfold.metrics.builtin import METRICS
from tenfold.metrics.scorers import replay

SPANS = np.split(np.random.default_rng(0).permutation(200), [40, 100, 130])


def random_predictions(rng, n_classes, weighted):
    weights = rng.uniform(0, 3, 200) if weighted else None
    if not n_classes:
        y = rng.normal(5, 2, 200)
        parts = [
            Predictions(rows, None, {"predict": y[rows] + rng.normal(1, 1, len(rows))})
            for rows in SPANS
        ]
        return Dataset(None, y, y, None, weights), parts
    y, classes, parts = rng.integers(n_classes, size=200), np.arange(n_classes), []
    for rows in SPANS:
        # Small whole numbers, so that probabilities tie and some are zero.
        votes = (
            rng.integers(3, size=(len(rows), n_classes)) + np.eye(n_classes)[y[rows] * (rows % 2)]
        )
        shares = votes / votes.sum(axis=1, keepdims=True)
        responses = {"predict": shares.argmax(axis=1), "predict_proba": shares}
        parts.append(Predictions(rows, classes, responses))
    return Dataset(None, y, y, classes, weights), parts


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "n_classes"),
    [
        (name, n_classes)
        for name, metric in METRICS.items()
        for n_classes in {"numbers": [0], "two classes": [2], "classes": [2, 4]}[metric.target]
    ],
)
def test_each_metric_equals_scikit_learns(name, n_classes, weighted):
    data, parts = random_predictions(np.random.default_rng(1), n_classes, weighted)
    response = METRICS[name].reads[-1]
    expected = [replay(get_scorer(name), part, response, data.y[part.rows], data) for part in parts]
    np.testing.assert_allclose(METRICS[name].score(Batch(parts, data, 1)), expected, rtol=1e-12)


@pytest.mark.parametrize(
    "name", [n for n, m in METRICS.items() if m.target == "classes" and m.reads == ("predict",)]
)
def test_label_metrics_where_classes_are_absent(name):
    y = np.array([0, 0, 1, 1, 1, 3])
    data = Dataset(None, y, y, np.arange(5))
    parts = [
        Predictions(np.arange(6), np.arange(5), {"predict": np.array(labels)})
        for labels in ([0, 2, 1, 1, 0, 1], [1] * 6)
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = [replay(get_scorer(name), part, "predict", y, data) for part in parts]
    np.testing.assert_allclose(METRICS[name].score(Batch(parts, data, 1)), expected)


def test_auc_is_undefined_on_one_class_and_the_same_for_either_positive():
    y = np.array([0, 0, 1, 0, 1])
    data, seen = Dataset(None, y, y, np.arange(2)), np.arange(2)
    parts = [
        Predictions(np.arange(2), seen, {"decision_function": np.array([1.0, 2.0])}),
        Predictions(np.arange(5), seen, {"decision_function": np.array([0.0, 2, 2, 1, 3])}),
    ]
    for positive in (0, 1):
        np.testing.assert_allclose(
            METRICS["roc_auc"].score(Batch(parts, data, positive)), [np.nan, 5.5 / 6]
        )
