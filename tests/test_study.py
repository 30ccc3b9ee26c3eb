import json
import pickle
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from note_codes import codes
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification, make_regression
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tenfold import FitError, InputError, evaluate, study
from tenfold.inference import judging
from tenfold.resampling.rivals import rival_schemes
from tenfold.tasks.inputs import checked_dataset
from tenfold.tasks.study_samples import sampler
from tenfold.tasks.study_trials import NoTrial

X, Y = make_classification(300, 6, flip_y=0.2, random_state=0)
MODELS = {"logistic": LogisticRegression(), "tree": DecisionTreeClassifier(random_state=0)}
QUICK = {"n_seeds": 2, "n_samples": 10}


def schemes_for(X, y):
    return rival_schemes(checked_dataset(X, y, "classification", None))


class Fussy(DummyClassifier):
    def __init__(self, fewest_rows=0, seconds=0.0):
        super().__init__()
        self.fewest_rows, self.seconds = fewest_rows, seconds

    def fit(self, X, y):
        if len(y) < self.fewest_rows:
            raise ValueError("too few rows")
        time.sleep(self.seconds * (len(y) == len(Y) - 1))
        return super().fit(X, y)


@pytest.fixture(scope="module")
def result():
    return study(MODELS, X, Y, sample_size=80, random_state=3, **QUICK)


def test_each_estimate_and_spread_is_that_of_evaluate(result):
    frame = result.to_frame()
    for name, cv in schemes_for(X, Y).items():
        found = [evaluate(MODELS["tree"], X, Y, cv=cv, random_state=s).estimate() for s in (3, 4)]
        assert result.estimate(name, "tree") == found[0]
        spread = np.std([estimate.value for estimate in found], ddof=1)
        assert frame.loc[("tree", name), "spread"] == pytest.approx(spread)


@pytest.mark.parametrize("name", ["10-fold", "bootstrap-30/70"])
def test_errors_and_picks_are_those_of_a_plain_loop(result, name):
    values, truths, held = np.zeros((3, 10, 2))
    sampler = StratifiedShuffleSplit(10, train_size=80, test_size=220, random_state=3)
    for at, (rows, rest) in enumerate(sampler.split(X, Y)):
        for place, model in enumerate(MODELS.values()):
            truths[at, place] = clone(model).fit(X[rows], Y[rows]).score(X[rest], Y[rest])
            cv = schemes_for(X[rows], Y[rows])[name]
            found = evaluate(model, X[rows], Y[rows], cv=cv, random_state=3 + at).estimate()
            values[at, place] = found.value
            held[at, place] = found.low <= truths[at, place] <= found.high
    frame, gaps = result.to_frame().xs(name, level="scheme"), values - truths
    np.testing.assert_allclose(frame["bias"], gaps.mean(axis=0))
    np.testing.assert_allclose(frame["rmse"], np.sqrt(np.square(gaps).mean(axis=0)))
    np.testing.assert_allclose(frame["coverage"], held.mean(axis=0))
    assert result.schemes.loc[name, "rmse"] == pytest.approx(np.sqrt(np.square(gaps).mean()))
    assert result.schemes.loc[name, "picks_best"] == judging.share_picked_rightly(values, truths)


def test_each_control_has_its_bootstraps_distinct_rows(result):
    rows = result.schemes["distinct_rows"]
    assert rows["split-50/30"] == pytest.approx(rows["bootstrap-70/30"], rel=0.02)
    assert rows["split-26/70"] == pytest.approx(rows["bootstrap-30/70"], rel=0.02)
    assert (rows["10-fold"], rows["leave-one-out"], rows["split-26/70"]) == (270, 299, 78)


def test_the_recommendation_can_be_followed(result):
    result = pickle.loads(pickle.dumps(result))
    assert result.schemes.loc[result.scheme, "is_as_accurate"]
    assert result.verdict.startswith(f"Use {result.scheme} (--cv ")
    again = evaluate(MODELS["logistic"], X, Y, cv=result.cv, random_state=3)
    assert again.estimate() == result.estimate()


@pytest.mark.parametrize("n_samples", [0, 10])
def test_small_training_sets_are_not_advised_on_a_steep_learning_curve(n_samples):
    options = {"schemes": ["bootstrap-30/70", "split-26/70"], "n_seeds": 2, "n_samples": n_samples}
    found = study("tree", *load_digits(return_X_y=True), **options)
    assert found.scheme == "10-fold"
    assert found.schemes["is_as_accurate"].tolist() == [True, False, False]
    assert (found.schemes["bias"].iloc[1:] < -0.1).all() == bool(n_samples)


def test_a_pattern_that_only_the_whole_table_shows_rules_out_small_training_sets():
    points = np.random.default_rng(0).uniform(size=(8000, 2))
    found = study("knn", points, np.floor(points * 40).sum(1) % 2, schemes="split-26/70", **QUICK)
    assert found.schemes["rmse"].idxmin() == "split-26/70"
    assert (found.scheme, codes(found)) == ("10-fold", ["scheme-disagrees"])


@pytest.mark.parametrize(
    ("y", "groups"), [(np.arange(150) % 50, None), (Y[:150], np.arange(150) % 5)]
)
def test_the_control_is_matched_with_many_classes_or_few_groups(y, groups):
    schemes = ["bootstrap-30/70", "split-26/70"]
    rows = study("tree", X[:150], y, groups=groups, schemes=schemes).schemes["distinct_rows"]
    assert rows.iloc[2] == pytest.approx(rows.iloc[1], rel=0.02 if groups is None else 0.15)


