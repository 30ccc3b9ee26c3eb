import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    fast_and_refit,
    grid_and_refit,
    grid_jobs,
    leave_out,
    mixed_resamples,
    pick,
    weight_params,
)
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from test_svm import RESPONSES, all_large, assert_values_agree, noisy_table  # noqa: F401

from tenfold.engines.choose import fast_engine
from tenfold.engines.selection.work import SelectingWork
from tenfold.engines.svm import dual, pairs, settings, solver
from tenfold.engines.svm import grid as svm_grid
from tenfold.engines.svm.cells import Cells
from tenfold.engines.svm.features import Features
from tenfold.engines.svm.pair import Anchor
from tenfold.engines.svm.twins import first_twins
from tenfold.engines.svm.workspace import Workspace
from tenfold.engines.table import Table

MIXED = [
    {"svc__C": [0.5, 4.0], "svc__gamma": ["scale", 0.3]},
    {"svc__C": [1.0, 2.0], "svc__class_weight": [{0: 2.5}]},
    {"svc__C": [0.1], "svc__kernel": ["poly"], "svc__degree": [1, 2], "svc__coef0": [1.0]},
]


def tight(*steps):
    named = [(type(step).__name__.lower(), step) for step in steps if step is not None]
    return Pipeline([*named, ("svc", SVC(tol=1e-6, decision_function_shape="ovo"))])


def assert_grid_agrees(*case, at_least, atol=1e-4):
    fits = [found for _, *found in grid_and_refit(*case, may_decline=True)]
    assert_values_agree(fits, atol, at_least)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(("seed", "quirk"), list(enumerate(QUIRKS)))
@pytest.mark.usefixtures("svm_answers_on_the_margin")
def test_a_mixed_grid_agrees(seed, quirk, is_large, request):
    if is_large:
        request.getfixturevalue("all_large")
    rng, (X, y) = np.random.default_rng([seed, is_large]), awkward_table(seed, quirk, 130)
    model = tight(pick(rng, None, StandardScaler()))
    params = weight_params(model, pick(rng, None, rng.uniform(0.2, 2, len(y))))
    assert_grid_agrees(
        model, MIXED, X, y, RESPONSES, mixed_resamples(X, y, 0)[2::3], params, at_least=18
    )


@pytest.mark.parametrize("scaler", [None, StandardScaler()], ids=str)
def test_leave_one_out_with_twins(scaler, all_large):  # noqa: F811
    X, y = awkward_table(3, "duplicates", 140)
    # The last row is alone in its class, so that it needs a fit of its own.
    y[-1] = y.max() + 1
    batch = leave_out(range(137, 140), 140)
    assert_grid_agrees(tight(scaler), MIXED[:2], X, y, RESPONSES, batch, at_least=16)


@pytest.mark.usefixtures("all_large")
def test_neither_subsets_threads_nor_limits_on_memory_change_an_answer(monkeypatch):
    X, y = noisy_table(120, 4, 3)
    _, jobs = grid_jobs(tight(), MIXED, X, y, RESPONSES)
    batch, which = mixed_resamples(X, y, 0)[2:5], [1, 3, 4, 7]
    expected = fast_engine(jobs, 1).run(batch)
    threaded = fast_engine(jobs, 3).run(batch)
    monkeypatch.setattr(svm_grid, "_MOST_BYTES_KEPT", 0)
    some = fast_engine(jobs, 2).run(batch, which)
    for fits, others in zip(threaded, expected, strict=True):
        np.testing.assert_equal(*([f.test.responses for f in side] for side in (fits, others)))
    for fits, setting in zip(some, which, strict=True):
        found = zip(batch, fits, expected[setting], strict=True)
        assert_values_agree([(r, a.test.responses, b.test.responses) for r, a, b in found], 1e-4, 3)


def test_a_long_row_of_costs_is_fitted_in_parts(monkeypatch):
    X, y = noisy_table(60, 3, 3)
    monkeypatch.setattr(settings, "_MOST_AT_ONCE", 600)
    monkeypatch.setattr(pairs, "_MOST_VALUES", 50)
    grid, batch = {"svc__C": [0.5, 1, 2, 4, 8]}, mixed_resamples(X, y, 0)[:2]
    assert_grid_agrees(tight(), grid, X, y, RESPONSES, batch, at_least=10)


def test_a_declined_setting_does_not_stop_the_rest():
    X, y = awkward_table(4, "plain")
    _, jobs = grid_jobs(SVC(class_weight="balanced"), {"C": [0.01, 1, 5]}, X, y > 0, RESPONSES)
    fits = fast_engine(jobs, 1).run(mixed_resamples(X, y, 0)[:2])
    assert [{fit.engine for fit in own} for own in fits] == [{"refit"}, {"svm"}, {"svm"}]


