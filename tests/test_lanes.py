import numba
import numpy as np
import pytest

from tenfold.engines import lanes

WIDTH = 8
STRICT = lanes.Source(WIDTH, fuses=False, is_compact=True)
WIDE = lanes.Source(64)
load, store, gather = STRICT.load, STRICT.store, STRICT.gather
load_wide, store_wide = WIDE.load, WIDE.store
BELOW_ZERO, ABOVE_ONE = -np.geomspace(1e-12, 60, 512), 1 + np.geomspace(1e-12, 1e4, 512)


def applied(function, values):
    @numba.njit
    def in_place(values):
        for at in range(0, len(values), WIDTH):
            store(values, at, function(load(values, at)))

    values = values.copy()
    in_place(values)
    return values


@pytest.mark.parametrize(
    ("name", "values", "tolerance"),
    [
        ("exp", np.append(BELOW_ZERO, [-np.inf] * WIDTH), {"rtol": 1e-14, "atol": 1e-80}),
        ("exp2", BELOW_ZERO, {"rtol": 1e-15}),
        ("exp2", BELOW_ZERO.astype(np.float32), {"rtol": 3e-7}),
        ("log", ABOVE_ONE, {"rtol": 2e-15}),
        ("log2", np.geomspace(1e-30, 1e30, 512), {"rtol": 2e-7, "atol": 2e-7}),
    ],
)
def test_powers_and_logarithms_are_accurate_to_rounding(name, values, tolerance):
    expected = getattr(np, name)(values.astype(float))
    np.testing.assert_allclose(applied(getattr(lanes, name), values), expected, **tolerance)


def test_strict_lanes_round_each_product():
    @numba.njit
    def less_square(values, squares):
        store(squares, 0, load(values, 0) * load(values, 0) - load(squares, 0))

    values = np.random.default_rng(0).random(WIDTH)
    squares = values * values
    less_square(values, squares)
    assert not squares.any()
    assert "optsize" in less_square.inspect_llvm(less_square.signatures[0])


def test_operations_across_lanes():
    @numba.njit
    def run(values, picks, out):
        a, b = load(values, 0), load(values, WIDTH)
        store(out, 0, lanes.running_sum(b, lanes.running_sum(a, a * 0)))
        store(out, 8, lanes.permute(a, load(picks, 0)))
        store(out, 16, gather(values, 3, picks, 0))
        store(out, 24, lanes.if_at_most(load(picks, 0), 3, -a, 7))
        lanes.store_totals(out, 32, a, b, a * b, 1 - a)
        return lanes.smallest(a), lanes.largest(a), lanes.total(a)

    random = np.random.default_rng(0)
    values, picks = random.permutation(16).astype(np.int32), random.permutation(8).astype(np.int32)
    (a, b), out = values.reshape(2, WIDTH), np.zeros(36, dtype=np.int32)
    assert run(values, picks, out) == (a.min(), a.max(), a.sum())
    chosen, totals = np.where(picks <= 3, -a, 7), [a.sum(), b.sum(), a @ b, (1 - a).sum()]
    expected = [values.cumsum()[WIDTH:], a[picks], values[3 + picks], chosen, totals]
    np.testing.assert_array_equal(out, np.concatenate(expected))


def test_every_lane_has_a_bit_and_nan_is_never_within_a_limit():
    @numba.njit
    def within(values):
        bits = lanes.bits_at_most(load_wide(values, 0), 0.5)
        return bits, lanes.lowest_bit(bits), lanes.count_bits(bits)

    values = np.ones(64, dtype=np.float32)
    values[[2, 5, 63]] = np.nan, 0.5, 0
    assert within(values) == (2**5 - 2**63, 5, 2)


def test_loads_and_stores_are_checked_with_other_indices():
    @numba.njit(boundscheck=True)
    def move(values, source, target):
        store_wide(values, target, load_wide(values, source))

    values = np.arange(65.0)
    move(values, 1, 0)
    assert values[63] == 64
    for source, target in [(2, 0), (0, 2), (-1, 0), (0, -1)]:
        with pytest.raises(IndexError):
            move(values, source, target)
