"""`bootstrap`, beside SciPy, arch and DeLong."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from arch import bootstrap as arch
from note_codes import distinct_codes
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit, logit

import tenfold
from tenfold import bootstrap

RNG = np.random.default_rng(0)
SKEWED = RNG.lognormal(size=60)
PAIRED = SKEWED + RNG.exponential(size=60)
OTHER = RNG.normal(1, 2, size=25)
TRUTH = (RNG.random(400) < 0.3).astype(int)
SCORES = TRUTH + RNG.normal(size=400)
RIVAL = SCORES + RNG.normal(size=400)
SERIES = lfilter([1], [1, -0.7], RNG.normal(size=300))
MANY = 60_000


def assert_same_ends(ours, theirs, share=0.15):
    """Monte Carlo error moves an end by a few hundredths of the standard error."""
    np.testing.assert_allclose(
        [ours.low, ours.high], np.ravel(theirs), atol=share * ours.standard_error
    )


def difference(a, b, axis=-1):
    return a.mean(axis) - b.mean(axis)


def correlation(a, b, axis=-1):
    return stats.pearsonr(a, b, axis=axis).statistic


@pytest.mark.parametrize("method", ["bca", "percentile", "basic"])
@pytest.mark.parametrize(
    ("name", "function", "data", "paired"),
    [
        ("mean", np.mean, (SKEWED,), None),
        ("median", np.median, (SERIES,), None),
        ("std", lambda x, axis=-1: x.std(axis, ddof=1), (PAIRED,), None),
        ("correlation", correlation, (OTHER, OTHER + SERIES[:25]), True),
        ("ratio", lambda a, b, axis=-1: a.mean(axis) / b.mean(axis), (SKEWED, PAIRED), True),
        ("mean", difference, (SKEWED, PAIRED), True),
        ("mean", difference, (SKEWED, OTHER), False),
    ],
)
def test_intervals_agree_with_scipy(name, function, data, paired, method):
    options = {"n_resamples": MANY, "method": method, "paired": bool(paired)}
    theirs = stats.bootstrap(data, function, rng=0, **options)
    for statistic in (name, function):
        ours = bootstrap(data, statistic, **options)
        assert ours.value == pytest.approx(function(*data))
        assert ours.standard_error == pytest.approx(theirs.standard_error, rel=0.03)
        bias = theirs.bootstrap_distribution.mean() - ours.value
        assert ours.bias == pytest.approx(bias, abs=0.04 * ours.standard_error)
        assert_same_ends(ours, theirs.confidence_interval)


def test_the_studentised_interval_agrees_with_arch():
    theirs = arch.IIDBootstrap(PAIRED, seed=0).conf_int(
        np.mean, 8000, "studentized", std_err_func=lambda _, x: np.array([x.std() / len(x) ** 0.5])
    )
    assert_same_ends(bootstrap(PAIRED, "mean", method="studentized"), theirs, 0.2)
    assert_same_ends(
        bootstrap(PAIRED, np.mean, method="studentised", n_resamples=1000), theirs, 0.4
    )


@pytest.mark.parametrize(
    ("kind", "theirs"),
    [
        ("circular", arch.CircularBlockBootstrap),
        ("moving", arch.MovingBlockBootstrap),
        ("stationary", arch.StationaryBootstrap),
    ],
)
def test_block_bootstraps_agree_with_arch(kind, theirs):
    expected = theirs(12, SERIES, seed=0).conf_int(np.mean, 6000, "percentile")
    for statistic in ("mean", np.mean):
        ours = bootstrap(SERIES, statistic, blocks=kind, block_length=12, method="percentile")
        assert_same_ends(ours, expected)
    assert ours.standard_error**2 == pytest.approx(
        theirs(12, SERIES, seed=0).var(np.mean, 4000), 0.1
    )


def delong_error(truth, *models):
    """Of one AUC, or of the difference between two."""
    wins = [np.sign(s[truth == 1, None] - s[truth == 0]) / 2 for s in models]
    wins = wins[0] - sum(wins[1:])
    return np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))


@pytest.mark.parametrize("models", [(SCORES,), (SCORES.round(),), (SCORES, RIVAL)], ids=len)
def test_auc_agrees_with_delong(models):
    ours, error = bootstrap((TRUTH, *models), "roc_auc"), delong_error(TRUTH, *models)
    assert ours.standard_error == pytest.approx(error, rel=0.03)
    assert ours.high - ours.low == pytest.approx(2 * 1.96 * error, rel=0.04)

    def away(n_errors):
        """One AUC is skewed, so DeLong's error is applied to its logit."""
        auc, step = ours.value, n_errors * error
        return auc + step if len(models) > 1 else expit(logit(auc) + step / (auc * (1 - auc)))

    assert_same_ends(ours, away(np.array([-1.96, 1.96])))
    near = bootstrap((TRUTH, *models), "roc_auc", null=away(1.5))
    assert near.p_value == pytest.approx(2 * stats.norm.sf(1.5), abs=0.02)