def test_ties_are_picked_by_chance():
    values, truths = (
        np.array([[1, 1, 0], [0, 1, 0], [1, 0, 0]]),
        np.array([[1, 0, 0], [1, 1, 0]] * 2),
    )
    assert judging.share_picked_rightly(values, truths[:3]) == pytest.approx((0.5 + 1 + 1) / 3)


def test_the_cheapest_of_the_accurate_wins():
    gaps = np.ones((20, 1))
    unsure = 1.15 * np.sqrt(2) * (np.arange(20) % 2)[:, None]
    rivals = {"cheap": 1.09 * gaps, "dear": gaps, "rough": 1.11 * gaps, "unsure": unsure}
    assert judging.accurate_by_truth(rivals) == ["dear", "cheap", "unsure"]
    assert judging.cheapest({"dear": 2.0, "cheap": 1.0}) == "cheap"
    assert judging.cheapest({"dear": 1.1, "cheap": 1.0}) == "dear"


def test_groups_stay_whole_in_the_samples_and_in_their_schemes():
    rng, groups = np.random.default_rng(0), np.arange(1000) // 5
    near, labels = rng.normal(size=(200, 4))[groups], rng.integers(2, size=200)[groups]
    found = study(KNeighborsClassifier(1), near, labels, groups=groups, **QUICK)
    frame = found.to_frame()
    assert found.summary.sampling.sample_size == 250
    assert frame["value"].between(0.4, 0.6).all()
    assert frame["bias"].abs().max() < 0.1


def test_a_precomputed_kernel_is_sampled_by_its_columns_too():
    options = {"schemes": ".632+", "sample_size": 50, **QUICK}
    plain = study(SVC(kernel="linear"), X[:120], Y[:120], **options).to_frame()
    given = study(SVC(kernel="precomputed"), X[:120] @ X[:120].T, Y[:120], **options).to_frame()
    np.testing.assert_allclose(given["rmse"], plain["rmse"], atol=0.002)


def test_samples_need_enough_groups_and_every_class():
    data = checked_dataset(np.zeros((1908, 1)), np.arange(1908) < 3, "classification", None)
    grouped = replace(data, groups=np.arange(1908) % 294)
    assert sampler(grouped, "accuracy", 10, None).train_size == 73
    with pytest.raises(NoTrial, match="under 20 groups"):
        sampler(replace(data, groups=np.arange(1908) % 12), "accuracy", 10, 50)
    with pytest.raises(NoTrial, match="too rare"):
        sampler(data, "balanced_accuracy", 10, None)


def test_a_weighted_loss_on_a_frame_with_a_shuffled_index():
    values, target = make_regression(120, 3, noise=20, random_state=0)
    frame, weights = pd.DataFrame(values, index=np.arange(120)[::-1]), np.arange(120) % 3
    options = {"scoring": "neg_mean_absolute_error", "sample_weight": weights}
    found = study(Ridge(), frame, target, schemes=".632+", sample_size=60, **QUICK, **options)
    assert (
        found.estimate("10-fold") == evaluate(Ridge(), values, target, cv=10, **options).estimate()
    )
    assert found.schemes["rmse"].between(0.5, 5).all()
    assert "MAE" in repr(found)


def test_what_fails_is_left_out_with_its_cause():
    models = {"fussy": Fussy(100), "broken": Fussy(1000), "logistic": "logistic"}
    found = study(models, X, Y, schemes=["split-26/70", "split-70/30"], sample_size=120, **QUICK)
    assert found.summary.models == ["fussy", "logistic"]
    assert found.schemes["rmse"].isna().to_dict() == {"10-fold": False, "split-70/30": True}
    assert [note.message for note in found.notes if note.code == "scheme-left-out"] == [
        "Left out split-26/70, because fussy failed: ValueError: too few rows.",
        "Left split-70/30 out of the samples, because fussy failed: ValueError: too few rows.",
    ]
    assert "fit-failed" in codes(found)
    assert "no-truth" in codes(study(Fussy(100), X, Y, schemes=[], sample_size=50, **QUICK))
    with pytest.raises(FitError, match="too few rows"):
        study(Fussy(1000), X, Y)


def test_a_slow_leave_one_out_is_given_up(monkeypatch):
    monkeypatch.setattr("tenfold.tasks.study_rounds._MINUTE", 1.0)
    found = study(Fussy(seconds=0.05), X, Y, n_seeds=1, n_jobs=1)
    assert "leave-one-out" not in found.schemes.index
    assert {"scheme-left-out", "no-truth"} <= {*codes(found)}
    with pytest.raises(InputError, match="was left out"):
        found.estimate("leave-one-out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": np.arange(300)}, "would train on the future"),
        ({"cv": 5}, "no option of study 'cv'"),
        ({"schemes": ["bootstrap-70"]}, "did you mean 'bootstrap-70/30'"),
        ({"scoring": ["accuracy", "f1"]}, "one metric"),
        ({"scoring": "calibration_slope"}, "better when higher"),
        ({"sample_size": 151}, "from 10 to 150, not 151"),
        ({"n_samples": 3}, "n_samples must be"),
        ({"n_seeds": 0}, "n_seeds must be"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        study("logistic", X, Y, **options)


def test_the_command_gives_the_librarys_numbers_and_options_that_work(tenfold):
    _, output, _ = tenfold("study", "wine", "--model", "tree", "--seeds", 1, "--json")
    found = json.loads(output)
    assert len(found["schemes"]) == 8
    for line in found["schemes"]:
        arguments = "evaluate", "wine", "--model", "tree", "--json", *line["options"].split()
        (model,) = json.loads(tenfold(*arguments)[1])["models"]
        assert model["scores"]["accuracy"] == line["scores"]["tree"]["estimate"]
