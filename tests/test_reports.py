"""The page, the plots, and results in a notebook."""

import html
import re
import shutil
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

import tenfold as tf

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
NUMBERS = X @ [1, 0.5, 0] + RNG.normal(size=200)
BINARY = (NUMBERS > 0.5).astype(int)
HOSTILE = ["</svg><script>alert(1)</script>", "$\\frac$", "_日本語", "W" * 120]
CHROMIUM = shutil.which("chromium")


@pytest.fixture(scope="module")
def board():
    models = {
        "logistic": LogisticRegression(),
        "bayes": GaussianNB(),
        "broken": LogisticRegression(C=-1),
    }
    return tf.compare(models, X, BINARY, cv=4, n_jobs=1)


@pytest.fixture
def page_of(tmp_path):
    def write(result, X=None):
        result.write_report(tmp_path / "page.html", X)
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return write


def found(tag, page):
    inner = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page, re.DOTALL)
    return [html.unescape(re.sub("<[^>]+>", "", text)) for text in inner]


def drawn(result, kind=None):
    return result.plot(kind, ax=Figure().add_subplot())


def test_a_page_opens_with_the_verdict_and_has_the_terminals_numbers(board, page_of):
    partial = replace(board, summary=replace(board.summary, is_partial=True))
    with matplotlib.rc_context({"text.usetex": True}):
        page = page_of(partial, X)
        assert matplotlib.rcParams["text.usetex"]
    assert not pyplot.get_fignums()
    assert found("h1", page) == [board.verdict]
    assert page.index("Partial result") < page.index("<h1>")
    assert {"Confusion matrix", "ROC curve", "Precision and recall", "Calibration"} < {
        *found("b", page)
    }
    scores = re.findall(r"-?\d\.\d+ \[.*?\]", repr(board))
    assert len(scores) > 7
    assert all(score in "".join(found("body", page)) for score in scores)
    assert "failed" in found("td", page)
    assert all(note.message in "".join(found("li", page)) for note in board.notes)


def test_curves_are_those_of_the_held_out_predictions(board):
    scores = board["bayes"].predictions["probability_1"]

    def curve(kind):
        ax = drawn(board["bayes"], kind)
        return ax.lines[-1].get_xydata().T

    assert metrics.auc(*curve("roc")) == pytest.approx(metrics.roc_auc_score(BINARY, scores))
    recall, precision = curve("precision-recall")
    average = metrics.average_precision_score(BINARY, scores)
    assert -np.diff(recall) @ precision[:-1] == pytest.approx(average)
    expected = calibration_curve(BINARY, scores, n_bins=10, strategy="quantile")
    assert np.allclose(curve("calibration")[::-1], expected)


def test_a_mislabelled_row_heads_the_worst_with_its_features(page_of):
    frame = pd.DataFrame(X, np.arange(200) + 1000, ["a", "b", "c"]).round(2)
    row = frame["a"].idxmax()
    labels = pd.Series(np.where(frame["a"] > 0, "yes", "no"), frame.index).mask(
        frame.index == row, "no"
    )
    for model, y in (
        (LogisticRegression(), labels),
        (Ridge(), frame["a"] + 9 * (frame.index == row)),
    ):
        result = tf.evaluate(model, frame, y, cv=2)
        section = page_of(result, frame).partition("Worst-predicted rows")[2]
        cells = found("td", section)[:7]
        assert cells[0] == str(row)
        assert list(map(float, cells[4:])) == frame.loc[row].tolist()
    with pytest.raises(tf.InputError, match="X has 9 rows"):
        page_of(result, frame[:9])


def test_the_tuning_curve_has_a_line_for_each_other_setting_and_rings_the_winner():
    grid = {"fit_intercept": [True, False], "alpha": [1000, 0.1, 10]}
    search = tf.tune(Ridge(), grid, X, NUMBERS + 1, cv=3, scoring="neg_mean_absolute_error")
    *lines, ring = (ax := drawn(search)).lines
    assert (ax.get_xlabel(), ax.get_xscale()) == ("alpha", "log")
    by_line = search.candidates.pivot(index="alpha", columns="fit_intercept")
    for line, words in zip(lines, ax.get_legend().get_texts(), strict=True):
        errors = -by_line["neg_mean_absolute_error"][words.get_text() == "fit_intercept=True"]
        assert line.get_xydata().tolist() == errors.reset_index().to_numpy().tolist()
    assert ring.get_xdata() == [search.best_params["alpha"]]