@pytest.mark.parametrize("method", ["bca", "percentile", "basic", "studentised", "widened"])
def test_the_p_value_is_where_the_interval_ends(method):
    options = {"paired": False, "method": method, "n_resamples": 2000}
    found = bootstrap((SKEWED, OTHER), "mean", **options)
    at_p = bootstrap((SKEWED, OTHER), "mean", level=1 - found.p_value, **options)
    assert min(abs(at_p.low), abs(at_p.high)) < 1e-6
    assert found.p_value == pytest.approx(
        stats.ttest_ind(SKEWED, OTHER, equal_var=False).pvalue, abs=0.1
    )
    assert bootstrap((SKEWED + 99, OTHER), "mean", **options).p_value == pytest.approx(
        2 / 2001, 1e-3
    )


def draw_skewed(rng):
    return rng.exponential(size=60) - 1, {}


def draw_clustered(rng):
    groups = np.arange(15).repeat(rng.integers(1, 20, 15))
    return rng.normal(size=15)[groups] + rng.normal(size=len(groups)), {"groups": groups}


def draw_series(rng):
    return lfilter([1], [1, -0.7], rng.normal(size=400))[100:], {"blocks": True}


@pytest.mark.parametrize("draw", [draw_skewed, draw_clustered, draw_series])
def test_the_default_interval_covers_where_rows_alone_would_not(draw):
    held = []
    for seed in range(400):
        values, options = draw(np.random.default_rng(seed))
        found = [bootstrap(values, n_resamples=400, random_state=seed, **o) for o in (options, {})]
        held.append([one.low <= 0 <= one.high for one in found])
    ours, as_rows = np.mean(held, axis=0)
    assert 0.91 <= ours <= 0.98
    assert as_rows < 0.7 or not options


def test_strata_remove_the_variance_between_them_and_small_ones_are_allowed_for():
    strata = np.arange(60) % 30
    values = 100 * strata + SERIES[::5]
    exact = np.sqrt(pd.Series(values).groupby(strata).var().sum() / 2) / 30
    for statistic in ("mean", np.mean):
        found = bootstrap(values, statistic, strata=strata)
        assert found.method == "widened"
        assert found.high - found.low == pytest.approx(2 * stats.t(30).ppf(0.975) * exact, rel=0.07)


def test_rows_are_put_in_time_order_and_those_of_one_time_stay_together():
    order = RNG.permutation(300)
    expected = bootstrap(SERIES, blocks=True)
    dates = pd.date_range("2020-01-01", periods=300)[order]
    for values, time in ((SERIES[order], dates), (np.tile(SERIES, 2), np.tile(range(300), 2))):
        found = bootstrap(values, time=time)
        assert found.block_length == expected.block_length
        np.testing.assert_allclose(found.replicates[:500], expected.replicates[:500], atol=1e-12)


def test_groups_that_are_in_both_samples_are_drawn_for_both():
    subjects = np.arange(60)
    tied = bootstrap((SKEWED, PAIRED), "mean", paired=False, groups=(subjects, subjects))
    apart = bootstrap((SKEWED, PAIRED), "mean", paired=False, groups=(subjects, subjects + 60))
    paired = bootstrap((SKEWED, PAIRED), "mean", paired=True)
    assert tied.standard_error == pytest.approx(paired.standard_error, rel=0.03)
    assert apart.standard_error > 1.5 * tied.standard_error


