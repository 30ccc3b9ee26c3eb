"""XGBoost, LightGBM and imbalanced-learn through the verbs."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import Pipeline as SamplingPipeline
from imblearn.pipeline import make_pipeline as sampling_pipeline
from lightgbm import LGBMClassifier
from sklearn import model_selection as ms
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import RobustScaler, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits
from xgboost import XGBClassifier

import tenfold
from tenfold.cli.chatter import printing_to_stderr

X, CODES = make_classification(
    120, 5, n_informative=3, n_classes=3, weights=[0.55, 0.3], random_state=0
)
TEXT, WEIGHTS = np.array(["ash", "elm", "oak"])[CODES], np.linspace(0.1, 5, len(X))
FOLDS = ms.KFold(3, shuffle=True, random_state=0)
QUICK = {"cv": FOLDS, "n_jobs": 1, "scoring": "accuracy"}
XGB = XGBClassifier(n_estimators=3, n_jobs=1, random_state=0)
SAMPLING = sampling_pipeline(StandardScaler(), SMOTE(random_state=0), LogisticRegression())


def scores(model, y, **options):
    return tenfold.evaluate(model, X, y, **{**QUICK, **options}).scores["accuracy"].to_numpy()


@pytest.mark.parametrize("y", [TEXT, np.array([1, 2, 7])[CODES]])
def test_xgboost_takes_any_labels(y):
    assert scores(XGB, y) == pytest.approx(ms.cross_val_score(XGB, X, CODES, cv=FOLDS))


@pytest.mark.parametrize(
    "model",
    [XGB, CalibratedClassifierCV(XGB, cv=2), ms.GridSearchCV(XGB, {"max_depth": [1, 3]}, cv=2)],
)
def test_coding_labels_changes_nothing_else(model):
    options = {"sample_weight": WEIGHTS, "scoring": "neg_log_loss"}
    coded, plain = (tenfold.evaluate(model, X, y, **{**QUICK, **options}) for y in (TEXT, CODES))
    assert coded.estimate().value == pytest.approx(plain.estimate().value)


def test_coding_labels_keeps_a_models_own_threshold():
    model, is_oak = ms.FixedThresholdClassifier(XGB, threshold=0.1), CODES == 2
    expected = ms.cross_val_score(model, X, is_oak.astype(int), cv=FOLDS)
    assert scores(model, np.where(is_oak, "yes", "no")) == pytest.approx(expected)


def test_xgboost_takes_a_resample_that_lacks_a_class():
    rows = np.arange(len(X))
    train, test = rows[(rows < 80) & (CODES != 1)], rows[80:]
    predicted = 2 * XGB.fit(X[train], CODES[train] // 2).predict(X[test])
    assert scores(XGB, CODES, cv=[(train, test)]) == pytest.approx(
        (predicted == CODES[test]).mean()
    )


def test_a_tuned_xgboost_predicts_the_given_labels():
    search = tenfold.tune(XGB, {"max_depth": [1, 4]}, X, TEXT, **QUICK)
    plain = XGBClassifier(**{**XGB.get_params(), **search.best_params}).fit(X, CODES)
    assert (search.best_model.predict(X) == np.unique(TEXT)[plain.predict(X)]).all()


def test_the_drop_ins_leave_xgboost_to_fail_as_it_does_in_scikit_learn():
    with pytest.raises(ValueError, match="Invalid classes"):
        tenfold.cross_val_score(XGB, X, TEXT, error_score="raise")


def test_boosters_on_the_command_line_with_odd_column_names(tenfold, tmp_path):
    frame = pd.DataFrame(X, columns=["a[1]", 'b,"c"', "d<e", "f:g", "{h}"]).assign(tree=TEXT)
    frame.to_csv(path := tmp_path / "odd.csv", index=False)
    models = (
        "lightgbm:LGBMClassifier:n_estimators=9,max_bin=15,xgboost.XGBClassifier(n_estimators=3)"
    )
    options = "--target", "tree", "--transform", "none", "--cv", 3, "--jobs", 1, "--json"
    code, output, _ = tenfold("compare", path, "--models", models, *options)
    found = [model["scores"]["accuracy"]["value"] for model in json.loads(output)["models"]]
    assert (code, len(found)) == (0, 2)
    assert min(found) > 0.6


@pytest.mark.parametrize("name", ["lightgbm:LGBMClassifier", "xgboost:XGBClassifier"])
def test_a_slip_is_caught_where_the_library_would_ignore_it(name):
    with pytest.raises(tenfold.InputError, match="did you mean 'n_estimators'"):
        tenfold.evaluate(f"{name}(n_estimator=3)", X, TEXT)


def test_lightgbm_is_quiet_and_takes_one_thread_on_a_small_table(capfd):
    def threads(fitted, X, y):
        assert fitted.booster_.params["num_threads"] == 0, "0 leaves the number to OpenMP"
        return max(
            pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"
        )

    options = {**QUICK, "scoring": threads}
    with threadpool_limits(2, "openmp"):
        result = tenfold.evaluate(LGBMClassifier(n_estimators=3), X, TEXT, **options)
    assert result.scores["score"].tolist() == [1, 1, 1]
    assert capfd.readouterr().out == ""


def test_what_a_model_prints_can_be_kept_from_the_results(capfd):
    with printing_to_stderr():
        print("by Python", flush=True)
        os.write(1, b"by compiled code\n")
    os.write(1, b"results")
    assert capfd.readouterr() == ("results", "by Python\nby compiled code\n")


def test_a_sampler_works_on_training_rows_alone_and_by_no_fast_engine():
    model = sampling_pipeline(RandomOverSampler(random_state=0), KNeighborsClassifier())
    board = tenfold.compare({"sampled": model, "plain": model[-1]}, X, TEXT, **QUICK)
    found = board["sampled"].scores["accuracy"].to_numpy()
    assert (board["sampled"].engine, board["plain"].engine) == ("refit", "knn")
    assert found == pytest.approx(ms.cross_val_score(model, X, TEXT, cv=FOLDS))
    assert found != pytest.approx(board["plain"].scores["accuracy"].to_numpy())


def test_a_search_steps_over_a_sampler():
    search = tenfold.tune(SAMPLING, None, X, TEXT, anova=[2, 4], transform="robust", **QUICK)
    assert type(search.best_model) is SamplingPipeline
    kinds = [type(step) for _, step in search.best_model.steps]
    assert kinds == [RobustScaler, SMOTE, SelectKBest, LogisticRegression]


def test_features_that_are_chosen_before_a_sampler_are_told_without_a_refit():
    model = sampling_pipeline(SelectKBest(), SMOTE(), LogisticRegression())
    search = tenfold.tune(model, {"k": [2]}, X, TEXT, refit=False, **QUICK)
    assert search.features["in_best_model"].sum() == 2


def test_weights_cannot_follow_a_sampler():
    with pytest.raises(tenfold.InputError, match="SMOTE changes the training rows"):
        tenfold.evaluate(SAMPLING, X, TEXT, sample_weight=WEIGHTS)


def test_a_study_takes_all_three():
    models = [XGB, LGBMClassifier(n_estimators=3), SAMPLING]
    options = {"schemes": ["bootstrap-30/70"], "n_seeds": 1, "n_samples": 0, "n_jobs": 1}
    found = tenfold.study(models, X, CODES > 0, **options)
    assert all(name in str(found) for name in ("XGBClassifier", "LGBMClassifier", "Logistic"))
    assert not [note for note in found.notes if "fail" in note.code]
