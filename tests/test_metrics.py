import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit, logit
from sklearn.metrics import get_scorer, get_scorer_names

from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Predictions
from tenfold.metrics.batch import Batch
from tenfold.metrics.builtin import METRICS
from tenfold.metrics.chance import score_by_chance
from tenfold.metrics.scorers import replay
from tenfold.metrics.scoring import Scoring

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


CASES = [
    (name, n_classes)
    for name, metric in METRICS.items()
    for n_classes in {"numbers": [0], "two classes": [2], "classes": [2, 4]}[metric.target]
]
# Its scorers of likelihood ratios take no weights; test_traps.py has those.
OF_SCIKIT_LEARN = [c for c in CASES if c[0] in get_scorer_names() and "likelihood" not in c[0]]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "n_classes"), OF_SCIKIT_LEARN)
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


@pytest.mark.parametrize(("name", "n_classes"), CASES)
def test_a_rows_effect_is_the_derivative_by_its_weight(name, n_classes):
    data, (part, *_) = random_predictions(np.random.default_rng(2), n_classes, weighted=True)
    form = METRICS[name].form

    def score(row, factor):
        weights = np.where(np.arange(200) == row, factor, 1) * data.weights
        return form(Batch([part], replace(data, weights=weights), 1))[0]

    expected = [(score(row, 1.001) - score(row, 0.999)) / 0.002 for row in part.rows[:15]]
    effects = form.effects(Batch([part], data, 1))
    np.testing.assert_allclose(effects[:15], expected, rtol=1e-3, atol=1e-7)
    assert effects.sum() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("name", "n_classes"), OF_SCIKIT_LEARN)
def test_the_score_by_chance_is_that_of_all_pairs_of_target_and_prediction(name, n_classes):
    data, (part, *_) = random_predictions(np.random.default_rng(3), n_classes, weighted=False)
    targets, predictions = np.indices((len(part.rows),) * 2).reshape(2, -1)
    crossed = replace(part.part(predictions), rows=part.rows[targets])
    scoring = Scoring({name: name}, part.responses, data, 1)
    is_sampled = "absolute" in name
    assert score_by_chance(scoring, name, part) == pytest.approx(
        scoring.score(name, [crossed])[0], rel=0.05 if is_sampled else 1e-9, abs=1e-12
    )


def test_calibration_maximises_the_likelihood():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 300)
    y = (rng.random(300) < expit(0.5 * logits + 1)).astype(int)
    shares = np.column_stack([expit(-logits), expit(logits)])
    batch = Batch(
        [Predictions(np.arange(300), None, {"predict_proba": shares})],
        Dataset(None, y, y, np.arange(2)),
        1,
    )

    def deviance(intercept, slope):
        return np.logaddexp(0, (1 - 2 * y) * (intercept + slope * logit(shares[:, 1]))).sum()

    slope = optimize.minimize(lambda both: deviance(*both), [0, 1]).x[1]
    intercept = optimize.minimize_scalar(lambda level: deviance(level, 1)).x
    assert METRICS["calibration_slope"].score(batch) == pytest.approx(slope, abs=1e-4)
    assert METRICS["calibration_intercept"].score(batch) == pytest.approx(intercept, abs=1e-4)
