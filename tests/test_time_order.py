import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

import tenfold
from tenfold import InputError

RNG = np.random.default_rng(0)
# Three rows a day for 60 days, out of order.
DAY = RNG.permutation(np.repeat(np.arange(60), 3))
DATES = pd.Timestamp("2023-12-10") + pd.to_timedelta(DAY, "D")
MONTHS = pd.date_range("1998-05", periods=60, freq="MS")[DAY]
SIZE = RNG.normal(size=180)
Y = SIZE + RNG.normal(size=180)


def splits(column=DAY, **options):
    """The values of the column that each fit trains on, and is tested on."""
    seen = []

    class Spy(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.trained_ = X[:, 0].tolist()
            return self

        def predict(self, X):
            seen.append((self.trained_, sorted(set(X[:, 0].tolist()))))
            return np.zeros(len(X))

    tenfold.evaluate(Spy(), column[:, None], Y, n_jobs=1, **options)
    return seen


def test_by_default_ten_splits_test_the_last_two_thirds():
    assert splits(time=DAY) == [
        (np.repeat(np.arange(start), 3).tolist(), list(range(start, start + 4)))
        for start in range(20, 60, 4)
    ]


@pytest.mark.parametrize(
    "time",
    [
        DATES,
        pd.Series(DATES, index=DAY),
        DATES.tz_localize("Europe/Berlin"),
        DATES.to_period("D"),
        list(DATES.date),
        pl.Series(DATES.to_numpy()),
        list(DATES.strftime("%Y-%m-%d")),
        DATES.strftime("%d/%m/%Y"),
        DATES.strftime("%m/%d/%y"),
        DATES.strftime("%d %B %Y"),
        DATES.strftime("%d.%m.%Y"),
        DATES.strftime("%d%b%Y"),
        DATES.strftime("%d-%b-%y"),
        DATES.strftime("%m/%d/%Y 12:00 AM"),
        DATES.strftime("%m/%d/%y 0:00"),
        DATES.strftime("%Y%m%d").astype(int),
        *(MONTHS.strftime(form) for form in ("%b %Y", "%b-%y", "%m/%Y", "1 %b %Y", "%Y-%m")),
        [f"{1960 + day // 4}Q{day % 4 + 1}" for day in DAY],
        [f"{day // 4}:{day % 4 * 15:02}" for day in DAY],
        DAY.astype(str),
        [DATES.year, DATES.strftime("%b"), DATES.day],
        np.column_stack([DAY // 7, DAY % 7]),
        pd.DataFrame({"year": DATES.year, "day": DATES.day_of_year}),
        pd.Categorical.from_codes(DAY, [f"day {k}" for k in range(60)], ordered=True),
    ],
    ids=lambda time: type(time).__name__,
)
def test_time_in_any_form_gives_the_same_splits(time):
    assert splits(time=time, cv=2) == splits(time=DAY, cv=2)


@pytest.mark.parametrize(
    ("horizon", "gap"), [(7, 2), ("1 week", "48h"), ("7 days", pd.Timedelta(days=2))]
)
def test_a_horizon_and_a_gap(horizon, gap):
    found = splits(time=DATES, horizon=horizon, gap=gap)
    assert [(train[-1], test[0], test[-1]) for train, test in found] == [
        (start - 3, start, start + 6) for start in range(25, 60, 7)
    ]


def test_a_length_of_time_spans_days_that_have_no_rows():
    day = np.where(DAY % 7 < 5, DAY, DAY - DAY % 7)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    assert splits(day, time=dates, horizon="7D", cv=2)[-1][1] == [53, 56, 57, 58, 59]


def test_a_horizon_of_calendar_months():
    ends = MONTHS + pd.offsets.MonthEnd()
    assert splits(time=ends, horizon="3 months") == splits(time=DAY, horizon=3)


def test_an_index_of_dates_without_time_is_noted():
    frame = pd.DataFrame({"size": SIZE}, DATES)
    for time, expected in ((None, ["possible-time-order"]), (frame.index, [])):
        result = tenfold.evaluate(Ridge(), frame, Y, time=time, cv=3)
        assert [note.code for note in result.notes] == expected


def test_forward_without_time_is_scikit_learns_in_row_order():
    expected = [(a.tolist(), b.tolist()) for a, b in ms.TimeSeriesSplit(5, gap=4).split(Y)]
    assert splits(np.arange(180), cv="forward", gap=4) == expected


def test_a_group_that_is_tested_leaves_the_training_rows():
    for train, test in splits(DAY // 3, time=DAY, groups=DAY // 3):
        assert max(train) == min(test) - 1


def test_columns_by_name_and_a_named_model_that_skips_the_dates():
    frame = pd.DataFrame({"when": DATES, "size": SIZE})
    result = tenfold.evaluate("ridge", frame, Y, time="when")
    assert result.scores.equals(tenfold.evaluate("ridge", frame[["size"]], Y, time=DAY).scores)
    assert result.scheme == "10 forward splits in time order over the last 67% of the rows"
    assert result.estimate() == result.estimate("neg_root_mean_squared_error")
    assert "block bootstrap" in result.method


def test_one_step_ahead_scores_are_pooled():
    time = np.arange(180)
    result = tenfold.evaluate(Ridge(), SIZE[:, None], Y, time=time, horizon=1, cv=40)
    errors = result.scores["neg_mean_absolute_error"]
    assert -result.estimate().value == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.estimate("r2").value == pytest.approx(1 - np.mean(errors**2) / Y[-40:].var())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cv": "kfold"}, "would train on the future"),
        ({"cv": "bootstrap"}, "would train on the future"),
        ({"cv": ms.TimeSeriesSplit()}, "no earlier than its test rows"),
        ({"method": ".632+"}, "not for forward splits"),
        ({"method": "nested-cv"}, "not for forward splits"),
        ({"cv": 70}, "60 time stamps are too few"),
        ({"horizon": 60}, "nothing is left to train on"),
        ({"time": DATES, "horizon": 150, "gap": "2 days"}, "nothing is left to train on"),
        ({"horizon": 0}, "horizon must be"),
        ({"horizon": "1.5"}, "horizon must be"),
        ({"gap": "soon"}, "gap must be"),
        ({"horizon": "7 days"}, "one column of dates"),
        ({"time": None, "horizon": 3}, "only with time"),
        ({"time": None, "horizon": 3, "cv": ms.KFold()}, "a splitter of your own"),
        ({"time": "day"}, "no named columns"),
        ({"time": DAY[:50]}, "time has 50"),
        ({"time": DATES.where(DAY > 0)}, "time is missing in 3"),
        ({"time": np.zeros(180)}, "the same time"),
        ({"time": ["spring", "autumn"] * 90}, "holds 'spring'"),
        ({"time": ["01/02/2024", "02/01/2024"] * 90}, "the day or the month first"),
        ({"time": ["Mon", "Tue"] * 90}, "holds 'Mon'"),
        ({"time": ["13/01/2024", "01/14/2024"] * 90}, "dates of one form"),
        ({"time": ["01-Jan-60", "01-Jan-79"] * 90}, "do not tell the century"),
        ({"time": MONTHS.strftime("%m.%Y").astype(float)}, "end in a year"),
        ({"time": DATES.strftime("%d%m%Y").astype(int)}, "end in a year"),
        ({"groups": np.arange(180) % 3}, "time without groups"),
    ],
)
def test_bad_input_gets_one_clear_sentence(change, message):
    with pytest.raises(InputError, match=message):
        tenfold.evaluate(Ridge(), SIZE[:, None], Y, **{"time": DAY, **change})


def test_the_interval_of_r2_over_test_periods_also_holds_the_pooled_r2():
    trend = np.linspace(0, 30, 600)
    y = trend + np.random.default_rng(0).normal(size=600)
    estimate = tenfold.evaluate(Ridge(), trend[:, None], y, time=trend).estimate("r2")
    assert estimate.low < estimate.value < 0.5 < 0.95 < estimate.high