def test_the_result_depends_on_the_seed_alone():
    values = RNG.normal(size=5000)
    for statistic in ("median", np.median):
        one, two, other = (
            bootstrap(values, statistic, n_resamples=300, n_jobs=n_jobs, random_state=seed)
            for n_jobs, seed in ((1, 0), (3, 0), (1, 1))
        )
        np.testing.assert_array_equal(one.replicates, two.replicates)
        assert one.low != other.low


def test_a_function_gets_its_own_kind_of_table_and_may_change_it():
    frame = pd.DataFrame({"x": SKEWED, "kind": ["a", "b"] * 30}, index=np.zeros(60, dtype=int))
    expected = bootstrap(SKEWED, np.median, n_resamples=50).replicates
    for data, function in (
        (frame, lambda table: (table["x"] + 0 * (table["kind"] == "a")).median()),
        (frame["x"], pd.Series.median),
        (pl.from_dict({"x": SKEWED}), lambda table: table["x"].median()),
        (SKEWED.copy(), lambda x: (x.sort(), np.median(x))[1]),
        (SKEWED.tolist(), lambda x: np.median(x, keepdims=True)),
    ):
        np.testing.assert_allclose(bootstrap(data, function, n_resamples=50).replicates, expected)
    assert bootstrap((SKEWED, PAIRED), stats.spearmanr, n_resamples=20).value == pytest.approx(
        stats.spearmanr(SKEWED, PAIRED)[0]
    )


def test_the_jackknife_of_a_function_on_many_rows_takes_few_calls_and_finds_the_skew():
    values, calls = RNG.lognormal(sigma=2, size=3000), []
    found = bootstrap(values, lambda x: calls.append(0) or x.mean(), n_resamples=4000)
    assert len(calls) == 1 + 4000 + 400
    assert_same_ends(found, [(named := bootstrap(values)).low, named.high], 0.3)
    assert named.high - bootstrap(values, method="percentile").high > 0.4 * named.standard_error


def test_scores_are_for_the_positive_class_which_is_the_last_unless_named():
    labels, chances = np.array(["ill", "well"])[1 - TRUTH], stats.norm.cdf(SCORES)
    for name in ("roc_auc", "average_precision", "neg_brier_score", "calibration_slope"):
        expected = bootstrap((TRUTH, chances), name, n_resamples=20)
        found = bootstrap((labels, chances), name, positive="ill", n_resamples=20)
        np.testing.assert_allclose(found.replicates, expected.replicates)
    assert "for class well" in repr(bootstrap((labels, chances), "roc_auc"))


def test_a_perfect_proportion_has_wilsons_interval_and_a_constant_says_so():
    wilson = stats.binomtest(35, 35).proportion_ci(method="wilson").low
    for found in (bootstrap((TRUTH[:35], TRUTH[:35]), "accuracy"), bootstrap([True] * 35)):
        assert (found.low, found.high) == pytest.approx((wilson, 1))
    assert bootstrap((TRUTH, TRUTH), "roc_auc").low < 1
    for statistic in ("mean", "median", np.mean):
        for method in ("bca", "studentised"):
            found = bootstrap([0.1] * 20, statistic, method=method, n_resamples=50)
            assert (found.low, found.value, found.high) == pytest.approx((0.1,) * 3)
            assert distinct_codes(found) == {"no-variation"}
    same = bootstrap((TRUTH, SCORES, SCORES), "roc_auc")
    assert (same.value, same.p_value) == (0, 1)