def test_every_result_plots_renders_and_gives_a_frame(board):
    results = {
        "Scores by accuracy": board,
        "The statistic on each resample": tf.bootstrap(NUMBERS, n_resamples=99),
        "Coefficients": tf.coefficients("linear", X, NUMBERS, n_resamples=99),
    }
    for title, result in results.items():
        ax = result.plot()
        pyplot.close(ax.figure)
        assert ax.get_title() == title
        cells = [cell for cell in found("td", result._repr_html_()) if "[" in cell]
        assert cells
        assert all(cell in repr(result) for cell in cells)
        first = result.to_frame().iloc[0]
        assert first["low"] < first["value"] < first["high"]
    scores = board.to_frame().set_index(["model", "metric"])
    assert scores.loc[("bayes", "roc_auc"), "low"] == board["bayes"].estimate("roc_auc").low
    assert scores.loc["broken", "value"].isna().all()
    with pytest.raises(tf.InputError, match=r"choose from .*'roc'"):
        board.plot("tuning")


@pytest.mark.parametrize(
    ("command", "verdict", "plot"),
    [
        ("tune iris --model knn --grid n_neighbors=1,5 --cv 2", "By accuracy,", "Tuning curve"),
        ("study iris --models knn --seeds 1 --schemes 10-fold,.632+", "Use ", "Scores of knn"),
        ("bootstrap diabetes --column target", "The mean of 'target' is 152.1", "The statistic"),
        ("bootstrap diabetes --target target --resamples 99", "Of 10 coef", "Coefficients"),
    ],
    ids=["tune", "study", "statistic", "coefficients"],
)
def test_each_verb_writes_a_page_that_reproduces_it(tenfold, tmp_path, command, verdict, plot):
    path = tmp_path / "my report.html"
    assert tenfold(*command.split(), "--seed", 77, "--report", path)[0] == 0
    page = path.read_text(encoding="utf-8")
    assert found("h1", page)[0].startswith(verdict)
    assert any(caption.startswith(plot) for caption in found("figcaption", page))
    *_, again, seed, versions = found("dd", page)
    assert (again, seed) == (f"tenfold {command} --seed 77 --report '{path}'", "77")
    assert f"numpy {np.__version__}" in versions


def test_a_page_does_not_grow_with_rows_or_classes(page_of):
    many = RNG.normal(size=(60_000, 1))
    noisy = many[:, 0] + RNG.normal(size=len(many))
    cases = [(GaussianNB(), many, noisy > 0), (Ridge(), many, noisy)]
    cases.append((GaussianNB(), many[:4000], np.arange(4000) % 500))
    for model, features, y in cases:
        assert len(page_of(tf.evaluate(model, features, y, cv=2, n_jobs=1), features)) < 300_000


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_in_a_browser_the_page_fits_a_phone_asks_for_nothing_and_keeps_names_text(
    tenfold, tmp_path
):
    columns = ['"><img src=x.png>', "{{7*7}}", "a" * 200]
    table = pd.DataFrame(X, columns=columns).assign(y=np.resize(HOSTILE, 200))
    table.to_csv(source := tmp_path / "<i>.csv", index=False)
    options = "--target", "y", "--models", "logistic,tree", "--cv", 2, "--scoring", "neg_log_loss"
    assert tenfold("compare", source, *options, "--report", tmp_path / "page.html")[0] == 0

    requests, address = [], (tmp_path / "page.html").as_uri()
    flags = "gpu", "quic", "background-networking", "component-update", "sync"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=[f"--disable-{flag}" for flag in flags]
        )
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        for width in (320, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        assert requests == [address]
        assert page.locator("script, img, i").count() == 0
        assert {*HOSTILE, *columns[:2]} <= {*page.locator("td, th").all_text_contents()}
        assert "<i>.csv, predicting y" in page.title()
        for title in ("Confusion matrix", "ROC curve"):
            plot = page.get_by_role("img", name=title)
            assert {*HOSTILE[1:3]} <= {*plot.locator("text").all_text_contents()}
            assert plot.bounding_box()["width"] > 400