def test_labels_stand_only_if_every_possible_intercept_gives_them():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 2)), np.arange(60) % 2
    X[:, 0] += 10 * y
    X[-1] = 5, 0
    model, grid = SVC(class_weight="balanced"), {"C": [0.03, 0.035]}
    batch = [*leave_out([0, 1], 60), *leave_out([59], 60)]

    def engines(responses):
        fits = fast_engine(grid_jobs(model, grid, X, y, responses)[1], 1).run(batch)
        return [fit.engine for fit in fits[0]]

    assert engines(RESPONSES) == ["refit"] * 3
    assert engines(["predict"]) == ["svm", "svm", "refit"]
    for *_, ours, theirs in grid_and_refit(model, grid, X, y, ["predict"], batch[:2]):
        np.testing.assert_array_equal(ours["predict"], theirs["predict"])


def test_twins_have_equal_values_and_equal_labels():
    matrix = np.array([[1.0, 2], [2, 1], [1, 2], [1, 2], [2, 1], [1, 2 + 1e-15]])
    table = Table(matrix, False, np.array([0, 0, 1, 0, 0, 0]), np.arange(2))
    assert first_twins(table).tolist() == [0, 1, 2, 0, 1, 5]


@pytest.mark.parametrize("levels", [2, 7])
@pytest.mark.usefixtures("svm_answers_on_the_margin")
def test_masses_of_twins_agree_as_configured(levels, all_large):  # noqa: F811
    rng = np.random.default_rng(levels)
    X = rng.integers(levels, size=(700, 3)).astype(float)
    y = (X[:, 0] - X[:, 1] + rng.normal(size=700) > 0.3).astype(int)
    grid, batch = {"C": [1, 10]}, mixed_resamples(X, y, 0)[2:5]
    assert_grid_agrees(SVC(), grid, X, y, RESPONSES, batch, at_least=6, atol=5e-3)


@pytest.mark.parametrize("gamma", [0.01, 0.1, 1.0])
def test_single_precision_is_used_only_while_it_rounds_well_under_the_tolerance(gamma):
    X, y = noisy_table(1500, 8)
    table, rows, work = Table(X, False, y, np.arange(2)), np.arange(1500), Workspace(1)
    space = Features(SVC(gamma=gamma), Cells(table, True), 1e-3).space(np.ones(1500, int), None)
    sizes = (np.full(1500, size) for size in np.geomspace(1e5, 1, 50))
    bounds = next(one for one in sizes if space.suits_single(y, one, 1e-3, one))
    # One class after the other is the worst order for a sum.
    weights = bounds * np.where(rows < 750, 1, -1)
    single, double = (work.expansion(space.in_type(t), rows, weights, rows) for t in "fd")
    assert 2e-5 < np.std(single - double) < 5e-4


def test_a_start_far_from_the_optimum_leaves_no_rounding_in_the_residuals():
    X, y = noisy_table(600, 6)
    table, rows, work = Table(X, False, y, np.arange(2)), np.arange(600), Workspace(1)
    space = Features(SVC(gamma=0.1), Cells(table, True), 1e-3).space(np.ones(600, int), None)
    signs = np.where(X[:, 0] > np.median(X[:, 0]), 1.0, -1.0)
    start = dual.from_zero(rows, signs, np.full(600, 50.0))
    start.coefficients[:] = 50 * signs

    def residuals():
        return signs - work.expansion(space.in_type("d"), rows, start.coefficients, rows)

    start.residuals[:] = residuals()
    dual.solve_dual(work, space.in_type("f"), start, 1e-3)
    assert np.std(start.residuals - residuals()) < 3e-4


@pytest.mark.usefixtures("all_large")
def test_an_anchor_too_large_for_single_precision_is_finished_in_double(monkeypatch):
    X, y = noisy_table(150, 3)
    moved, move = [], Anchor.moved_to
    monkeypatch.setattr(solver, "_HOPED_SHARE", 1e-3)
    monkeypatch.setattr(Anchor, "moved_to", lambda *given: moved.append(1) or move(*given))
    fits = fast_and_refit(
        SVC(C=300, gamma=0.1, tol=1e-4), X, y, RESPONSES, mixed_resamples(X, y, 0)[:3]
    )
    assert_values_agree(fits, 2e-2, at_least=3)
    assert moved


@pytest.mark.parametrize("scaler", [None, StandardScaler(), MinMaxScaler()], ids=str)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_prefixes_of_a_wide_table_agree(scaler, dtype, monkeypatch):
    X, y = noisy_table(36, 400, 3)
    X[-3:] = X[:3]
    general, start = [], SelectingWork._start
    monkeypatch.setattr(SelectingWork, "_start", lambda *given: general.append(1) or start(*given))
    kernels = [
        {"svc__C": [2.0, 5.0]},
        {"svc__C": [2.0], "svc__gamma": ["auto"]},
        {"svc__kernel": ["poly"], "svc__degree": [2], "svc__coef0": [1.0]},
    ]
    grid = [kernel | {"selectkbest__k": [8, 100, 400]} for kernel in kernels]
    model, batch = tight(scaler, SelectKBest()), mixed_resamples(X, y, 0)[2:4]
    assert_grid_agrees(model, grid, X.astype(dtype), y, RESPONSES, batch, at_least=22)
    assert len(general) <= 2