def test_failed_resamples_are_counted_and_explained():
    rare = (np.arange(30) < 2).astype(int)
    for name, predicted in (
        ("roc_auc", SCORES[:30]),
        ("recall", rare),
        ("balanced_accuracy", 0 * rare),
    ):
        found = bootstrap((rare, predicted), name)
        assert found.n_failed == pytest.approx(9999 * (28 / 30) ** 30, rel=0.1)
        assert len(found.replicates) == 9999 - found.n_failed
        assert np.isfinite([found.low, found.high, found.bias, found.standard_error]).all()

    def picky(x, axis=None):
        assert (x.max(axis) == SKEWED.max()).all(), "the largest is missing"
        return x.mean(axis)

    found = bootstrap(SKEWED, picky, n_resamples=1000)
    assert 320 < found.n_failed < 410
    assert "the largest is missing" in found.notes[0].message


def test_missing_values_are_refused_left_out_or_handed_on():
    gappy = pd.Series([*SKEWED, None, None], dtype="Float64")
    for data in (gappy, np.ma.masked_equal([*SKEWED, -9, -9], -9), [*SKEWED, None, np.nan]):
        with pytest.raises(tenfold.InputError, match="2 of 62 rows have a missing value"):
            bootstrap(data)
        found = bootstrap(data, missing="drop", groups=np.arange(62) // 2)
        assert found.low == pytest.approx(bootstrap(SKEWED, groups=np.arange(60) // 2).low)
        assert "rows-left-out" in distinct_codes(found)
    assert (
        bootstrap(gappy, lambda x: x.isna().mean(), missing="keep", n_resamples=9).value == 2 / 62
    )


def test_a_result_prints_pickles_and_is_plain_data():
    found = bootstrap((SCORES, RIVAL), "neg_root_mean_squared_error")
    assert isinstance(found, tenfold.Estimate)
    assert f"RMSE  {-found.value:.3f} [{-found.high:.3f}, {-found.low:.3f}]" in repr(found)
    copy = pickle.loads(pickle.dumps(found))
    assert json.loads(json.dumps(copy.to_dict()))["statistics"][0]["low"] == found.low


@pytest.mark.parametrize("name", ["mean", "median", "roc_auc"])
def test_memory_does_not_grow_with_the_resamples(name):
    values = RNG.normal(size=100_000)
    data = (values > 0.5, np.sin(values)) if name == "roc_auc" else values
    bootstrap(data, name, n_resamples=2)
    tracemalloc.start()
    bootstrap(data, name, n_resamples=500, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * len(values)


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        ([], "mean", {}, "two or more rows, not 0"),
        ([1.0], np.mean, {}, "two or more rows, not 1"),
        ([np.nan] * 3, "mean", {"missing": "drop"}, "two or more rows with no missing value"),
        (5, "mean", {}, "must be an array"),
        (["a", "b"], "mean", {}, "must be numbers, not values such as 'a'"),
        ([1, np.inf], "mean", {}, "infinite"),
        (SKEWED, "medain", {}, "did you mean 'median'"),
        (SKEWED, PAIRED, {}, "give several columns as one tuple"),
        (SKEWED, "quantile", {}, "each needs the other"),
        (SKEWED, "quantile", {"q": 90}, "between 0 and 1"),
        (SKEWED, "roc_auc", {}, "takes the truth and the predictions"),
        ((SKEWED, PAIRED), "mean", {}, r"Say whether .* \(paired=True\)"),
        ((SKEWED, OTHER), "correlation", {}, "they have 60 and 25 rows"),
        ((SKEWED, PAIRED), "correlation", {"paired": False}, "must be paired"),
        ((SKEWED, np.ones(60)), "correlation", {}, "undefined on the data"),
        ((TRUTH, SCORES), "accuracy", {}, "labels, not scores"),
        ((TRUTH, SCORES), "neg_log_loss", {}, "takes probabilities"),
        ((TRUTH, TRUTH.astype(str)), "accuracy", {}, "both be text"),
        ((TRUTH, TRUTH + 5), "accuracy", {}, "No predicted label is among the true ones"),
        ((0 * TRUTH, SCORES), "roc_auc", {}, "only one class"),
        ((np.arange(400) % 3, SCORES), "roc_auc", {}, "try 'roc_auc_ovr'"),
        (SKEWED, np.sort, {}, "must return one number, but it returned 60 values"),
        (SKEWED, lambda x: 1 / 0, {}, "failed on the data: ZeroDivisionError"),
        (SKEWED, lambda x: 1 / (len(set(x)) // 60), {"n_resamples": 9}, "too many for an interval"),
        (SKEWED, "mean", {"groups": np.ones(60)}, "only one group"),
        (SKEWED, "mean", {"groups": [1, 2]}, "has 60 rows but groups has 2"),
        (
            SKEWED,
            "mean",
            {"groups": np.arange(60) // 2, "strata": np.arange(60) % 2},
            "one stratum",
        ),
        (SKEWED, "mean", {"strata": np.arange(60)}, "only one row in each"),
        (SKEWED, "mean", {"blocks": True, "method": "bca"}, "with blocks, use"),
        (SKEWED, "mean", {"blocks": "movng"}, "did you mean 'moving'"),
        (SKEWED, "mean", {"block_length": 31}, r"half the series' length \(30\)"),
        (SKEWED, "mean", {"n_resamples": 10**9}, "from 2 to 10,000,000"),
        ([0] * 19 + [5], "mean", {"method": "studentised"}, "standard error is zero"),
        ([1.0, 2.0], "variance", {"method": "studentised"}, "zero or undefined"),
        ((TRUTH, TRUTH), "accuracy", {"missing": "keep"}, "Only a function"),
        ((SCORES, RIVAL), "neg_mean_squared_error", {"null": 1}, "is from -inf to 0"),
    ],
)
def test_bad_input_names_its_cause(data, statistic, options, message):
    with pytest.raises(tenfold.InputError, match=message):
        bootstrap(data, statistic, **options)


def test_each_series_has_blocks_of_its_own_length():
    whole = bootstrap(SERIES, blocks=True)
    beside_a_short_one = bootstrap(SERIES, blocks=True, strata=np.arange(300) > 296)
    assert beside_a_short_one.standard_error == pytest.approx(whole.standard_error, rel=0.1)
    panel = bootstrap(np.tile(SERIES, 2), strata=np.arange(600) // 300, time=[*range(300)] * 2)
    assert panel.standard_error == pytest.approx(whole.standard_error / np.sqrt(2), rel=0.05)
    words = np.where(SERIES > 0, "up", "down")
    found = bootstrap(words, lambda x: (x == "up").mean(), blocks=True, n_resamples=9)
    assert found.block_length == bootstrap(SERIES > 0, blocks=True).block_length


def test_a_sample_of_few_groups_is_allowed_for_beside_one_of_many():
    held = []
    for seed in range(300):
        rng, groups = np.random.default_rng(seed), np.arange(208) // 2
        values = rng.normal(size=104)[groups]
        found = bootstrap((values[:8], values[8:]), paired=False, groups=groups, n_resamples=400)
        held.append(found.low <= 0 <= found.high)
    assert np.mean(held) > 0.9
    assert "few-units" in distinct_codes(found)


def test_a_model_that_wins_in_every_large_group_is_found_better():
    truth, groups = RNG.integers(2, size=4000), np.arange(4000) // 200
    first, second = (truth ^ (RNG.random(4000) < rate) for rate in (0.1, 0.2))
    assert bootstrap((truth, first, second), "accuracy", groups=groups).low > 0.07


def test_a_function_whose_axis_is_not_to_be_trusted_is_called_singly():
    def careless(x, axis=None):
        return np.std(x, axis=axis) / np.mean(x)

    found, expected = (
        bootstrap(SKEWED, f, n_resamples=50) for f in (careless, lambda x: careless(x))
    )
    np.testing.assert_allclose(found.replicates, expected.replicates)


def test_a_range_of_times_and_an_undrawn_sample_are_no_trouble():
    assert bootstrap([*SERIES[:99], np.nan], time=range(100), missing="drop").block_length > 1
    groups = np.zeros(25, dtype=int), np.arange(60) % 20
    options = {"paired": False, "groups": groups, "method": "studentised", "n_resamples": 200}
    assert bootstrap((OTHER, SKEWED), "median", **options).n_failed > 50
