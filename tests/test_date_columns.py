import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from files import load_content
from sklearn.base import clone

import tenfold
from tenfold import InputError
from tenfold.core.calendar import date_part, is_date_part
from tenfold.models.columns import levels_kept, plain_name, preprocessing
from tenfold.models.named import named_model

RNG = np.random.default_rng(0)
DAYS = pd.Timestamp("2022-06-01") + pd.to_timedelta(RNG.integers(0, 900, 120), "D")
STAMPS = DAYS + pd.to_timedelta(RNG.integers(0, 1440, 120), "min")
FRAME = pd.DataFrame({"when": STAMPS, "size": RNG.normal(size=120)})
IS_WEEKEND = np.asarray(DAYS.day_of_week >= 5)


def load(folder, when, label=IS_WEEKEND, **reading):
    frame = FRAME.assign(when=when, label=label)
    return load_content(folder, frame.to_csv(index=False), **reading)


@pytest.mark.parametrize(
    ("dates", "form"),
    [
        *((DAYS, form) for form in ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y")),
        *((DAYS, form) for form in ("%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y")),
        *((STAMPS, form) for form in ("%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M")),
        *((DAYS.to_period("M").to_timestamp(), form) for form in ("%b %Y", "%Y-%m", "%m/%Y")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dates_in_any_spelling(tmp_path, dates, form):
    assert load(tmp_path, dates.strftime(form)).X["when"].tolist() == dates.tolist()


def test_gaps_and_a_second_spelling_among_dates(tmp_path):
    when = np.where(IS_WEEKEND, DAYS.strftime("%Y-%m-%d"), DAYS.strftime("%d/%m/%Y"))
    found = load(tmp_path, ["-", "", *when[2:]]).X["when"]
    assert found.tolist() == [pd.NaT, pd.NaT, *DAYS[2:]]
    with pytest.raises(InputError, match="holds dates but also 'soon', in row 2"):
        load(tmp_path, ["soon", *when[1:]])


def test_versions_and_phone_numbers_are_not_dates(tmp_path):
    for cells in (["1.2.10", "1.13.11"], ["555-12-3456", "555-10-2020"]):
        assert {*load(tmp_path, cells * 60).X["when"]} == {*cells}


@pytest.mark.parametrize(
    ("order", "first"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_an_unclear_order_is_settled_by_an_option(tmp_path, order, first):
    when = ["01/02/03", "04/05/06"] * 60
    with pytest.raises(InputError, match=r"02 January 2003 or 01 February 2003; .* --date-order"):
        load(tmp_path, when)
    assert load(tmp_path, when, date_order=order).X["when"].iloc[0] == pd.Timestamp(first)


def test_an_order_that_the_dates_contradict_is_refused(tmp_path):
    with pytest.raises(InputError, match="dates of one form"):
        load(tmp_path, ["13/02/2024", "14/05/2024"] * 60, date_order="mdy")


def test_the_time_needs_only_to_be_in_a_certain_order(tmp_path):
    table = load(tmp_path, ["01/02/2024", "01/03/2024"] * 60, time=["when"])
    assert (list(table.X), list(table.times)) == (["size"], ["when"])
    with pytest.raises(InputError, match="--date-order"):
        load(tmp_path, ["01/02/2024", "02/01/2024"] * 60, time=["when"])


def test_dates_in_order_are_left_out_only_if_the_target_is_too(tmp_path):
    when = pd.date_range("2020", periods=120)
    for label in (np.repeat(["b", "a", "c"], 40), np.arange(120.0) ** 0.5):
        assert list(load(tmp_path, when, label).X) == ["size"]
    table = load(tmp_path, when)
    assert list(table.X) == ["when", "size"]
    assert [note.code for note in table.notes] == ["possible-time-order"]


def test_a_named_model_gets_the_parts_of_a_date_that_vary():
    stamps = pd.to_datetime(["1970-01-02 12:00", "1970-03-01 00:00", None])
    frame = pd.DataFrame({"a": stamps, "b": pd.to_datetime(["1970-01-01"] * 3)})
    ((_, step),) = preprocessing(frame, "none")
    matrix = step.fit_transform(frame)
    assert dict(
        zip(map(plain_name, step.get_feature_names_out()), matrix.T.tolist(), strict=True)
    ) == {
        "a (days)": [1.5, 59, 30.25],
        "b (days)": [0, 0, 0],
        "a (month)": [1, 3, 2],
        "a (weekday)": [4, 6, 5],
        "a (hour)": [12, 0, 6],
    }


@pytest.mark.parametrize(
    ("name", "X"),
    [
        ("tree", FRAME),
        ("tree", FRAME.assign(when=DAYS.date)),
        ("tree", pl.DataFrame({name: FRAME[name].to_numpy() for name in FRAME})),
        ("knn", FRAME[["when"]].to_numpy()),
        ("knn", FRAME.assign(when=STAMPS.tz_localize("Etc/GMT+1").where(FRAME["size"] > -1))),
    ],
)
def test_the_fast_engines_take_dates_and_agree_with_refitting(monkeypatch, name, X):
    slow = tenfold.evaluate(name, X, IS_WEEKEND, cv=2, engine="refit", n_jobs=1)
    # The dates are to be worked out once, and not for each resample.
    monkeypatch.setattr("tenfold.engines.after_transformers.fit_after_transformers", pytest.fail)
    fast = tenfold.evaluate(name, X, IS_WEEKEND, cv=2, n_jobs=1)
    assert fast.engine != "refit"
    assert (
        fast.estimate("accuracy").value == slow.estimate("accuracy").value > 1 - IS_WEEKEND.mean()
    )


def test_only_steps_that_learn_nothing_are_shared():
    step = clone(date_part("days"))
    assert is_date_part(step)
    step[-1].func = lambda days: days - days.mean()
    assert not is_date_part(step)


def test_a_fitted_model_needs_no_tenfold_and_takes_dates_as_text():
    model = named_model("tree", "classification", FRAME).fit(FRAME, IS_WEEKEND)
    assert b"tenfold" not in pickle.dumps(model)
    assert (model.predict(FRAME.astype({"when": str})) == IS_WEEKEND).all()


def test_a_date_has_a_coefficient_per_day():
    y = 2 * (STAMPS - STAMPS[0]) / pd.Timedelta(days=1) + RNG.normal(size=120)
    found = tenfold.coefficients("linear", FRAME, y, n_resamples=50)
    assert found["when (days)"].value == pytest.approx(2, abs=0.01)


def test_many_text_columns_share_a_budget_of_one_hot_columns():
    assert levels_kept([5000] * 20, (10_000, 30)) == 100
    assert levels_kept([40, 4], (600_000, 12)) == 100
    assert levels_kept([3, *[5000] * 6], (200_000, 30)) == 55
    assert levels_kept([90] * 200, (1_000_000, 200)) == 10
