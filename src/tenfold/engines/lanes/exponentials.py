"""Powers and logarithms in plain arithmetic, since the C library takes one number at a time."""

import math
from typing import Any

import numpy as np
from numba import types
from numpy.polynomial import chebyshev

from tenfold.engines.lanes.arithmetic import fused
from tenfold.engines.lanes.operation import among, operation
from tenfold.engines.lanes.value import Value

_LN2 = math.log(2.0)
_FRACTION_BITS = {types.float32: 23, types.float64: 52}
_WHOLE = {types.float32: types.int32, types.float64: types.int64}


def _if_double(lanes: Any) -> Any:
    return lanes if lanes.element == types.float64 else None


@operation(_if_double)
def exp(x: Value) -> Value:
    """For x up to 0, as 2**k × exp(remainder). It stops at 1e-87, so no product underflows."""
    x = x.larger(-200.0)
    rounded = x * (1 / _LN2) + _rounder(x)
    remainder = (rounded - _rounder(x)) * -_LN2 + x
    series = _shortened([1 / math.factorial(power) for power in range(1, 16)], _LN2 / 2, 10)
    return _doubled(_polynomial(remainder, [1.0, *series]), rounded)


@operation(among)
def exp2(x: Value) -> Value:
    """2**x as 2**k × 2**remainder. Results below 2**-80 are not resolved."""
    x = x.larger(-80.0)
    rounded = x + _rounder(x)
    # Each series is cut where its next term is within the format's rounding.
    n_terms = 7 if x.kind.element == types.float32 else 13
    series = [_LN2**power / math.factorial(power) for power in range(n_terms)]
    return _doubled(_polynomial(x - (rounded - _rounder(x)), series), rounded)


@operation(_if_double)
def log(x: Value) -> Value:
    """For x from 1."""
    k, ratio = _log_parts(x, is_signed=False)
    terms = [2 / power * (power % 2) for power in range(1, 24)]
    series = _polynomial(ratio * ratio, _shortened(terms, 3 - math.sqrt(8), 14)[::2])
    # Few processors can convert lanes of 64-bit integers, so k goes into the rounder's lowest bits.
    rounded = k.new(k.builder.or_(k.code, _bits(_rounder(x)).code)).view(types.float64)
    return fused(ratio, series, (rounded - _rounder(x)) * _LN2)


@operation(among)
def log2(x: Value) -> Value:
    """To single precision, whatever that of x. It is finite even at 0."""
    k, ratio = _log_parts(x.to(x.kind.of(types.float32)), is_signed=True)
    series = _polynomial(ratio * ratio, [2 / _LN2 / power for power in (1, 3, 5, 7)])
    return k.to(ratio.kind) + ratio * series


def _bits(x: Value) -> Value:
    return x.view(_WHOLE[x.kind.element])


def _rounder(x: Value) -> Value:
    """Adding this rounds to a whole number, which is left in the sum's lowest bits."""
    return x.alike(1.5 * 2 ** _FRACTION_BITS[x.kind.element])


def _doubled(x: Value, rounded: Value) -> Value:
    """x × 2**k, where `rounded` is k plus the rounder."""
    return (_bits(x) + (_bits(rounded) << _FRACTION_BITS[x.kind.element])).view(x.kind.element)


def _log_parts(x: Value, is_signed: bool) -> tuple[Value, Value]:
    """k and the ratio in log x = k log 2 + 2 atanh(ratio). An unsigned k is quicker to find."""
    element, bits = x.kind.element, _bits(x)
    n_bits, root = _FRACTION_BITS[element], np.array(math.sqrt(0.5), element.name)
    excess = bits - root.view(bits.kind.element.name).item()
    shift = x.builder.ashr if is_signed else x.builder.lshr
    k = bits.new(shift(excess.code, bits.alike(n_bits).code))
    rest = (bits - (k << n_bits)).view(element)
    return k, (rest - 1.0) / (rest + 1.0)


def _polynomial(x: Value, series: list[float]) -> Value:
    """Lowest power first."""
    result = x.alike(series[-1])
    for term in series[-2::-1]:
        result = result * x + term
    return result


def _shortened(series: list[float], reach: float, n_terms: int) -> list[float]:
    """Nearly the best polynomial of `n_terms` for a power series, within `reach` of zero."""
    powers = reach ** np.arange(len(series))
    dropped = chebyshev.poly2cheb(series * powers)
    dropped[:n_terms] = 0
    correction = chebyshev.cheb2poly(dropped)[:n_terms] / powers[:n_terms]
    return [float(term) for term in series[:n_terms] - correction]
